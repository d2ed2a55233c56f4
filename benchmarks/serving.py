"""The server's throughput against `antiphon translate`, its latency, memory and request limits.

python benchmarks/serving.py speed SYSTEM SENTENCES.txt
python benchmarks/serving.py memory SYSTEM SENTENCES.txt
python benchmarks/serving.py refusals SYSTEM SENTENCES.txt
"""

import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import count, islice
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
from cyclopts import App

from antiphon.files import read_lines, read_text

app = App(help=__doc__, help_format="plaintext")
ANTIPHON = [sys.executable, "-m", "antiphon"]


@dataclass
class Server:
    process: psutil.Process
    port: int
    direction: dict[str, str]
    started: float  # by `time.time`

    def open_connection(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))

    def request_translation(
        self, connection: HTTPConnection, query: Any, **fields: Any
    ) -> tuple[int, Any, float]:
        """Return the HTTP status, the translation and the latency in seconds."""
        started = time.perf_counter()
        body = json.dumps({"q": query, **self.direction, **fields}).encode()
        connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = json.load(response).get("translatedText")
        return response.status, text, time.perf_counter() - started

    def post_json(self, route: str, fields: dict[str, Any]) -> Any:
        body = json.dumps(self.direction | fields).encode()
        return json.loads(
            self._send_request("POST", route, body, {"Content-Type": "application/json"})
        )

    def translate_file(self, path: str) -> bytes:
        """Upload the file at `path`, and download its translation."""
        boundary = secrets.token_hex()
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{path}"'
        body = f"{head}\r\n\r\n{read_text(path)}\r\n--{boundary}--\r\n".encode()
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        response = self._send_request(
            "POST", f"/translate_file?{urlencode(self.direction)}", body, headers
        )
        return self._send_request("GET", urlsplit(json.loads(response)["translatedFileUrl"]).path)

    def _send_request(self, *request: Any) -> bytes:
        with self.open_connection() as connection:
            connection.request(*request)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return response.read()

    def run_clients(
        self, sentences: list[str], clients: int
    ) -> tuple[list[str], np.ndarray, float]:
        """Run closed-loop clients. Return translations, latencies and total seconds."""
        rows, texts, latencies = count(), [""] * len(sentences), np.zeros(len(sentences))

        def run_client(_: int) -> None:
            with self.open_connection() as connection:
                while (row := next(rows)) < len(sentences):
                    status, texts[row], latencies[row] = self.request_translation(
                        connection, sentences[row]
                    )
                    assert status == 200, status

        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as threads:
            list(threads.map(run_client, range(clients)))
        return texts, latencies, time.perf_counter() - started


@contextmanager
def start_server(system: str, threads: int, *options: str) -> Iterator[Server]:
    command = [*ANTIPHON, "serve", system, "--port", "0", "--threads", str(threads), *options]
    started = time.time()
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                if match := re.match(r"Serving (\S+) to (\S+) at .*:(\d+)", line):
                    break
            else:
                sys.exit(line)
            yield Server(process, int(match[3]), {"source": match[1], "target": match[2]}, started)
        finally:
            process.terminate()


@contextmanager
def start_translate_command(system: str, threads: int) -> Iterator[Any]:
    """Run `antiphon translate` on a pipe, so that timings exclude model loading."""
    command = [*ANTIPHON, "translate", system, "--threads", str(threads)]
    pipe = subprocess.PIPE
    with psutil.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:

        def translate(sentences: list[str]) -> tuple[list[str], float]:
            text = "".join(f"{sentence}\n" for sentence in sentences)
            assert len(text.encode()) < 60_000, "The input exceeds the pipe buffer; lower --lines."
            started = time.perf_counter()
            os.write(process.stdin.fileno(), text.encode())
            lines = [process.stdout.readline().rstrip("\n") for _ in sentences]
            return lines, time.perf_counter() - started

        yield translate, process


def get_cpu_seconds(*processes: psutil.Process) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def read_distinct_lines(path: str, lines: int | None = None) -> list[str]:
    return list(islice(dict.fromkeys(filter(None, read_lines(path))), lines))


def format_percentiles(latencies: Any) -> str:
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return f"p50 {p50:.0f} ms, p99 {p99:.0f} ms"


