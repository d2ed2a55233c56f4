import re
import subprocess
import sys

import pytest
from libretranslatepy import LibreTranslateAPI
from server.fakes import FakeSystem

from antiphon.errors import AntiphonError
from antiphon.files import write_json
from antiphon.reranking.candidates import Candidate
from antiphon.server.language_pairs import LanguagePair, LanguagePairRegistry

ENGLISH = "See the weather, which is rather nice this morning."
GERMAN = "Das Wetter ist heute Morgen ziemlich schön."
JAPANESE = "今朝はとても天気がいいですね。"


def test_json_form_multipart_and_query_give_same_result(client):
    fields = {"q": "Hi\n\nBye 日本\n", "source": "EN", "target": "de"}
    responses = [
        client.post("/translate", json=fields),
        client.post("/translate", data=fields),
        client.post("/translate", files={name: (None, value) for name, value in fields.items()}),
        client.post("/translate", params=fields),
        client.post("/translate", content="q=Hi%0A%0ABye 日本%0A&source=en&target=de"),  # curl -d
    ]
    assert [response.json() for response in responses] == [
        {"translatedText": "Hallo\n\nTschüss 日本\n"}
    ] * 5


def test_list_input_returns_list_from_one_batch(client, system):
    result = client.post_text(["Hi", "", " ", "12:30", "Bye", "Hi"]).json()
    assert result == {"translatedText": ["Hallo", "", " ", "12:30", "Tschüss", "Hallo"]}
    assert len(system.batches) == 1
    assert client.post_text(["Hi"]).json() == {"translatedText": ["Hallo"]}
    repeated = client.post("/translate", data={"q": ["Hi", "Bye"], "source": "en", "target": "de"})
    assert repeated.json() == {"translatedText": ["Hallo", "Tschüss"]}


def test_html_keeps_markup_and_has_no_alternatives(client):
    result = client.post_text(
        "<!--Hi--><p>See <b>all</b> items &amp; more</p>", format="html", alternatives=2
    )
    assert result.json() == {
        "translatedText": "<!--Hi--><p>Sieh <b>alle</b> Dinge &amp; more</p>",
        "alternatives": [],
    }


def test_dropped_tag_is_restored_in_short_and_long_texts(client, system, monkeypatch):
    def drop_tags(sources, glossary):
        return [Candidate(re.sub("<.*?>", "", source).replace("all", "alle")) for source in sources]

    monkeypatch.setattr(system, "find_best_candidates", drop_tags)
    for padding in ("", f"<!--{'x' * 1000}-->"):
        result = client.post_text(f"{padding}See <b>all</b> items", format="html").json()
        assert result["translatedText"] == f"{padding}See <b>alle</b> items"
        assert len(result["notices"]) == 1


@pytest.mark.parametrize(
    "text", ["Hi all", "Hi all. See items.", "a) Hi", "Hi\tBye", "Hi {n}", "Hi "]
)
def test_single_text_matches_one_element_list(client, system, text):
    single = client.post_text(text).json()["translatedText"]
    assert client.post_text([text]).json()["translatedText"] == [single]
    first, second = system.batches
    assert first == second


def test_alternatives_follow_candidate_ranks(client):
    assert client.post_text("Hi\nBye", alternatives=2).json() == {
        "translatedText": "Hallo\nTschüss",
        "alternatives": ["Nun Hallo\nNun Tschüss", "Also Hallo\nAlso Tschüss"],
    }
    assert client.post_text(["Hi", ""], alternatives="1").json()["alternatives"] == [
        ["Nun Hallo"],
        [],
    ]
    assert client.post_text("Hi", alternatives=-1).json() == {"translatedText": "Hallo"}


def test_alternatives_within_beam_use_one_search_and_keep_warnings(client, system):
    result = client.post_text("Hi loop", alternatives=2).json()
    assert system.batches == [["Hi loop"]]
    assert result["notices"] == ["Check the translation of 'Hi loop': it loops."]


