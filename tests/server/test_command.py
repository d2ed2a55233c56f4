"""`antiphon serve` as a subprocess, with a real model."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest
from fixtures import generate_toy_pairs, save_random_model
from waiting import wait_until

from antiphon import load
from antiphon.corpus.glossaries import read_glossary

API_KEY = "sesame"
FIELDS = {"source": "xx", "target": "yy", "api_key": API_KEY}
SOURCES = list(dict.fromkeys(source for source, _ in generate_toy_pairs(48)))
MEMORY_SOURCE, MEMORY_TARGET = "Ka mi.", "A human translation."


@dataclass
class Server:
    process: subprocess.Popen
    client: httpx2.Client
    log_path: Path

    def translate(self, q, **fields):
        # In the query string, so that an access log would contain the text and the key.
        response = self.client.post("/translate", params={"q": q, **FIELDS, **fields})
        assert response.status_code == 200, response.text
        return response.json()["translatedText"]


@contextmanager
def run_server(directory, log_path):
    options = "--port 0 --threads 1 --glossary terms.csv --memory memory.tsv"
    command = [sys.executable, "-m", "antiphon", "serve", "model", *options.split()]
    env = os.environ | {"ANTIPHON_API_KEY": API_KEY}
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=directory, env=env) as process,
    ):
        try:
            wait_until(lambda: "Serving" in log_path.read_text() or process.poll(), 300)
            _, _, url = log_path.read_text().partition("Serving xx to yy at ")
            assert url.startswith("http://127.0.0.1:"), log_path.read_text()
            with httpx2.Client(base_url=url.split()[0], timeout=60, trust_env=False) as client:
                yield Server(process, client, log_path)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("serve")
    save_random_model(directory / "model")
    (directory / "terms.csv").write_text("xx,yy\nka,KAMERAD\n")
    (directory / "memory.tsv").write_text(f"xx\tyy\n{MEMORY_SOURCE}\t{MEMORY_TARGET}\n")
    return directory


@pytest.fixture(scope="module")
def expected(directory):
    """The translations of `SOURCES` by the Python API."""
    system = load(directory / "model", threads=1)
    glossary = read_glossary(directory / "terms.csv", system.languages)
    return system.translate(SOURCES, glossary=glossary)


@pytest.fixture(scope="module")
def server(directory):
    with run_server(directory, directory / "server.log") as server:
        yield server


def test_glossary_is_applied(server):
    source = next(source for source in SOURCES if "ka" in source.split())
    assert "KAMERAD" in server.translate(source)


def test_concurrent_requests_match_python_api(server, expected):
    with ThreadPoolExecutor(16) as executor:
        assert list(executor.map(server.translate, SOURCES)) == expected


@pytest.mark.parametrize("alternative_count", [3, 10], ids=["within beam", "beyond beam"])
def test_alternatives_do_not_change_translation(server, expected, alternative_count):
    assert [
        server.translate(source, alternatives=alternative_count) for source in SOURCES[:5]
    ] == expected[:5]


def test_memory_is_applied_to_texts(server, expected):
    assert server.translate(MEMORY_SOURCE) == MEMORY_TARGET
    assert server.translate(MEMORY_SOURCE, alternatives=2) == MEMORY_TARGET
    assert server.translate([MEMORY_SOURCE, SOURCES[0]]) == [MEMORY_TARGET, expected[0]]


def test_memory_is_applied_to_uploads(server):
    files = {"file": ("a.md", f"# {MEMORY_SOURCE}".encode())}
    response = server.client.post("/translate_file", data=FIELDS, files=files)
    assert server.client.get(response.json()["translatedFileUrl"]).text == f"# {MEMORY_TARGET}"


def test_api_key_is_read_from_environment(server):
    response = server.client.post("/translate", params={"q": "ka", **FIELDS, "api_key": "wrong"})
    assert response.status_code == 403


def test_log_contains_no_text_or_api_key(server):
    server.translate(SOURCES)
    log = server.log_path.read_text()
    assert not [text for text in (*SOURCES, API_KEY, "Traceback") if text in log]


def test_sigterm_finishes_requests_in_progress(directory, expected, tmp_path):
    body = f"q={SOURCES[0]}&source=xx&target=yy&api_key={API_KEY}".encode()
    head = f"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    with run_server(directory, tmp_path / "server.log") as server:
        url = server.client.base_url
        with socket.create_connection((url.host, url.port), timeout=60) as connection:
            # Status 100 shows that the server has started to handle the request.
            connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            server.process.send_signal(signal.SIGTERM)
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(0.5)
            connection.sendall(body)
            with connection.makefile() as response:
                result = json.loads(response.read().splitlines()[-1])
        assert result["translatedText"] == expected[0]
        assert server.process.wait(60) == 0
    log = server.log_path.read_text()
    assert not [text for text in (SOURCES[0], API_KEY, "Traceback") if text in log]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--api-key", ""], "the key is empty"),
        (["--allow-origin", "example.org"], "such as https://example.org"),
        (["--glossary", "a.csv", "--glossary", "b.csv"], "one --glossary for each system"),
        (["other", "--memory", "a.tmx"], "one --memory for each system"),
    ],
)
def test_invalid_options_are_rejected_before_loading_models(antiphon, options, message):
    result = antiphon("serve", "absent", *options)
    assert result.code != 0 and message in " ".join(result.err.replace("│", "").split())


def test_port_in_use_is_reported_before_loading_models(antiphon):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = antiphon("serve", "absent", "--port", listener.getsockname()[1])
    assert result.code == 1 and "in use. Choose another --port" in result.err