@app.command(name="speed")
def measure_speed(
    system: str,
    sentences: str,
    lines: int = 400,
    clients: int = 16,
    threads: int = 1,
    rounds: int = 3,
) -> None:
    """Time the command and the server alternately, after a warmup."""
    texts = read_distinct_lines(sentences, lines)
    with (
        start_translate_command(system, threads) as (translate, command),
        start_server(system, threads) as server,
    ):
        translate(texts[:50])
        server.run_clients(texts[:50], clients)
        ratios, latencies = [], []
        before = get_cpu_seconds(command, server.process)
        for _ in range(rounds):
            batch, batch_seconds = translate(texts)
            concurrent, round_latencies, seconds = server.run_clients(texts, clients)
            ratios.append(batch_seconds / seconds)
            latencies.extend(round_latencies)
            print(
                f"command {len(texts) / batch_seconds:.1f}, {clients} clients "
                f"{len(texts) / seconds:.1f} sentences/s: {ratios[-1]:.0%}"
            )
        command_cpu, server_cpu = get_cpu_seconds(command, server.process) - before
        sequential, sequential_latencies, seconds = server.run_clients(texts, 1)
    print(
        f"{clients} clients: median {np.median(ratios):.0%} of the command; "
        f"{format_percentiles(latencies)}"
    )
    print(f"by CPU time: {command_cpu / server_cpu:.0%} ({command_cpu:.1f} s, {server_cpu:.1f} s)")
    print(
        f"1 client: {len(texts) / seconds:.1f} sentences/s; "
        f"{format_percentiles(sequential_latencies)}"
    )
    for name, others in (("1 client", sequential), ("the command", batch)):
        match_count = sum(
            actual == expected for actual, expected in zip(concurrent, others, strict=True)
        )
        print(f"same text as {name}: {match_count} of {len(texts)}")
    print(f"load average {os.getloadavg()[0]:.1f}")


@app.command(name="memory")
def measure_memory(
    system: str,
    sentences: str,
    minutes: int = 10,
    clients: int = 16,
    requests_per_second: float = 20,
) -> None:
    """Print resident memory each minute, under a load of mixed requests."""
    texts, rows, stop = read_distinct_lines(sentences), count(), threading.Event()
    kinds = [{}] * 7 + [{"alternatives": 2}, {"source": "auto"}, {"format": "html"}]
    statuses: list[int] = []
    with start_server(system, 1) as server, ThreadPoolExecutor(clients) as threads:

        def run_client() -> None:
            # New connections and new texts throughout, so that a leak of either would show.
            while not stop.wait(clients / requests_per_second):
                row = next(rows)
                with server.open_connection() as connection:
                    text = f"{texts[row % len(texts)]} {row}"
                    statuses.append(
                        server.request_translation(connection, text, **kinds[row % len(kinds)])[0]
                    )

        futures = [threads.submit(run_client) for _ in range(clients)]
        try:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                megabytes = server.process.memory_info().rss / 1e6
                print(f"{minute} min: {megabytes:.1f} MB, {len(statuses):,} requests", flush=True)
        finally:
            stop.set()
        for future in futures:
            future.result()
    print(f"statuses: {set(statuses)}")


@app.command(name="refusals")
def measure_rejections(system: str, sentences: str) -> None:
    """Time a small request during a large one, and the size and queue limit rejections."""
    texts = read_distinct_lines(sentences, 600)
    with start_server(system, 1, "--queue", "2") as server, ThreadPoolExecutor(2) as threads:

        def request_translation(query: Any) -> tuple[int, Any, float]:
            with server.open_connection() as connection:
                return server.request_translation(connection, query)

        def print_response(name: str, response: tuple[int, Any, float]) -> None:
            print(f"{name}: {response[0]} in {response[2] * 1000:.0f} ms")

        print_response("200,000 characters", request_translation("word " * 40_000))
        print_response("20 MB", request_translation("word " * 4_000_000))
        print_response("the next request", request_translation(texts[0]))
        large = threads.submit(request_translation, texts[:400])
        time.sleep(0.1)
        print_response("one sentence during 400", request_translation(texts[0]))
        filler = threads.submit(request_translation, texts[400:])
        time.sleep(0.1)
        print_response("a full queue", request_translation(texts[0]))
        filler.result()
        print_response("400 sentences", large.result())
        print_response("the next request", request_translation(texts[0]))


if __name__ == "__main__":
    app()
