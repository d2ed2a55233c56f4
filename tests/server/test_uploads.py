import gzip
import tempfile

import pytest
from server.fakes import FakeSystem

from antiphon.documents.formats.text_format import TextFormat

SRT = "1\n00:00:01,000 --> 00:00:02,500\n{}\n\n"


def fetch_download(client, response):
    assert response.status_code == 200, response.text
    return client.get(response.json()["translatedFileUrl"])


def test_upload_is_translated_and_temporary_files_are_removed(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    download = fetch_download(client, client.post_file("Film.SRT", SRT.format("Hi"), source="auto"))
    assert download.text == SRT.format("Hallo")
    assert download.headers["content-disposition"] == "attachment; filename*=UTF-8''Film.de.SRT"
    assert not list(tmp_path.iterdir())


def test_html_is_an_attachment_with_escaped_filename(client):
    download = fetch_download(
        client, client.post_file("../..\\a; 日.html", "<script>x()</script><p>Hi</p>")
    )
    assert download.text == "<script>x()</script><p>Hallo</p>"
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["content-disposition"].endswith("''a%3B%20%E6%97%A5.de.html")


def test_document_warnings_are_returned_to_client(client, caplog):
    caplog.set_level("INFO", "antiphon")
    catalog = 'msgid "Hi"\nmsgstr "Moin"\n\nmsgid "Bye"\nmsgstr ""\n'
    response = client.post_file("app.po", catalog, source="auto")
    [warning] = response.json()["notices"]
    assert warning.startswith("app.po: 1 already translated")
    assert 'msgstr "Tschüss"' in fetch_download(client, response).text


def test_auto_routes_file_with_declared_language(start_server):
    client = start_server(FakeSystem("ja", "de", {"今日はいい天気です": "Schön"}))
    xliff = (
        '<xliff version="1.2"><file source-language="ja"><body><trans-unit id="1">'
        "<source>今日はいい天気です</source></trans-unit></body></file></xliff>"
    )
    assert (
        ">Schön</target>"
        in fetch_download(client, client.post_file("a.xlf", xliff, source="auto")).text
    )


def test_download_names_are_random(client):
    urls = {client.post_file("a.txt", "Hi").json()["translatedFileUrl"] for _ in range(2)}
    assert len(urls) == 2 and all(len(url.rpartition("/")[2]) > 40 for url in urls)
    assert client.get("/download_file/a.de.txt").status_code == 404


def test_encoding_field_is_applied(client):
    content = "Hi café".encode("windows-1252")
    error = client.post_file("menu.txt", content).json()["error"]
    assert error.startswith("menu.txt, line 1") and "the field encoding" in error
    response = client.post_file("menu.txt", content, encoding="windows-1252")
    assert fetch_download(client, response).text == "Hallo café"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"Hi", "not supported"),
        ("b.pdf", b"%PDF-1.7", "is a PDF file"),
        ("a.txt", b"", "missing file"),
        ("a.xlf", b"<xliff><file>", "a.xlf"),
        ("a.txt", gzip.compress(b"Hi\n" * 400_000), "has over 1,000,000 bytes"),
    ],
    ids=["format", "pdf", "empty", "broken", "compressed"],
)
def test_invalid_files_return_400(start_server, name, content, message):
    response = start_server(upload_limit=1).post_file(name, content)
    assert response.status_code == 400
    assert message in response.json()["error"] and "antiphon-" not in response.json()["error"]


@pytest.mark.parametrize(
    ("route", "fields", "document_count"),
    [
        ("/translate", {"q": "Hi. Bye."}, 1),
        ("/translate", {"q": ["Hi", "Bye"], "alternatives": 3}, 2),
        ("/explain", {"q": "Hi. Bye."}, 1),
        ("/translate_file", None, 1),
    ],
)
def test_each_document_is_extracted_once(client, monkeypatch, route, fields, document_count):
    calls, extract = [], TextFormat.extract
    monkeypatch.setattr(TextFormat, "extract", lambda *args: calls.append(args) or extract(*args))
    if fields:
        response = client.post(route, json={"source": "en", "target": "de", **fields})
    else:
        response = client.post_file("a.txt", "Hi. Bye.")
    assert (response.status_code, len(calls)) == (200, document_count)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("en.json", '{"greeting": "%s"}\n'),
        ("app.properties", "greeting=%s\n"),
        ("strings.xml", '<resources><string name="greeting">%s</string></resources>\n'),
    ],
)
def test_string_catalog_is_translated_with_detection(client, name, template):
    response = client.post_file(name, template % "See all items", source="auto", target="auto")
    assert fetch_download(client, response).text == template % "Sieh alle Dinge"
