"""Keeps request text out of the server log and out of responses to other clients."""

import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.types import ASGIApp, Receive, Scope, Send

from antiphon.errors import is_out_of_memory
from antiphon.progress import log
from antiphon.server.protocol import create_error_response

# For messages that contain no request text. A child logger's records skip its parent's filters.
server_log = log.getChild("server")
_MIN_LOG_INTERVAL_SECONDS = 60


class ErrorMiddleware:
    """Converts an unhandled exception to status 500, or to 507 if memory ran out.

    Logs its type and traceback, but not its message, which may contain request text.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            if scope["type"] != "http":
                raise
            if is_out_of_memory(error):
                server_log.error("A request ran out of memory. Lower --upload-limit or --queue.")
                message = "The server ran out of memory. Split the text or file, or retry later."
                return await create_error_response(507, message)(scope, receive, send)
            stack_trace = "".join(traceback.format_tb(error.__traceback__))
            server_log.error(f"A request failed with {type(error).__name__} at:\n{stack_trace}")
            message = "Cannot translate: internal server error. The server log has the traceback."
            await create_error_response(500, message)(scope, receive, send)


@contextmanager
def redact_logs() -> Iterator[None]:
    """Limit log records to one a minute per call site, and silence the multipart parser."""
    next_log_times: dict[tuple[str, int], float] = {}

    def filter_record(record: logging.LogRecord) -> bool:
        call_site, now = (record.pathname, record.lineno), time.monotonic()
        if now < next_log_times.get(call_site, now):
            return False
        next_log_times[call_site] = now + _MIN_LOG_INTERVAL_SECONDS
        return True

    # The multipart parser logs the bytes that it cannot parse.
    parser_log = logging.getLogger("python_multipart")
    previous_level = parser_log.level
    parser_log.setLevel(logging.CRITICAL)
    # uvicorn logs each malformed request, and asyncio each connection that it cannot accept.
    loggers = [log, logging.getLogger("uvicorn.error"), logging.getLogger("asyncio")]
    for logger in loggers:
        logger.addFilter(filter_record)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(filter_record)
        parser_log.setLevel(previous_level)
