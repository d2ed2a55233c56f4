"""HTTP routes: the LibreTranslate API and /explain."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from antiphon.documents.formats.registry import list_suffixes
from antiphon.errors import AntiphonError
from antiphon.server import protocol
from antiphon.server.admission import DocumentBudget
from antiphon.server.auth import check_api_key
from antiphon.server.dispatcher import BatchDispatcher
from antiphon.server.downloads import DownloadStore
from antiphon.server.language_pairs import LanguagePairRegistry, get_language_name
from antiphon.server.request_handler import RequestHandler
from antiphon.server.request_parsing import (
    MULTIPART,
    build_openapi_body,
    read_fields,
    validate_fields,
)
from antiphon.server.settings import ServerSettings
from antiphon.server.suggestions import SuggestionStore

_ERROR_RESPONSES: dict[int | str, Any] = {
    status_code: {"model": protocol.ErrorResponse} for status_code in ("4XX", 500, 503, 507)
}
_SHORT_TEXT_CHARACTERS = 500
_DOWNLOAD_MEDIA_TYPE = "application/octet-stream"


def create_router(
    registry: LanguagePairRegistry,
    dispatcher: BatchDispatcher,
    executor: Executor,
    settings: ServerSettings,
    suggestions: SuggestionStore | None,
) -> APIRouter:
    """Create the API routes. Blocking request handlers run on `executor`."""
    router = APIRouter(responses=_ERROR_RESPONSES)
    downloads, budget = DownloadStore(), DocumentBudget(settings.upload_bytes)
    file_handlers: dict[str, RequestHandler] = {}  # By `progress_id`.

    def register_post(
        path: str, model: type[protocol.BaseRequest], *media_types: str
    ) -> Callable[..., Any]:
        # The route's name determines its OpenAPI operation ID, which generated clients use.
        return router.post(
            path,
            name=path.removeprefix("/"),
            openapi_extra=build_openapi_body(model, *media_types),
            response_model_exclude_none=True,
        )

    async def parse_request[Body: protocol.BaseRequest](
        request: Request, model: type[Body]
    ) -> Body:
        fields = await read_fields(request)
        check_api_key(settings, fields.get("api_key"), request.headers)
        return validate_fields(model, fields)

    def check_length(texts: list[str], field_name: str = "q") -> None:
        if (character_count := sum(map(len, texts))) > settings.char_limit:
            raise AntiphonError(
                f"Invalid request: {field_name} has {character_count:,} characters, over the "
                f"limit of {settings.char_limit:,}. Split the text, or send it as a file."
            )

    async def run_in_thread[Result](function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(executor, function, *arguments)

    @contextmanager
    def open_handler(request: Request) -> Iterator[RequestHandler]:
        handler = RequestHandler(registry, dispatcher, budget, request.state.cancel_event)
        try:
            yield handler
        finally:
            budget.release_bytes(handler)

    @register_post("/translate", protocol.TranslateRequest)
    async def translate_texts(request: Request) -> protocol.TranslateResponse:
        """Translate a text or a list of texts."""
        body = await parse_request(request, protocol.TranslateRequest)
        check_length(body.texts)
        is_short = isinstance(body.q, str) and len(body.q) <= _SHORT_TEXT_CHARACTERS
        with open_handler(request) as handler:
            if is_short and not body.alternatives and not body.glossary:
                return await handler.translate_short_text(body)
            return await run_in_thread(handler.translate_texts, body)

    @register_post("/explain", protocol.ExplainRequest)
    async def explain_translation(request: Request) -> protocol.ExplainResponse:
        """Translate a text, and return each sentence's candidates with their features."""
        body = await parse_request(request, protocol.ExplainRequest)
        check_length([body.q])
        with open_handler(request) as handler:
            return await run_in_thread(handler.explain_translation, body)

    @register_post("/detect", protocol.DetectRequest)
    async def detect_language(request: Request) -> list[protocol.Detection]:
        """Detect which of the served languages a text is in."""
        body = await parse_request(request, protocol.DetectRequest)
        check_length(body.texts)
        return [await run_in_thread(registry.detect_language, "\n".join(body.texts))]

    @register_post("/translate_file", protocol.TranslateFileRequest, MULTIPART)
    async def translate_file(request: Request) -> protocol.TranslateFileResponse:
        """Translate a file, and return the URL of the result."""
        body = await parse_request(request, protocol.TranslateFileRequest)
        with open_handler(request) as handler:
            if body.progress_id:
                file_handlers[body.progress_id] = handler
            try:
                download = await run_in_thread(handler.translate_file, body, settings.upload_bytes)
            finally:
                file_handlers.pop(body.progress_id, None)
        url = request.url_for("download_file", name=downloads.add(download))
        return protocol.TranslateFileResponse(
            translated_file_url=str(url),
            detected_language=next(iter(handler.detections), None),
            target_language=handler.chosen_target,
            warnings=handler.warnings or None,
        )

    @router.get("/progress/{progress_id}", name="progress")
    async def get_progress(progress_id: str) -> protocol.Progress:
        """Count the sentences of the file that was sent with this `progress_id`."""
        handler = file_handlers.get(progress_id)
        return handler.progress if handler else protocol.Progress()

    @router.get(
        "/download_file/{name}",
        response_class=Response,
        responses={200: {"content": {_DOWNLOAD_MEDIA_TYPE: {}}}},
    )
    async def download_file(name: str) -> Response:
        """Download a translated file. Its name is random, so no API key is required."""
        if (download := downloads.get(name)) is None:
            raise HTTPException(404, "The file does not exist or has expired. Upload it again.")
        # Always an attachment: rendered inline, an HTML file's scripts would run in this origin.
        filename = quote(download.filename, safe="")
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{filename}",
            "Content-Security-Policy": "sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return Response(download.content, headers=headers, media_type=_DOWNLOAD_MEDIA_TYPE)

    @register_post("/suggest", protocol.SuggestRequest)
    async def store_suggestion(request: Request) -> protocol.SuggestResponse:
        """Store a corrected translation, which all later requests receive."""
        if suggestions is None:
            raise HTTPException(403, "Suggestions are disabled on this server.")
        body = await parse_request(request, protocol.SuggestRequest)
        check_length([body.q])
        check_length([body.s], "s")
        with open_handler(request) as handler:
            pair = await run_in_thread(handler.find_suggestion_pair, body)
        await run_in_thread(suggestions.add_correction, pair, body.q, body.s)
        return protocol.SuggestResponse(success=True)

    @router.get("/languages", name="languages")
    async def list_languages() -> list[protocol.Language]:
        return registry.languages

    @router.get("/health", name="health")
    async def get_health() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/frontend/settings", name="frontend_settings")
    async def get_frontend_settings() -> protocol.FrontendSettings:
        source, target = registry.pairs[0].source, registry.pairs[0].target
        return protocol.FrontendSettings(
            char_limit=settings.char_limit,
            upload_limit=settings.upload_bytes,
            api_keys=settings.api_key is not None,
            key_required=settings.api_key is not None,
            suggestions=suggestions is not None,
            supported_files_format=list_suffixes(),
            language={
                "source": protocol.LanguageName(code=source, name=get_language_name(source)),
                "target": protocol.LanguageName(code=target, name=get_language_name(target)),
            },
        )

    return router
