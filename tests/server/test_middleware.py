import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from waiting import wait_until

from antiphon.progress import log

FOREIGN_ORIGIN = {"Origin": "https://elsewhere.example"}


def test_api_key_is_required_on_text_routes(start_server):
    client = start_server(api_key="sesamé")
    for route in ("/translate", "/explain", "/detect", "/translate_file"):
        assert client.post_text("Hi", route).status_code == 400
        assert client.post_text("Hi", route, api_key="sesame").status_code == 403
    assert "API key" in client.post_text("Hi").json()["error"]
    assert client.post_text("Hi", api_key="sesamé").status_code == 200
    assert client.post_file("a.txt", "Hi", api_key="sesamé").status_code == 200
    assert client.get("/frontend/settings").json()["keyRequired"]


def test_any_origin_is_allowed_with_api_key(start_server):
    client = start_server(api_key="sesame")
    response = client.post_text("Hi", headers={**FOREIGN_ORIGIN, "Authorization": "Bearer sesame"})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, "*")
    preflight_headers = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert (
        client.options("/translate", headers=FOREIGN_ORIGIN | preflight_headers).status_code == 200
    )


def test_foreign_origins_are_rejected_without_api_key(client, system):
    dns_rebinding = {"Host": "elsewhere.example:5000", "Origin": "http://elsewhere.example:5000"}
    for headers in (
        FOREIGN_ORIGIN,
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        dns_rebinding,
    ):
        response = client.post_text("Hi", headers=headers)
        assert response.status_code == 403 and "--allow-origin" in response.json()["error"]
        assert "access-control-allow-origin" not in response.headers
    assert not system.batches
    for headers in (
        {"Origin": client.url},
        {"Origin": "moz-extension://1234"},
        {"Host": "localhost:5000", "Origin": "http://localhost:5000"},
        {"Host": "[::1]:5000"},
    ):
        assert client.post_text("Hi", headers=headers).status_code == 200


def test_allowed_origin_passes_origin_and_host_checks(start_server):
    client = start_server(allow_origin=["https://Elsewhere.example/"])
    assert (
        client.post_text("Hi", headers=FOREIGN_ORIGIN).headers["access-control-allow-origin"] == "*"
    )
    assert client.post_text("Hi", headers={"Host": "elsewhere.example"}).status_code == 200
    assert client.post_text("Hi", headers={"Origin": "https://third.example"}).status_code == 403


def test_oversized_request_returns_413_and_server_recovers(start_server):
    client = start_server(upload_limit=1)
    chunked = client.post("/translate", content=(b"x" * 100_000 for _ in range(11)))
    assert (chunked.status_code, "1 MB" in chunked.json()["error"]) == (413, True)
    # urllib sends `Connection: close`, and reads the response only after sending the whole body.
    with pytest.raises(HTTPError, match="413"):
        urlopen(f"{client.url}/translate", b"x" * 20_000_000)
    with send_raw_post(client, b"", length=10**12) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert client.post_text("Hi").status_code == 200


def test_full_queue_returns_503_and_server_recovers(start_server, system):
    client = start_server(queue=1)
    system.resume_event.clear()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(client.post_text, "Hi")
        wait_until(lambda: system.batches)
        rejected = client.post_text("Bye")
        assert (rejected.status_code, rejected.headers["retry-after"]) == (503, "1")
        assert client.get("/health").status_code == 200
        system.resume_event.set()
        assert future.result().status_code == 200
    assert client.post_text("Bye").json() == {"translatedText": "Tschüss"}


def test_large_uploads_leave_slots_for_small_requests(start_server):
    client = start_server(queue=2)
    with send_raw_post(client, b"", length=1_000_000):
        wait_until(lambda: client.post_file("a.pdf", "Hi\n" * 100_000).status_code == 503)
        assert client.post_text("Hi").status_code == 200
    wait_until(lambda: client.post_file("a.pdf", "Hi\n" * 100_000).status_code == 400)


def test_disconnect_cancels_remaining_sentences(client, system):
    system.resume_event.clear()
    texts = [f"This is sentence number {index}" for index in range(1000)]
    with send_raw_post(client, json.dumps({"q": texts, "source": "en", "target": "de"}).encode()):
        wait_until(lambda: system.batches)
    client.get("/health")
    time.sleep(0.1)
    system.resume_event.set()
    assert client.post_text("Hi").status_code == 200
    assert system.batches[1:] == [["Hi"]]


def test_log_contains_no_request_text(client, caplog, monkeypatch):
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    private_text = "Zanzibar"
    crashed = client.post_text(f"crash {private_text}")
    assert crashed.status_code == 500 and private_text not in crashed.json()["error"]
    assert client.post_text(f"reject {private_text}").status_code == 400
    for _ in range(2):
        assert client.post_text(f"loop {private_text}").status_code == 200
    assert "KeyError" in caplog.text and caplog.text.count("Check one sentence.") == 1
    assert private_text not in caplog.text


def test_warning_is_returned_only_to_its_client(client, system):
    system.resume_event.clear()
    with ThreadPoolExecutor(3) as executor:
        executor.submit(client.post_text, "Bye")
        wait_until(lambda: system.batches)
        futures = [
            executor.submit(client.post_text, text, alternatives=1) for text in ("I loop", "Hi")
        ]
        time.sleep(0.1)  # Let both requests join the next batch.
        system.resume_event.set()
    warnings = [future.result().json().get("notices") for future in futures]
    assert warnings == [["Check the translation of 'I loop': it loops."], None]


def send_raw_post(client, body, length=None):
    """Send a POST with `body` and return its socket. A larger `length` leaves it incomplete."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10)
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
    return connection
