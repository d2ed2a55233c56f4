"""Request and response models of the LibreTranslate API and of /explain."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import from_json

from antiphon.server.settings import (
    MAX_ALTERNATIVES,
    MAX_GLOSSARY_TERMS,
    MAX_TERM_CHARACTERS,
    MAX_TEXTS,
)

LanguageCode = Annotated[str, Field(min_length=1, max_length=35)]
TextFormat = Literal["text", "html", "markdown"]


class BaseRequest(BaseModel):
    api_key: str | None = Field(None, description="Or send the header Authorization: Bearer KEY.")


class DetectRequest(BaseRequest):
    q: str | list[str]

    @field_validator("q", mode="before")
    @classmethod
    def _validate_texts(cls, q: object) -> object:
        texts = q if isinstance(q, list) else [q]
        if len(texts) > MAX_TEXTS:
            raise ValueError(f"{len(texts):,} texts exceed the limit of {MAX_TEXTS:,}")
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("expected a string or a list of strings")
        return q

    @property
    def texts(self) -> list[str]:
        return self.q if isinstance(self.q, list) else [self.q]


class LanguagePairRequest(BaseRequest):
    source: LanguageCode = Field(description="A code from /languages, or auto.")
    target: LanguageCode


class SuggestRequest(LanguagePairRequest):
    q: str
    s: str = Field(description="The corrected translation of q.")


class GlossaryRequest(LanguagePairRequest):
    glossary: dict[str, str] = Field(
        {}, description="The translation of each term. In a form, send the object as JSON text."
    )

    @field_validator("glossary", mode="before")
    @classmethod
    def _parse_glossary(cls, glossary: object) -> object:
        if isinstance(glossary, str):
            with suppress(ValueError):
                glossary = from_json(glossary)
        if isinstance(glossary, dict) and len(glossary) <= MAX_GLOSSARY_TERMS:
            terms = [*glossary, *glossary.values()]
            lengths = (len(term.strip()) if isinstance(term, str) else 0 for term in terms)
            if all(0 < length <= MAX_TERM_CHARACTERS for length in lengths):
                return glossary
        raise ValueError(
            f'expected an object such as {{"term": "translation"}}, with at most '
            f"{MAX_GLOSSARY_TERMS} entries of 1 to {MAX_TERM_CHARACTERS} characters"
        )


class AutoTargetRequest(GlossaryRequest):
    target: LanguageCode = Field(description="A code from /languages, or auto.")
    preferred_target: str = Field(
        "", max_length=35, description="With target auto: used if the source language offers it."
    )


class TranslateRequest(GlossaryRequest, DetectRequest):
    format: TextFormat = "text"
    alternatives: int = Field(0, le=MAX_ALTERNATIVES)


class KnownTranslations(BaseModel):
    """Sentences that the client already has. They are used if the language pair is the same."""

    source: LanguageCode
    target: LanguageCode
    translations: dict[str, str] = Field(max_length=20_000)


class ExplainRequest(AutoTargetRequest):
    q: str
    format: TextFormat = "text"
    known: KnownTranslations | None = None


class TranslateFileRequest(AutoTargetRequest):
    file: bytes = Field(json_schema_extra={"format": "binary"})
    filename: SkipJsonSchema[str] = ""  # Taken from the `file` part, not from a form field.
    encoding: str = Field("utf-8", max_length=40, description="The encoding of a file with no BOM.")
    progress_id: str = Field("", max_length=64, description="A random name for GET /progress.")


class BaseResponse(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class ErrorResponse(BaseResponse):
    error: str
    detail: str | None = None


class LanguageName(BaseResponse):
    code: str
    name: str


class Language(LanguageName):
    targets: list[str]


class Detection(BaseResponse):
    confidence: float = Field(ge=0, le=100)
    language: str


class ResponseWithWarnings(BaseResponse):
    warnings: list[str] | None = Field(
        None, serialization_alias="notices", description="Warnings for a human reviewer."
    )


class WarningDetail(BaseResponse):
    code: str = Field(description="The check that failed, such as number or untranslated.")
    message: str


class TranslateResponse(ResponseWithWarnings):
    """If `q` is a list, each field except `notices` is a list with one entry per text."""

    translated_text: str | list[str]
    detected_language: Detection | list[Detection] | None = None
    alternatives: list[str] | list[list[str]] | None = None
    confidence: float | list[float] | None = Field(
        None, description="From 0 to 1: that of the text's least confident sentence."
    )
    translation_warnings: list[WarningDetail] | list[list[WarningDetail]] | None = Field(
        None, serialization_alias="warnings", description="Absent if no text has a warning."
    )


class TranslateFileResponse(ResponseWithWarnings):
    translated_file_url: str
    detected_language: Detection | None = None
    target_language: str | None = Field(None, description="Present if target was auto.")


class Progress(BaseResponse):
    translated_sentences: int = 0
    total_sentences: int = 0


class SuggestResponse(BaseResponse):
    success: bool


class FrontendSettings(BaseResponse):
    char_limit: int
    upload_limit: int = Field(description="In bytes.")
    frontend_timeout: int = 350
    api_keys: bool
    key_required: bool
    suggestions: bool = False
    files_translation: bool = True
    supported_files_format: list[str]
    language: dict[Literal["source", "target"], LanguageName]


class ScoredCandidate(BaseResponse):
    text: str
    score: float
    features: dict[str, float]
    confidence: float | None = Field(None, description="From 0 to 1.")
    warnings: list[WarningDetail] = Field([], exclude_if=lambda warnings: not warnings)


class SentenceCandidates(BaseResponse):
    source: str
    candidates: list[ScoredCandidate] = Field(description="Best first. The first is the output.")
    positions: list[tuple[int, int]] = Field(
        description="The start and end of each occurrence in translatedText, in code points."
    )


class ExplainResponse(ResponseWithWarnings):
    translated_text: str
    detected_language: Detection | None = None
    target_language: str | None = Field(None, description="Present if target was auto.")
    document_warnings: list[str] | None = Field(
        None, description="The `notices` that concern no single sentence."
    )
    weights: dict[str, float] | None = Field(None, description="Absent without a reranker.")
    sentences: list[SentenceCandidates]


def create_error_response(status_code: int, message: str) -> JSONResponse:
    """Create the JSON response for an error. Status 503 also gets a `Retry-After` header."""
    headers = {"Retry-After": "1"} if status_code == 503 else None
    return JSONResponse({"error": message}, status_code, headers)