def test_alternatives_beyond_beam_do_not_change_translation(client):
    assert client.post_text("Hi", alternatives=3).json() == {
        "translatedText": "Hallo",
        "alternatives": ["Weit Hallo", "Nun Hallo", "Also Hallo"],
    }


def test_explain_returns_candidate_features(client):
    result = client.post_text("Hi there. Bye now.", "/explain").json()
    assert result["translatedText"] == "Hallo there. Tschüss now."
    assert result["weights"] == {"L2R": 1, "R2L": 2}
    assert [sentence["source"] for sentence in result["sentences"]] == ["Hi there.", "Bye now."]
    assert result["sentences"][0]["candidates"][:2] == [
        {"text": "Hallo there.", "score": -4, "features": {"L2R": -2, "R2L": -1}},
        {"text": "Nun Hallo there.", "score": -7, "features": {"L2R": -1, "R2L": -3}},
    ]


def test_auto_routes_each_text_by_detected_language(start_server):
    client = start_server(FakeSystem("ja", "de", {JAPANESE[:-1]: "Schön"}))
    result = client.post_text([ENGLISH, JAPANESE, GERMAN], source="auto").json()
    assert result["translatedText"] == [ENGLISH.replace("See", "Sieh"), "Schön。", GERMAN]
    assert [detection["language"] for detection in result["detectedLanguage"]] == ["en", "ja", "de"]
    page = f'<div class="the-main-content of this page" title="">{JAPANESE}</div>'
    assert (
        client.post_text(page, source="auto", format="html").json()["detectedLanguage"]["language"]
        == "ja"
    )


def test_auto_translates_ambiguous_short_text(client):
    assert client.post_text("Hi", source="auto").json()["translatedText"] == "Hallo"
    result = client.post_text("12:30", source="auto").json()
    assert result["detectedLanguage"] == {"confidence": 0, "language": "en"}


def test_detect_returns_language_and_confidence(client):
    def detect_language(q):
        [detection] = client.post("/detect", json={"q": q}).json()
        return detection["language"], detection["confidence"]

    assert detect_language(GERMAN) == ("de", pytest.approx(100, abs=10))
    assert detect_language("12:30") == ("en", 0)
    assert detect_language("Il fait très beau ce matin, et nous allons nous promener.")[1] < 20


def test_languages_use_api_codes(start_server):
    client = start_server(FakeSystem("zh", "en"), FakeSystem("en", "pt_BR"), FakeSystem("xx", "en"))
    assert client.get("/languages").json() == [
        {"code": "en", "name": "English", "targets": ["de", "pt-BR"]},
        {"code": "de", "name": "German", "targets": []},
        {"code": "zh-Hans", "name": "Chinese (Simplified)", "targets": ["en", "de", "pt-BR"]},
        {"code": "pt-BR", "name": "Portuguese (Brazil)", "targets": []},
        {"code": "xx", "name": "xx", "targets": ["en", "de", "pt-BR"]},
    ]
    for source, target in [("zh", "en"), ("ZH-hans", "en-GB"), ("zh_CN", "en"), ("en", "pb")]:
        assert client.post_text("Hi", source=source, target=target).json() == {
            "translatedText": "Hallo"
        }
    assert client.post_text("Hi", source="zt", target="en").status_code == 400
    assert client.post_text("Hi", source="de", target="de").json() == {
        "translatedText": "Hi",
        "confidence": 1,
    }


def test_duplicate_language_pair_is_rejected():
    with pytest.raises(AntiphonError, match="Two of the systems translate en to de"):
        LanguagePairRegistry([LanguagePair(FakeSystem()), LanguagePair(FakeSystem())])


