"""Segments: the parts of a line that a generator translates separately."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from antiphon.search.generator import Hints
from antiphon.text.spans import SpanKind

Range = tuple[int, int]

_NO_HINTS = Hints()
_SPAN_BOUNDARY = re.compile(r"\0(?=[^\0])|[^\0](?=\0)")
# Where to split a sentence that is too long, in order of preference.
_SPLIT_PATTERNS = (
    re.compile(r"[,;:.!?]\s|[、，；：。！？]"),
    re.compile(r"\s"),
    _SPAN_BOUNDARY,
    re.compile(r"[^\0]"),
)


@dataclass(frozen=True, slots=True)
class Constraint:
    """Text that a segment's translation must contain: a glossary term or a placeholder token."""

    start: int  # offsets in `Segment.text`
    end: int
    alternatives: tuple[str, ...]  # any one satisfies the constraint
    original: str = ""  # the text that replaces a placeholder token; empty for a term
    kind: SpanKind | None = None
    adjacent_text: tuple[str, str] = ("", "")  # letters touching the span, such as `px` in `%dpx`


@dataclass(frozen=True, slots=True)
class TagSpan:
    """Markup hidden from the generator: a tag pair around words, or a point between two words."""

    start: int  # offsets in `Segment.text`
    end: int
    start_tag: str  # for a point, all of its text with the surrounding spaces
    end_tag: str = ""
    children: tuple["TagSpan", ...] = ()
    replaces_space: bool = False  # a point that is the only separator of two words, as `<br>` is


@dataclass(frozen=True, slots=True)
class Segment:
    """The generator's input `text`, and the data that turns its output into a translation."""

    text: str
    source: str
    constraints: tuple[Constraint, ...] = ()
    tags: tuple[TagSpan, ...] = ()
    is_uppercase: bool = False
    uppercase_ranges: tuple[Range, ...] = ()  # words of `text` that are uppercase in `source`
    forbidden_targets: tuple[str, ...] = ()
    label_targets: tuple[str, ...] = ()  # lowercased targets of capitalized glossary entries
    hints: Hints = _NO_HINTS  # only if a generator reads a prompt
    # Whether a space separates this segment's translation from the previous one.
    has_leading_space: bool = field(default=True, compare=False)

    @property
    def is_plain(self) -> bool:
        """Whether the generator's output needs no postprocessing."""
        has_spelling = self.is_uppercase or self.uppercase_ranges or "\\'" in self.source
        return not (self.constraints or self.tags or has_spelling or self.forbidden_targets)


def join_translations(segments: list[Segment], translations: list[str], uses_spaces: bool) -> str:
    """Join the segments' `translations` into one line. `uses_spaces` describes the script."""
    chunks = translations[:1]
    for segment, text in zip(segments[1:], translations[1:], strict=True):
        # Even in Chinese, a space must separate an address or code from the next sentence.
        has_space = segment.has_leading_space and (uses_spaces or chunks[-1][-1:].isascii())
        chunks.append(" " * has_space + text)
    return "".join(chunks)


def bisect_range(
    line: str, start: int, end: int, fits_model: Callable[[int, int], bool]
) -> Iterator[Range]:
    """Halve `line[start:end]` until `fits_model` accepts each part. Never split a run of NUL."""
    part = line[start:end]
    start, end = end - len(part.lstrip()), start + len(part.rstrip())
    if start >= end:
        return
    if fits_model(start, end) or (offset := find_split_offset(line, start, end)) is None:
        yield start, end
    else:
        yield from bisect_range(line, start, offset, fits_model)
        yield from bisect_range(line, offset, end, fits_model)


def find_split_offset(line: str, start: int, end: int) -> int | None:
    """Return the best offset at which to halve `line[start:end]`, outside its runs of NUL."""
    middle, quarter = (start + end) // 2, (end - start) // 4
    windows = [(pattern, start + quarter, end - quarter - 1) for pattern in _SPLIT_PATTERNS]
    for pattern, first, last in [*windows, (_SPAN_BOUNDARY, start, end)]:
        if offsets := [match.end() for match in pattern.finditer(line, first, last)]:
            return min(offsets, key=lambda offset: abs(offset - middle))
    return None
