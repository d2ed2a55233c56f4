"""The ASGI application: API routes, static assets and middleware."""

from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException

from antiphon.errors import AntiphonError
from antiphon.server.auth import OriginCheckMiddleware
from antiphon.server.batching import RequestCanceledError
from antiphon.server.dispatcher import BATCH_BYTES_PER_CORE, BatchDispatcher
from antiphon.server.language_pairs import (
    LanguagePair,
    LanguagePairRegistry,
    UnsupportedLanguageError,
)
from antiphon.server.log_redaction import ErrorMiddleware, redact_logs
from antiphon.server.protocol import create_error_response
from antiphon.server.request_limits import RequestLimitMiddleware
from antiphon.server.routes import create_router
from antiphon.server.settings import ServerSettings
from antiphon.server.suggestions import SuggestionStore

# Explicit, because `mimetypes` reads the Windows registry, whose types browsers may reject.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(
    pairs: Sequence[LanguagePair], settings: ServerSettings, core_count: int = 1
) -> FastAPI:
    """Create the application for `pairs`, with batches large enough for `core_count` cores."""
    registry = LanguagePairRegistry(pairs)
    suggestions = SuggestionStore(settings.suggestions, registry) if settings.suggestions else None
    dispatcher = BatchDispatcher(BATCH_BYTES_PER_CORE * core_count, settings.char_limit)
    executor = ThreadPoolExecutor(settings.queue, thread_name_prefix="request")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        store = closing(suggestions) if suggestions else nullcontext()
        with redact_logs(), store, executor, closing(dispatcher):
            yield

    app = FastAPI(
        title="Antiphon",
        version=version("antiphon"),
        lifespan=lifespan,
        # The documentation pages load third-party scripts, and traces would contain query strings.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys(
            (AntiphonError, HTTPException, RequestCanceledError), _handle_exception
        ),
        middleware=[
            Middleware(OriginCheckMiddleware, settings),
            # `OriginCheckMiddleware` has already rejected the origins that are not allowed.
            Middleware(CORSMiddleware, ["*"], ["GET", "POST"], ["Authorization", "Content-Type"]),
            Middleware(ErrorMiddleware),
            Middleware(RequestLimitMiddleware, settings),
        ],
    )
    app.include_router(create_router(registry, dispatcher, executor, settings, suggestions))

    async def get_schema(_: Request) -> Response:
        return JSONResponse(app.openapi())

    app.add_route("/spec", get_schema, include_in_schema=False)  # LibreTranslate's path for it.
    for path in Path(__file__).with_name("page").iterdir():
        if path.suffix in _MEDIA_TYPES:
            _add_asset_route(app, path)
    return app


def _add_asset_route(app: FastAPI, path: Path) -> None:
    async def get_asset(_: Request) -> Response:
        return FileResponse(path, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[path.suffix])

    url = "/" if path.name == "index.html" else f"/page/{path.name}"
    app.add_route(url, get_asset, include_in_schema=False)


async def _handle_exception(_: Request, error: Any) -> Response:
    if isinstance(error, HTTPException):
        response = create_error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestCanceledError):
        return create_error_response(503, "The request was canceled. Send it again.")
    if isinstance(error, UnsupportedLanguageError):
        return JSONResponse({"error": str(error), "detail": error.detail}, 400)
    return create_error_response(400, str(error))
