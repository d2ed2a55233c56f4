"""Timeouts for clients that stop sending or reading, and a limit on open connections."""

import asyncio
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# A client must complete its request head, or transfer this much of a body, within each timeout.
_MIN_PROGRESS_BYTES = 16_000
_MAX_HEAD_BYTES = 128_000
_MAX_BACKLOG = 2048


@dataclass(frozen=True)
class ConnectionLimits:
    max_connections: int
    backlog: int = _MAX_BACKLOG
    timeout_seconds: float = 20
    shutdown_timeout_seconds: float = 5

    @classmethod
    def from_queue_size(cls, queue_size: int) -> "ConnectionLimits":
        """Allow for `queue_size` requests and for idle clients, within the open file limit."""
        max_connections = 2 * queue_size + 512
        # asyncio accepts up to `backlog` connections per iteration before any can be closed.
        file_limit = _raise_file_limit(2 * max_connections + 8 * _MAX_BACKLOG)
        return cls(min(max_connections, file_limit // 2), min(_MAX_BACKLOG, file_limit // 10))


def create_protocol_class(limits: ConnectionLimits) -> type[asyncio.Protocol]:
    """Return the HTTP protocol class for uvicorn's `http` option."""
    return type("LimitedProtocol", (_LimitedProtocol,), {"limits": limits})


class _LimitedProtocol(HttpToolsProtocol):
    """Closes a connection that waits too long for its client. Translation has no timeout."""

    limits: ConnectionLimits

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._head_bytes = self._body_bytes = 0
        self._is_reading_head = True
        self._is_shutting_down = False
        # The phase and transfer position when the timeout last restarted, and the time of that.
        self._phase, self._position = self._get_state()
        self._progress_time = self.loop.time()
        self._schedule_check()
        if len(self.connections) > self.limits.max_connections:
            self._evict_connection()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        # httptools buffers a request head of any size.
        self._head_bytes += len(data) * self._is_reading_head
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request head exceeds {_MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._is_reading_head, self._head_bytes = False, 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_reading_head = True
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._progress_time = self.loop.time()
        super().on_response_complete()

    def shutdown(self) -> None:
        self._is_shutting_down, self._progress_time = True, self.loop.time()
        super().shutdown()

    def _get_state(self) -> tuple[str, int]:
        """Return what the connection waits for, and a byte count that grows with its progress."""
        if buffered_bytes := self.transport.get_write_buffer_size():
            return "download", -buffered_bytes
        if self.cycle is None or self.cycle.response_complete:
            return "request", 0
        return ("upload", self._body_bytes) if self.cycle.more_body else ("translation", 0)

    def _schedule_check(self) -> None:
        interval_seconds = min(self.limits.timeout_seconds, self.limits.shutdown_timeout_seconds)
        self._timer = self.loop.call_later(interval_seconds / 5, self._check_timeout)

    def _check_timeout(self) -> None:
        phase, position = self._get_state()
        has_progressed = position - self._position >= _MIN_PROGRESS_BYTES
        timeout_seconds = self.limits.timeout_seconds
        if self._is_shutting_down:
            has_progressed, timeout_seconds = False, self.limits.shutdown_timeout_seconds
        if phase != self._phase or phase == "translation" or has_progressed:
            self._phase, self._position, self._progress_time = phase, position, self.loop.time()
        if self.loop.time() - self._progress_time > timeout_seconds:
            self._abort_connection()
        else:
            self._schedule_check()

    def _evict_connection(self) -> None:
        """Close the connection that has waited longest for its client, which may be this one."""
        waiting = (
            connection
            for connection in self.connections
            if isinstance(connection, _LimitedProtocol)
            and connection._get_state()[0] != "translation"
        )
        min(waiting, key=lambda connection: connection._progress_time)._abort_connection()

    def _abort_connection(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read the write buffer.


def _raise_file_limit(requested_limit: int) -> int:
    """Raise the soft limit on open files toward `requested_limit`, and return what is usable."""
    if sys.platform == "win32":
        return requested_limit
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft_limit == resource.RLIM_INFINITY or soft_limit >= requested_limit:
        return requested_limit
    if hard_limit != resource.RLIM_INFINITY:
        requested_limit = min(requested_limit, hard_limit)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (requested_limit, hard_limit))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
