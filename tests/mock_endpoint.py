"""An OpenAI-compatible server on loopback, whose responses a test controls."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from fixtures import WORDS


def create_completion(text, finish_reason="stop"):
    """Return the status, headers and body of a successful response."""
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, {}, json.dumps({"choices": [choice]})


def translate_last_line(request):
    words = request.prompt.rpartition("\n")[2].split()
    return create_completion(" ".join(WORDS.get(word, word) for word in words))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][-1]["content"] if "messages" in body else body["prompt"]
        request = SimpleNamespace(
            path=self.path, headers=self.headers, body=body, prompt=prompt, time=time.monotonic()
        )
        self.server.requests.append(request)
        status, headers, content = self.server.create_response(request)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(content.encode())} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content.encode())

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def run_mock_endpoint():
    """Yield a server with `url`, the received `requests`, and a replaceable `create_response`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.create_response = [], translate_last_line
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
