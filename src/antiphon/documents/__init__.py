"""Document translation: extract segments, translate their sentences, merge the results."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from antiphon.documents.document import Document, TranslatedDocument, translate_sentences
    from antiphon.documents.formats.base import DocumentContext, DocumentFormat
    from antiphon.documents.formats.registry import FormatSpec, get_format
    from antiphon.documents.segments import Segment, Translation
    from antiphon.documents.translating import translate_file, translate_text

__all__ = [
    "Document",
    "DocumentContext",
    "DocumentFormat",
    "FormatSpec",
    "Segment",
    "TranslatedDocument",
    "Translation",
    "get_format",
    "translate_file",
    "translate_sentences",
    "translate_text",
]

# Imported on first use, so that the CLI can read the registry without loading the pipeline.
_MODULES = {
    **dict.fromkeys(("Document", "TranslatedDocument", "translate_sentences"), "document"),
    **dict.fromkeys(("DocumentContext", "DocumentFormat"), "formats.base"),
    **dict.fromkeys(("FormatSpec", "get_format"), "formats.registry"),
    **dict.fromkeys(("Segment", "Translation"), "segments"),
    **dict.fromkeys(("translate_file", "translate_text"), "translating"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
