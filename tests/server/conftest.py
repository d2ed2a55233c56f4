import threading
from contextlib import ExitStack

import httpx2
import pytest
from server.fakes import FakeSystem
from waiting import wait_until

from antiphon.server.app import create_app
from antiphon.server.connections import ConnectionLimits
from antiphon.server.language_pairs import LanguagePair
from antiphon.server.launcher import create_listener, create_server
from antiphon.server.settings import ServerSettings


class Client(httpx2.Client):
    @property
    def url(self):
        return str(self.base_url).rstrip("/")

    def post_text(self, q, route="/translate", headers=None, **fields):
        body = {"q": q, "source": "en", "target": "de", **fields}
        return self.post(route, json=body, headers=headers)

    def post_file(self, filename, content, **fields):
        data = {"source": "en", "target": "de", **fields}
        return self.post("/translate_file", data=data, files={"file": (filename, content)})


@pytest.fixture
def system():
    return FakeSystem()


@pytest.fixture
def start_server(system):
    """Start a real server on loopback for `system` and `other_systems`, and return its client."""
    with ExitStack() as stack:

        def start_server(*other_systems, limits=None, **options):
            settings = ServerSettings(**{"port": 0, **options})
            listener = stack.enter_context(create_listener(settings))
            pairs = [
                item if isinstance(item, LanguagePair) else LanguagePair(item)
                for item in (system, *other_systems)
            ]
            server = create_server(
                create_app(pairs, settings), limits or ConnectionLimits(100), log_config=None
            )
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(system.resume_event.set)
            wait_until(lambda: server.started)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            client = Client(base_url=url, timeout=60, trust_env=False, verify=False)
            client.server, client.server_thread = server, thread
            return stack.enter_context(client)

        yield start_server


@pytest.fixture
def client(start_server):
    return start_server()
