"""Base classes for text-based formats: encodings, byte order marks and line endings."""

import codecs
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

from antiphon.documents.edits import Edit, apply_edits
from antiphon.documents.formats.base import DocumentFormat
from antiphon.documents.packed_list import pack_items
from antiphon.documents.segments import Segment, Translation, estimate_weight
from antiphon.errors import AntiphonError
from antiphon.files.declared_encoding import find_declared_encoding
from antiphon.files.reading import decode_chunks
from antiphon.text.source_text import SourceText

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_MAX_STORED_EDIT_CHARACTERS = 100_000  # The edits of a longer text are not stored.


def encode_text(text: str, name: str) -> bytes:
    """Encode a document that was passed as a string. `name` is its display name."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        message = f"{text[error.start]!r} is an unpaired surrogate; remove it."
        raise SourceText(name, text).create_error(error.start, message) from error


class TextFormat(DocumentFormat):
    """A format that parses and writes text with LF line endings.

    The output is UTF-8, with the line endings and byte order mark of the input.
    """

    source: SourceText
    has_picklable_segments = False  # If true, a large document's segments are packed.

    @abstractmethod
    def extract_segments(self, text: str) -> Iterable[Segment]:
        """Implement `extract` for `text`, which is also available as `self.source.text`."""

    @abstractmethod
    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        """Implement `merge`."""

    def extract(self, data: bytes) -> Sequence[Segment]:
        self.source = self.read_source(data, self.context.name)
        segments = self.extract_segments(self.source.text)
        if not isinstance(segments, Sequence):
            is_packed = self.has_picklable_segments
            segments = pack_items(segments, estimate_weight) if is_packed else list(segments)
        self._id_counts.clear()
        return segments

    def read_source(self, data: bytes, name: str) -> SourceText:
        """Decode the file `name`, and record its line endings and byte order mark for `merge`."""
        text = self.decode_text(data, name)
        # Some players and editors assume a legacy encoding if the byte order mark is missing.
        self._bom = "\ufeff" if self.spec.allows_bom and data.startswith(_BOMS) else ""
        # With mixed line endings, CR stays in the text as trailing whitespace.
        newlines = {match[0] for match in re.finditer(r"\r\n?|\n", text)}
        self._newline = newlines.pop() if len(newlines) == 1 else "\n"
        return SourceText(name, text.replace(self._newline, "\n"))

    def merge(self, translations: Mapping[str, Translation]) -> bytes:
        return (self._bom + self.merge_text(translations).replace("\n", self._newline)).encode()

    def decode_text(self, data: bytes, name: str) -> str:
        """Decode the file `name`, without its byte order mark."""
        encoding = self.context.encoding
        try:
            text = "".join(decode_chunks(iter([data]), name, encoding))
        except AntiphonError:
            # UTF-8 has priority, because editors convert files without updating the declaration.
            uses_declaration = self.spec.declares_encoding and encoding == "utf-8"
            if not uses_declaration or not (declared := find_declared_encoding(data)):
                raise
            text = "".join(decode_chunks(iter([data]), name, declared))
        if (offset := text.find("\0")) >= 0:
            message = "the text has a NUL character. Save it as UTF-8, or specify --encoding."
            raise SourceText(name, text).create_error(offset, message)
        return text


class ProseFormat(TextFormat):
    """A format that is described by a list of edits. Each passage of an edit is a segment.

    Segment ids default to line numbers.
    """

    @abstractmethod
    def create_edits(self, text: str) -> Iterable[Edit]:
        """Return the non-overlapping edits that turn `text` into its translation.

        The edits of a large document are not stored, so each merge calls this method again.
        """

    def extract_segments(self, text: str) -> Sequence[Segment]:
        is_short = len(text) <= _MAX_STORED_EDIT_CHARACTERS
        self._edits = list(self.create_edits(text)) if is_short else None
        self._segments = pack_items(self._generate_segments(), estimate_weight)
        return self._segments

    def _get_edits(self) -> Iterable[Edit]:
        return self.create_edits(self.source.text) if self._edits is None else self._edits

    def _generate_segments(self) -> Iterator[Segment]:
        for edit in self._get_edits():
            line = self.source.get_line_number(edit.start)
            keys = edit.segment_ids or [str(line)] * len(edit.passages)
            for key, passage in zip(keys, edit.passages, strict=True):
                yield Segment(
                    self.create_segment_id(key), passage, line=line, max_length=edit.max_length
                )

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        targets = (
            item.target if (item := translations.get(segment.id)) else segment.source
            for segment in self._segments
        )
        output = apply_edits(self.source.text, self._get_edits(), targets)
        self.warnings = list(dict.fromkeys(self.warnings))
        return output
