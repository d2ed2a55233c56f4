import sqlite3
from contextlib import closing

import pytest

from antiphon.errors import AntiphonError
from antiphon.server import suggestions


@pytest.fixture
def path(tmp_path):
    return tmp_path / "suggestions.db"


def translate_text(client, text, **fields):
    return client.post_text(text, **fields).json()["translatedText"]


def test_correction_applies_from_next_request_and_to_new_server(start_server, path):
    client = start_server(suggestions=path)
    assert client.get("/frontend/settings").json()["suggestions"]
    assert translate_text(client, "Hi all.") == "Hallo alle."
    for correction in ("Servus.", "Moin & so."):
        response = client.post_text("Hi all.", "/suggest", s=correction, source="EN-us")
        assert response.json() == {"success": True}
    # The first server is still running, so it has not flushed anything at shutdown.
    for server in (client, start_server(suggestions=path)):
        assert translate_text(server, ["Hi all.", "Bye. Hi all."]) == [
            "Moin & so.",
            "Tschüss. Moin & so.",
        ]
        assert translate_text(server, "Hi all.", format="html") == "Moin &amp; so."
        url = server.post_file("a.md", "# Hi all.").json()["translatedFileUrl"]
        assert server.get(url).text.startswith("# Moin")
    assert path.stat().st_mode & 0o077 == 0


def test_correction_of_several_paragraphs_is_used(start_server, path):
    client = start_server(suggestions=path)
    client.post_text("Hi.\n\n- Bye.", "/suggest", s="Moin und tschö.", source="auto")
    for route in ("/translate", "/explain"):
        assert translate_text(client, "Hi.\n\n- Bye.\n", route=route) == "Moin und tschö.\n"


def test_invalid_suggestions_are_not_stored(start_server, path, monkeypatch):
    client = start_server(suggestions=path, api_key="sesame")
    monkeypatch.setattr(suggestions, "MAX_STORED_CHARACTERS", 100)
    for fields, status_code in [
        ({"api_key": "wrong"}, 403),
        ({"s": ""}, 400),
        ({"s": " "}, 400),
        ({"s": "Moin"}, 400),
        ({"target": "fr"}, 400),
        ({"target": "en"}, 400),
        ({"s": "Moin {name}" + "!" * 100}, 507),
    ]:
        fields = {"s": "Moin {name}", "api_key": "sesame", **fields}
        assert client.post_text("Hi {name}", "/suggest", **fields).status_code == status_code
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT * FROM suggestions").fetchall() == []


def test_file_that_is_not_a_database_is_refused_unchanged(start_server, path):
    path.write_text("en,de\nHi,Moin\n" * 20)
    with pytest.raises(AntiphonError, match="not a database"):
        start_server(suggestions=path)
    assert path.read_text() == "en,de\nHi,Moin\n" * 20
