"""Limits on the size of a request and on the number of concurrent requests."""

import asyncio
import threading
from contextlib import ExitStack, suppress

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from antiphon.server.admission import LARGE_REQUEST_BYTES, create_busy_error
from antiphon.server.protocol import create_error_response
from antiphon.server.settings import ServerSettings

# A lower concurrency limit for large requests bounds memory and reserves slots for small ones.
_MAX_LARGE_REQUESTS = 8
_UPLOAD_TIMEOUT_SECONDS = 120
_DRAIN_TIMEOUT_SECONDS = 2


class RequestLimitMiddleware:
    """Buffers each POST body, and enforces the size, time and concurrency limits.

    Sets `request.state.cancel_event` when the client disconnects, which dequeues its sentences.
    """

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app, self._settings = app, settings
        self._request_slots = threading.Semaphore(settings.queue)
        self._large_request_slots = threading.Semaphore(
            min(_MAX_LARGE_REQUESTS, (settings.queue + 1) // 2)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        try:
            with ExitStack() as stack:
                body = await self._read_body(Request(scope, receive), stack)
                # Only a complete request takes a slot, so stalled clients cannot fill the queue.
                if not self._request_slots.acquire(blocking=False):
                    response = create_error_response(503, create_busy_error().detail)
                    return await response(scope, receive, send)
                stack.callback(self._request_slots.release)
                await self._call_app(body, scope, receive, send)
        except HTTPException as error:
            await _reject_request(error, scope, receive, send)
        except ClientDisconnect:
            pass

    async def _read_body(self, request: Request, stack: ExitStack) -> bytes:
        is_large = False

        def check_size(byte_count: int) -> None:
            nonlocal is_large
            if byte_count > self._settings.upload_bytes:
                limit = self._settings.upload_limit
                raise HTTPException(413, f"The request exceeds the limit of {limit} MB. Split it.")
            if byte_count > LARGE_REQUEST_BYTES and not is_large:
                _acquire_slot(self._large_request_slots, stack)
                is_large = True

        check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_TIMEOUT_SECONDS):
                async for chunk in request.stream():
                    check_size(len(body) + len(chunk))
                    body += chunk
        except TimeoutError:
            message = f"The upload timed out after {_UPLOAD_TIMEOUT_SECONDS} seconds."
            raise HTTPException(408, message) from None
        return bytes(body)

    async def _call_app(self, body: bytes, scope: Scope, receive: Receive, send: Send) -> None:
        cancel_event = scope.setdefault("state", {})["cancel_event"] = threading.Event()
        # The body has been read, so the only remaining ASGI message is `http.disconnect`.
        disconnect = asyncio.ensure_future(receive())
        disconnect.add_done_callback(lambda _: cancel_event.set())
        buffered_messages = [{"type": "http.request", "body": body}]

        async def replay_message() -> Message:
            if buffered_messages:
                return buffered_messages.pop()
            return await asyncio.shield(disconnect)

        try:
            await self._app(scope, replay_message, send)
        finally:
            disconnect.cancel()


def _acquire_slot(slots: threading.Semaphore, stack: ExitStack) -> None:
    """Acquire one of `slots` until `stack` exits. Raise status 503 if none is free."""
    if not slots.acquire(blocking=False):
        raise create_busy_error()
    stack.callback(slots.release)


async def _reject_request(error: HTTPException, scope: Scope, receive: Receive, send: Send) -> None:
    """Send `error` immediately, then drain the request body for up to `_DRAIN_TIMEOUT_SECONDS`.

    Most clients read the response only after sending the whole body. If the connection closed
    first, they would report a broken pipe instead of the error message.
    """
    response = create_error_response(error.status_code, error.detail)
    start = {"status": response.status_code, "headers": response.raw_headers}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    if "expect" not in Headers(scope=scope):
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_TIMEOUT_SECONDS):
                while (await receive()).get("more_body"):
                    pass
    await send({"type": "http.response.body"})
