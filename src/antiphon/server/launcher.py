"""Server start-up and graceful shutdown."""

import gc
import signal
import socket
import sys
from collections.abc import Sequence
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from antiphon.errors import AntiphonError
from antiphon.server.app import create_app
from antiphon.server.auth import check_exposure
from antiphon.server.connections import ConnectionLimits, create_protocol_class
from antiphon.server.language_pairs import LanguagePair, LanguagePairRegistry
from antiphon.server.log_redaction import server_log
from antiphon.server.settings import ServerSettings

# Decoding releases the GIL in each tensor operation. While another thread parses a document,
# reacquiring it takes one switch interval, by default 5 ms.
_SWITCH_INTERVAL_SECONDS = 0.0001


def create_listener(settings: ServerSettings) -> socket.socket:
    """Bind `settings.host` and `settings.port`. Call this before loading models, to fail early."""
    check_exposure(settings)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise AntiphonError(
            f"Cannot listen on {settings.host}, port {settings.port}: "
            f"{str(error.strerror).partition(' (while')[0]}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, Nagle's algorithm delays a response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(app: ASGIApp, limits: ConnectionLimits, **options: Any) -> uvicorn.Server:
    """Create the HTTP server for `app`. `options` are passed to `uvicorn.Config`."""
    protocol_class = create_protocol_class(limits)
    # An access log would contain query strings, and therefore texts and API keys.
    options |= {"access_log": False, "ws": "none", "backlog": limits.backlog}
    return uvicorn.Server(uvicorn.Config(app, http=protocol_class, **options))


def run_server(
    pairs: Sequence[LanguagePair],
    settings: ServerSettings,
    listener: socket.socket,
    core_count: int,
) -> None:
    """Serve `pairs` on `listener` until SIGTERM or SIGINT, then finish requests in progress."""
    app = create_app(pairs, settings, core_count)
    # Warm up: kernels compile and tables load on first use, which would delay the first request.
    LanguagePairRegistry(pairs).detect_language("Hello.")
    for pair in pairs:
        pair.system.candidates(["Hello.", "<b>Hello</b> {name}, 25."])
    # Otherwise each full garbage collection would pause all threads to traverse torch's objects.
    gc.freeze()
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    server = create_server(
        app, ConnectionLimits.from_queue_size(settings.queue), log_level="warning"
    )
    # After shutdown, uvicorn restores the previous handler and raises the signal again.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, server.handle_exit)

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    directions = ", ".join(f"{pair.source} to {pair.target}" for pair in pairs)
    server_log.info(f"Serving {directions} at http://{host}:{listener.getsockname()[1]}")
    server.run([listener])
