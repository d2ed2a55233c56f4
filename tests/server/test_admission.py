"""Who may connect, and how much memory requests may take."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from documents.archives import create_archive
from waiting import wait_until

from antiphon.cli import stats
from antiphon.documents.formats import registry
from antiphon.documents.formats.archive import Archive
from antiphon.documents.formats.base import DocumentFormat
from antiphon.documents.segments import Segment
from antiphon.server.auth import check_exposure
from antiphon.server.settings import ServerSettings


class ZipTextFormat(DocumentFormat):
    """A binary format that the server has no code for."""

    def extract(self, data):
        self._archive = Archive(data, self.context.name)
        return [Segment("1", [self._archive.read_part("text").decode()])]

    def merge(self, translations):
        return self._archive.replace_parts({"text": translations["1"].text.encode()})


@pytest.fixture(autouse=True)
def register_zip_format(monkeypatch):
    spec = registry.FormatSpec("ziptext", f"{__name__}:ZipTextFormat", (".ziptext",))
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, spec])


def create_zip_file(padding_bytes):
    return "a.ziptext", create_archive({"text": b"Hi", "padding": b"\xff" * padding_bytes})


def create_gzip_file(padding_bytes):
    return "a.html", gzip.compress(b"Hi<!--%s-->" % (b"x" * padding_bytes))


def test_registered_binary_format_is_an_upload(client):
    assert ".ziptext" in client.get("/frontend/settings").json()["supportedFilesFormat"]
    url = client.post_file(*create_zip_file(10), source="auto").json()["translatedFileUrl"]
    archive = Archive(client.get(url).content, "result")
    assert (archive.read_part("text"), archive.read_part("padding")) == (b"Hallo", b"\xff" * 10)


@pytest.mark.parametrize("create_file", [create_zip_file, create_gzip_file])
def test_uploads_are_admitted_by_unpacked_size(start_server, system, create_file):
    client = start_server(upload_limit=1)
    oversized = client.post_file(*create_file(1_000_001))
    assert oversized.status_code == 400 and "1,000,000 bytes unpacked" in oversized.json()["error"]
    system.resume_event.clear()
    with ThreadPoolExecutor(2) as executor:
        futures = []
        for name in ("first", "second"):
            futures += [executor.submit(client.post_file, *create_file(900_000), progress_id=name)]
            wait_until(lambda name=name: client.get(f"/progress/{name}").json()["totalSentences"])
        assert client.post_file(*create_file(900_000)).status_code == 503
        assert client.post_file("small.txt", "12:30").status_code == 200
        system.resume_event.set()
    assert [future.result().status_code for future in futures] == [200, 200]
    assert client.post_file(*create_file(900_000)).status_code == 200


def test_upload_size_is_weighted_by_memory_factor(start_server, system):
    client = start_server(upload_limit=1)
    catalog = "en.yml", "key: Hi".ljust(900_000)
    system.resume_event.clear()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(client.post_file, *catalog, progress_id="first")
        wait_until(lambda: client.get("/progress/first").json()["totalSentences"])
        assert client.post_file(*create_gzip_file(300_000)).status_code == 503
        assert client.post_file("small.txt", "12:30").status_code == 200
        system.resume_event.set()
    assert future.result().status_code == 200
    assert client.post_file(*create_gzip_file(300_000)).status_code == 200


def raise_memory_error(*arguments, **keywords):
    raise MemoryError


def test_memory_error_in_request_is_a_message(client, system, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(system, "candidates", raise_memory_error)
        response = client.post_text("Hi")
    assert (response.status_code, "out of memory" in response.json()["error"]) == (507, True)
    assert client.post_text("Hi").status_code == 200


def test_memory_error_in_command_is_a_message(antiphon, monkeypatch):
    monkeypatch.setattr(stats, "run_command", lambda: raise_memory_error())
    result = antiphon("stats")
    assert (result.code, result.err.startswith("Error: Out of memory.")) == (1, True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "translate.example"])
def test_public_host_without_key_is_refused_before_binding(antiphon, monkeypatch, host):
    monkeypatch.delenv("ANTIPHON_API_KEY", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It was bound."))
    result = antiphon("serve", "absent", "--host", host)
    assert result.code == 1 and "--api-key" in result.err and "--allow-anonymous" in result.err
    for options in ({"api_key": "sesame"}, {"allow_anonymous": True}):
        assert check_exposure(ServerSettings(host=host, **options)) is None
