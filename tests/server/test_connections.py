"""Clients that stop sending or reading."""

import socket
import time
from contextlib import ExitStack

import pytest
from waiting import wait_until

from antiphon.server import connections
from antiphon.server.connections import ConnectionLimits

SHORT_TIMEOUT = ConnectionLimits(100, timeout_seconds=0.3)
POST_HEAD = b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"


def open_connection(client, data=b""):
    connection = socket.socket()
    connection.settimeout(10)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", client.base_url.port))
    connection.sendall(data)
    return connection


def count_connections(client):
    return len(client.server.server_state.connections)


def start_stalled_download(client):
    response = client.post_file("a.html", f"<!--{'x' * 8_000_000}-->")
    name = response.json()["translatedFileUrl"].rpartition("/")[2]
    request = f"GET /download_file/{name} HTTP/1.1\r\nHost: localhost\r\n\r\n"
    connection = open_connection(client, request.encode())
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


@pytest.mark.parametrize("data", [b"", POST_HEAD[:30], POST_HEAD], ids=["none", "head", "body"])
def test_silent_connection_is_closed(start_server, data):
    with open_connection(start_server(limits=SHORT_TIMEOUT), data) as connection:
        assert connection.recv(1) == b""


def test_trickling_request_head_is_closed(start_server):
    client = start_server(limits=SHORT_TIMEOUT)
    with open_connection(client, b"GET /") as connection, pytest.raises(ConnectionError):
        for _ in range(200):
            connection.sendall(b"x")
            time.sleep(0.05)


def test_oversized_request_head_is_rejected(client):
    with open_connection(client, b"GET / HTTP/1.1\r\nX: " + b"x" * 128_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_translation_has_no_timeout(start_server, system):
    client = start_server(limits=SHORT_TIMEOUT)
    system.resume_event.clear()
    body = b"q=Hi&source=en&target=de".ljust(100, b"&")
    with open_connection(client, POST_HEAD + body) as connection:
        time.sleep(0.6)
        system.resume_event.set()
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_stalled_clients_do_not_exclude_others(start_server):
    client = start_server(limits=ConnectionLimits(10), queue=2)
    with ExitStack() as stack:
        oldest, *_ = [stack.enter_context(open_connection(client, POST_HEAD)) for _ in range(30)]
        assert client.post_text("Hi").json()["translatedText"] == "Hallo"
        assert count_connections(client) <= 10
        with pytest.raises(ConnectionError):
            wait_until(lambda: not oldest.send(b"x"))


@pytest.mark.slow
def test_stalled_download_is_closed(start_server):
    client = start_server(limits=ConnectionLimits(100, timeout_seconds=1))
    with start_stalled_download(client):
        wait_until(lambda: count_connections(client) == 0)


def test_stalled_download_does_not_block_shutdown(start_server):
    client = start_server(limits=ConnectionLimits(100, shutdown_timeout_seconds=0.2))
    with start_stalled_download(client):
        client.server.should_exit = True
        client.server_thread.join(10)
        assert not client.server_thread.is_alive()


def test_connections_and_accept_bursts_fit_open_file_limit(monkeypatch):
    monkeypatch.setattr(connections, "_raise_file_limit", lambda _: 1024)
    limits = ConnectionLimits.from_queue_size(256)
    assert limits.max_connections > 256 and limits.max_connections + 4 * limits.backlog < 1000
