"""What the page needs from the API: positions, reuse, an automatic target and its messages."""

import pytest
from server.fakes import FakeSystem

from antiphon.server.inputs import remove_option_advice

JAPANESE = "今朝はとても天気がいいですね。"
GERMAN = "Das Wetter ist heute Morgen ziemlich schön."
WRAPPED = "> See all items that we have in the shop this morning, and\n> then go home. Hi.\n"


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        ("Hi 👍 Bye.\n\nBye\n\nBye", "text", "[Hallo 👍 Tschüss.]\n\n[Tschüss]\n\n[Tschüss]"),
        ("<code>Hallo</code><p>Hi</p>", "html", "<code>Hallo</code><p>[Hallo]</p>"),
        ("See **all**. Hi *x*", "markdown", "[Sieh **alle**.] [Hallo *x*]"),
        (
            WRAPPED,
            "text",
            "> [Sieh alle Dinge that we have in the shop this morning,\n"
            "> and then go home.] [Hallo.]\n",
        ),
    ],
)
def test_positions_locate_every_occurrence(client, text, format, expected):
    result = client.post_text(text, "/explain", format=format).json()
    characters = list(result["translatedText"])
    for sentence in result["sentences"]:
        for start, end in sentence["positions"]:
            characters[start] = "[" + characters[start]
            characters[end - 1] += "]"
    assert "".join(characters) == expected


def test_known_sentences_are_reused_only_for_their_pair(client, system):
    known = {"source": "en", "target": "de", "translations": {"Hi.": "Moin.", "Gone.": "Weg."}}
    result = client.post_text("Hi. Bye.", "/explain", known=known).json()
    assert (result["translatedText"], system.batches) == ("Moin. Tschüss.", [["Bye."]])
    assert [sentence["source"] for sentence in result["sentences"]] == ["Hi.", "Bye."]
    result = client.post_text("Hi.", "/explain", known=known | {"target": "fr"}).json()
    assert result["translatedText"] == "Hallo."


def test_automatic_target_follows_detected_language(start_server):
    client = start_server(FakeSystem("ja", "en"))

    def find_direction(text, **fields):
        result = client.post_text(text, "/explain", source="auto", target="auto", **fields).json()
        return result.get("error") or (
            result["detectedLanguage"]["language"],
            result["targetLanguage"],
        )

    assert find_direction("The door is open.") == ("en", "de")
    assert find_direction("The door is open.", preferred_target="en") == ("en", "de")
    assert find_direction(JAPANESE) == ("ja", "en")
    assert find_direction(JAPANESE, preferred_target="de") == ("ja", "de")
    assert find_direction(GERMAN).startswith("Translating from German is not supported")


def test_text_in_other_served_language_is_not_translated_as_source(start_server):
    client = start_server(FakeSystem("ja", "en", {"Hi": "Tatoeba"}))
    result = client.post_text("Hi, open it", source="auto", target="en").json()
    assert result["translatedText"] == "Hi, open it"
    assert client.post_text(GERMAN, source="auto", target="en").status_code == 400


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("a.x is bad. Fix it, or specify --format.", "a.x is bad. Fix it."),
        ("a.x is bad. Pass --format html. It is long.", "a.x is bad. It is long."),
        ("a.x: 'run --all' is bad.", "a.x: 'run --all' is bad."),
    ],
)
def test_advice_about_command_line_options_is_removed(message, expected):
    assert remove_option_advice(message) == expected