def test_health_settings_and_disabled_routes(client):
    assert client.get("/health").json() == {"status": "ok"}
    settings = client.get("/frontend/settings").json()
    assert (settings["charLimit"], settings["keyRequired"]) == (100_000, False)
    assert settings["language"]["target"] == {"code": "de", "name": "German"}
    assert {".txt", ".po", ".srt"} <= set(settings["supportedFilesFormat"])
    failures = [client.post("/suggest"), client.get("/translate"), client.get("/docs")]
    assert [(response.status_code, *response.json()) for response in failures] == [
        (status, "error") for status in (403, 405, 404)
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"q": ""}, "missing q"),
        ({"q": []}, "missing q"),
        ({"source": None}, "missing source"),
        ({"target": ""}, "missing target"),
        ({"q": ["Hi", 1]}, "a list of strings"),
        ({"q": ["Hi"] * 2001}, "limit of 2,000"),
        ({"q": ["x" * 50_001] * 2}, "limit of 100,000"),
        ({"source": "fr"}, "fr is not supported"),
        ({"source": "de", "target": "en"}, "de to en is not supported. Available: en to de"),
        ({"source": "auto", "target": "fr"}, "fr is not supported"),
        ({"format": "pdf"}, "format"),
        ({"alternatives": "many"}, "alternatives"),
        ({"alternatives": 11}, "less than or equal to 10"),
    ],
)
def test_invalid_fields_return_400(client, fields, message):
    response = client.post_text(**{"q": "Hi", **fields})
    assert response.status_code == 400
    assert message in response.json()["error"]


def test_errors_that_clients_match_have_libretranslate_wording(client):
    assert client.post_text("").json() == {"error": "Invalid request: missing q parameter"}
    expected = {"error": "zz is not supported", "detail": "Available: en to de."}
    assert client.post_text("Hi", target="zz").json() == expected
    assert client.get("/spec").json() == client.get("/openapi.json").json()


def test_malformed_bodies_return_400(client):
    json, form = "application/json", "application/x-www-form-urlencoded"
    multipart = "multipart/form-data; boundary=b"
    part = b'--b\r\nContent-Disposition: form-data; name="q"\r\n\r\n'
    upload = part.replace(b'"q"', b'"file"; filename="a.txt"') + b"Hi\r\n"
    for content_type, body, message in [
        (json, b"{", "not JSON"),
        (json, b"[" * 100_000, "not JSON"),
        (json, b'{"q": "\\ud800", "source": "en", "target": "de"}', "not JSON"),
        (json, b"[]", "JSON object"),
        (form, b"q=%93%FA&source=en&target=de", "not in UTF-8"),
        (form, b'{"q": "Hi"}', "Content-Type: application/json"),
        ("multipart/form-data", b"x", "boundary"),
        (multipart, b"x", "multipart"),
        (multipart, part + b"\x93\xfa\x96{\r\n--b--\r\n", "not in UTF-8"),
        (multipart, part + b"Hi\r\n" + part + b"By", "closing boundary"),
        (multipart, (part + b"Hi\r\n") * 3000 + b"--b--\r\n", "Too many fields"),
        (multipart, upload * 2 + b"--b--\r\n", "one file at a time"),
    ]:
        response = client.post("/translate", content=body, headers={"Content-Type": content_type})
        assert (response.status_code, message in response.json()["error"]) == (400, True), body[:20]


def test_libretranslatepy_client_is_compatible(start_server):
    api = LibreTranslateAPI(start_server(api_key="sesame").url, "sesame")
    assert api.translate("Hi\n\nBye\n", "en", "de") == "Hallo\n\nTschüss\n"
    assert api.detect(GERMAN)[0]["language"] == "de"
    assert [language["code"] for language in api.languages()] == ["en", "de"]


@pytest.mark.slow
def test_schemathesis_finds_no_errors(client, tmp_path):
    # Random language codes almost never match a served pair, so also use a constrained schema.
    schema = client.get("/openapi.json").json()
    constrained_schema = client.get("/openapi.json").json()
    for route in ("/translate", "/explain", "/translate_file"):
        for content in constrained_schema["paths"][route]["post"]["requestBody"][
            "content"
        ].values():
            fields = content["schema"]["properties"]
            fields.update(source={"enum": ["en", "auto"]}, target={"enum": ["de"]})
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    for version in (schema, constrained_schema):
        write_json(tmp_path / "api.json", version)
        options = ["--url", client.url, "--checks", checks, "--max-examples", "200", "--seed", "1"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", "api.json", *options]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert run.returncode == 0 and " passed" in run.stdout, run.stdout
        print(run.stdout[-1500:])
