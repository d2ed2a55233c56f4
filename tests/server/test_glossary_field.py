"""The `glossary` field, with real systems."""

import json

import pytest
from lexicons import create_lexicon_system

from antiphon.server.language_pairs import LanguagePair
from antiphon.text.glossary import Glossary

FIELDS = {"source": "xx", "target": "yy"}


@pytest.fixture
def client(start_server):
    system = create_lexicon_system({"ka": "red", "mi": "dog"})
    return start_server(LanguagePair(system, Glossary({"ka": "blue", "mi": "cat"})))


def test_request_terms_override_server_glossary_for_one_request(client):
    def translate_text(route, **fields):
        result = client.post_text("ka mi", route, **FIELDS, **fields).json()
        return set(result["translatedText"].split())

    for route in ("/translate", "/explain"):
        assert translate_text(route, glossary={"ka": "green"}) == {"green", "cat"}
        assert translate_text(route) == {"blue", "cat"}


def test_forms_and_uploads_take_glossary_as_json_text(client):
    fields = {**FIELDS, "glossary": json.dumps({"ka": "<green>"})}
    response = client.post("/translate", data={"q": "ka", **fields})
    assert response.json()["translatedText"] == "<green>"
    url = client.post_file("a.html", "<p>ka</p>", **fields).json()["translatedFileUrl"]
    assert client.get(url).text == "<p>&lt;green&gt;</p>"


def test_invalid_glossaries_return_400(client):
    too_many = {f"term {index}": "x" for index in range(201)}
    for glossary in ("{", ["ka"], {"ka": 1}, {" ": "x"}, {"ka": ""}, {"ka": "x" * 201}, too_many):
        response = client.post_text("ka", **FIELDS, glossary=glossary)
        assert response.status_code == 400 and "at most 200 entries" in response.json()["error"]
