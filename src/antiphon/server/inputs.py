"""A text or file of a request, before its language pair is known."""

import re
from dataclasses import dataclass
from itertools import islice

from antiphon.documents.document import Document
from antiphon.documents.formats.base import DocumentContext
from antiphon.documents.formats.registry import FormatSpec, get_format
from antiphon.documents.formats.text_format import encode_text
from antiphon.documents.passages import strip_tags
from antiphon.errors import AntiphonError
from antiphon.text.languages import Languages
from antiphon.text.spans import find_spans, mask_spans
from antiphon.text.translation_memory import TranslationMemory

_UNDETERMINED_LANGUAGE = "und"
_TEXT_DISPLAY_NAME = "The text"
_SAMPLE_SEGMENTS, _SAMPLE_CHARACTERS = 1000, 100_000
# Advice that names a command-line option: an alternative at the end of a sentence, or a sentence.
_OPTION_ADVICE = re.compile(
    r"[,;] or (?:(?!\. |, or )[^;])*? --[a-z].*?(?=\.(?: |$))"
    r"|(?<=\.) [A-Z](?:(?!\. |, or ).)*? --[a-z].*?\.(?= |$)"
)


@dataclass(frozen=True)
class RequestInput:
    data: bytes
    spec: FormatSpec
    name: str
    encoding: str = "utf-8"

    @classmethod
    def from_text(cls, text: str, format: str) -> "RequestInput":
        return cls(encode_text(text, _TEXT_DISPLAY_NAME), get_format(format), _TEXT_DISPLAY_NAME)

    def extract(self, languages: Languages, memory: TranslationMemory | None = None) -> Document:
        context = DocumentContext(self.name, languages, self.encoding)
        try:
            return Document(self.data, self.spec, context, memory)
        except AntiphonError as error:
            raise AntiphonError(remove_option_advice(str(error))) from error

    def extract_sample(self, target_language: str) -> str:
        """Return text for language detection, without tags and URLs, which look like English."""
        # This extraction is not reused, because segments depend on the source language.
        segments = self.extract((_UNDETERMINED_LANGUAGE, target_language)).segments
        texts = (strip_tags(segment.source) for segment in islice(segments, _SAMPLE_SEGMENTS))
        text = "\n".join(texts)[:_SAMPLE_CHARACTERS]
        return mask_spans(text, find_spans(text)).replace("\0", "")


def remove_option_advice(message: str) -> str:
    """Adapt a format's error `message` to HTTP clients, which have no command-line options."""
    return _OPTION_ADVICE.sub("", message.replace("--encoding", "the field encoding"))
