"""Parses request fields from a query string and a JSON, URL-encoded or multipart body."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import ValidationError
from pydantic_core import from_json
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from antiphon.errors import AntiphonError
from antiphon.server.protocol import BaseRequest
from antiphon.server.settings import MAX_TEXTS

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_MAX_FIELDS = MAX_TEXTS + 20
_NOT_UTF8_MESSAGE = "Invalid request: the form is not in UTF-8."


def build_openapi_body(model: type[BaseRequest], *media_types: str) -> dict[str, Any]:
    """Build the OpenAPI `requestBody` of `model`, by default for both JSON and form data.

    FastAPI's own generator supports only one of the two for a route.
    """
    content = {name: {"schema": model.model_json_schema()} for name in media_types or (JSON, FORM)}
    return {"requestBody": {"required": True, "content": content}}


async def read_fields(request: Request) -> dict[str, Any]:
    """Return the fields of the query string and the body, omitting empty values."""
    content_type = request.headers.get("content-type", "")
    media_type = content_type.partition(";")[0].strip().lower()
    fields = _group_fields(_parse_form(request.scope["query_string"]))
    if media_type == JSON or media_type.endswith("+json"):
        fields |= _parse_json(await request.body())
    elif media_type == MULTIPART:
        fields |= _group_fields(_parse_multipart(content_type, await request.body()))
    elif (body := await request.body()).lstrip().startswith(b'{"'):
        raise AntiphonError(f"Invalid request: send JSON with the header Content-Type: {JSON}.")
    else:
        fields |= _group_fields(_parse_form(body))
    return {name: value for name, value in fields.items() if value not in (None, "", b"", [])}


def validate_fields[Body: BaseRequest](model: type[Body], fields: dict[str, Any]) -> Body:
    """Convert `fields` to a `model`, or raise `AntiphonError` for the first invalid field."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        details = error.errors()[0]
        name, reason = details["loc"][0], details["msg"].removeprefix("Value error, ")
        is_missing = details["type"] == "missing"
        # The first message is LibreTranslate's, which has no final period.
        message = f"missing {name} parameter" if is_missing else f"{name}: {reason}."
        raise AntiphonError(f"Invalid request: {message}") from error


def _parse_json(body: bytes) -> dict[str, Any]:
    try:
        fields = from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings=False)
    except ValueError as error:
        raise AntiphonError(f"Invalid request: the body is not JSON in UTF-8 ({error}).") from error
    if not isinstance(fields, dict):
        raise AntiphonError('Invalid request: send a JSON object, such as {"q": "Hello", ...}.')
    return fields


def _parse_form(form: bytes) -> list[tuple[str, str]]:
    # Starlette's parser misdecodes the unescaped UTF-8 of `curl -d`, and replaces invalid bytes.
    try:
        return parse_qsl(form.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except UnicodeDecodeError as error:
        raise AntiphonError(_NOT_UTF8_MESSAGE) from error
    except ValueError as error:
        raise AntiphonError(f"Invalid request: over {MAX_TEXTS:,} fields.") from error


def _parse_multipart(content_type: str, body: bytes) -> list[tuple[str, str | bytes]]:
    # Starlette's parser decodes invalid bytes as Latin-1, and silently drops a truncated part.
    items: list[tuple[str, str | bytes]] = []
    is_complete = False

    def on_field(field: Field) -> None:
        items.append(((field.field_name or b"").decode(), (field.value or b"").decode()))

    def on_file(file: File) -> None:
        if any(name == "filename" for name, _ in items):
            raise AntiphonError("Invalid request: send one file at a time.")
        file.file_object.seek(0)
        items.append(((file.field_name or b"").decode(), file.file_object.read()))
        items.append(("filename", (file.file_name or b"").decode(errors="replace")))

    def on_end() -> None:
        nonlocal is_complete
        is_complete = True

    boundary = parse_options_header(content_type)[1].get(b"boundary")
    limits = {"MAX_FIELDS": _MAX_FIELDS, "MAX_MEMORY_FILE_SIZE": len(body)}
    try:
        FormParser(MULTIPART, on_field, on_file, on_end, boundary, config=limits).write(body)
    except UnicodeDecodeError as error:
        raise AntiphonError(_NOT_UTF8_MESSAGE) from error
    except FormParserError as error:
        raise AntiphonError(f"Invalid request: malformed multipart data ({error}).") from error
    if not is_complete:
        raise AntiphonError("Invalid request: the multipart data lacks its closing boundary.")
    return items


def _group_fields(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """Convert `items` to a dict in which a repeated name maps to the list of its values."""
    groups: dict[str, list[Any]] = {}
    for name, value in items:
        groups.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}
