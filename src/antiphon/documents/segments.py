"""The values that formats and the translation pipeline exchange."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from antiphon.checks.confidence import combine_confidences, penalize_warnings
from antiphon.documents.inline_tags import format_tagged_text
from antiphon.documents.packed_list import Packable
from antiphon.documents.passages import Passage
from antiphon.text.messages.plural_forms import PluralForm
from antiphon.text.warnings import TranslationWarning

if TYPE_CHECKING:
    from antiphon.reranking.candidates import Candidate


class Template(Protocol):
    """The internal structure of a segment that is not a single run of prose.

    A format string, for example, has paragraphs, directives and an accelerator.
    """

    @property
    def passages(self) -> list[Passage]:
        """The passages to translate."""

    def render_target(self, translations: list[Passage]) -> Passage | None:
        """Combine one translation per passage. Return None if the result would be invalid."""


@dataclass(frozen=True, slots=True)
class Segment(Packable):
    """A unit of a document, such as a paragraph, a catalog message or one plural form."""

    id: str  # Unique in the document, and the same in every extraction.
    source: Passage
    target: Passage | None = None  # An existing translation. The segment is then not translated.
    line: int | None = None
    context: str | None = None  # Disambiguates translation memory lookups, like `msgctxt`.
    notes: tuple[str, ...] = ()  # Comments for translators.
    max_length: int | None = None  # Of the translation, in characters.
    template: Template | None = None  # If None, `source` is translated as one passage.
    plural: PluralForm | None = None  # If set, the model sees a sample number for this form.

    @property
    def text(self) -> str:
        """The source, with `<g1>`, `</g1>` and `<x2/>` for its inline tags."""
        return format_tagged_text(self.source)

    @property
    def target_text(self) -> str | None:
        """The existing translation, with tags numbered as in `text`."""
        return None if self.target is None else format_tagged_text(self.target, self.source)


@dataclass(frozen=True, slots=True)
class Translation(Packable):
    """The new translation of a segment."""

    segment: Segment
    target: Passage  # Empty if there is no valid translation.
    warnings: tuple[TranslationWarning, ...] = ()
    from_memory: bool = False  # Whether the whole segment matched in the translation memory.
    # The model outputs for this segment, keyed by model input.
    candidates: Mapping[str, "Candidate"] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The target, with tags numbered as in `segment.text`."""
        return format_tagged_text(self.target, self.segment.source)

    @property
    def confidence(self) -> float | None:
        """That of the least confident sentence, lowered by the segment's own warnings."""
        if not self.target:
            return 0.0
        candidates = self.candidates.values()
        if (confidence := combine_confidences(item.confidence for item in candidates)) is None:
            return None
        counted = {warning for item in candidates for warning in item.warnings}
        return penalize_warnings(confidence, set(self.warnings) - counted)


def estimate_weight(segment: Segment) -> int:
    """Estimate the memory of `segment` or its translation, in the units of `PackedList`."""
    return estimate_passage_weight(segment.source) + (3 if segment.template else 0)


def estimate_passage_weight(passage: Passage) -> int:
    return 3 + sum(len(part) // 50 if isinstance(part, str) else 1 for part in passage)
