"""The interface that every document format implements."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from antiphon.documents.segments import Segment, Translation
from antiphon.text.languages import Languages
from antiphon.text.translation_memory import TranslationMemory

if TYPE_CHECKING:
    from antiphon.documents.formats.markdown.anchors import LinkedAnchors
    from antiphon.documents.formats.registry import FormatSpec


class TargetFile(NamedTuple):
    """An existing target-language file, whose translations the output must keep."""

    name: str
    data: bytes


@dataclass(frozen=True)
class DocumentContext:
    """The settings for extracting and merging one document."""

    name: str  # The display name for messages.
    languages: Languages
    encoding: str = "utf-8"
    fuzzy: bool = False  # Flag machine translations as fuzzy. See `FormatSpec.supports_fuzzy`.
    target_file: TargetFile | None = None  # See `FormatSpec.updates_target`.
    is_in_place: bool = False  # Whether the output replaces the input.
    # What an earlier run recorded about `target_file`. If None, no record is made.
    source_record: bytes | None = None
    linked_anchors: Sequence[str] = ()  # Ids of headings that other files link to.

    @property
    def source_language(self) -> str:
        return self.languages[0]

    @property
    def target_language(self) -> str:
        return self.languages[1]


class DocumentFormat(ABC):
    """The parser and writer for one document: one `extract`, then any number of `merge` calls."""

    def __init__(self, spec: "FormatSpec", context: DocumentContext) -> None:
        self.spec, self.context = spec, context
        self.warnings: list[str] = []  # About the whole document. `extract` appends to it.
        self.accelerator_markers: set[str] = set()  # Of menu labels. `extract` adds them.
        self.source_record: bytes | None = None  # `merge` sets it, if `context` has one.
        self._id_counts: Counter[str] = Counter()

    @abstractmethod
    def extract(self, data: bytes) -> Sequence[Segment]:
        """Parse `data` and return all its segments, including those already translated.

        Raise `AntiphonError` with the position and cause if `data` is malformed.
        """

    @abstractmethod
    def merge(self, translations: Mapping[str, Translation]) -> bytes:
        """Write the document with `translations`, which are keyed by segment id.

        A segment that is absent keeps its existing translation, or stays untranslated.
        """

    def find_in_memory(self, segment: Segment, memory: TranslationMemory) -> str | None:
        """Return a translation from `memory` that is valid for the whole segment, if any.

        Override it if the format has its own matching rules. For None, the pipeline looks up the
        segment's passages and sentences.
        """
        return None

    def select_anchors(self, data: bytes, anchors: "LinkedAnchors") -> list[str]:
        """Return those of `anchors` that are generated from text of `data`, such as a heading."""
        return []

    def create_segment_id(self, key: str) -> str:
        """Return `key`, with `#2`, `#3` and so on appended if it is already in use."""
        self._id_counts[key] += 1
        occurrence = self._id_counts[key]
        return key if occurrence == 1 else self.create_segment_id(f"{key}#{occurrence}")
