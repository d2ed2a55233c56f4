"""Build a segment's text: remove markup, and replace word-like spans with placeholder tokens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from antiphon.system.constraints.span_roles import Role, RoleSpan
from antiphon.system.segments import Constraint, Range, Segment, TagSpan
from antiphon.text.glossary import TermMatch
from antiphon.text.spans import (
    LETTER,
    PLACEHOLDER_LETTERS,
    SpanKind,
    decode_entity,
    split_at_ranges,
)
from antiphon.text.term_matching import find_occurrences

# Plural forms and counters need a number. A model would spell out a small one.
_NUMBER_TOKENS = (47, 38, 26, 59, 67, 83, 29, 78)
_NUMERIC_PLACEHOLDER = re.compile(
    r"%[\d$.+#-]*(?:\(\w+\))?[\d.]*[hlz]*[diuf]"
    r"|[$%]?\{+ ?(?:n|num\w*|\w*count|total|\w*:[\d.,]*[df]) ?\}+"
    r"|:(?:count|min|max|size|total|num\w*)|\[(?:count|total|num\w*)\]",
    re.IGNORECASE,
)
_WORD_BEFORE, _WORD_AFTER = re.compile(f"{LETTER}{{1,40}}$"), re.compile(f"{LETTER}+")


def mask_segment(
    source: str,
    normalized: str,
    spans: list[RoleSpan],
    terms: Sequence[TermMatch],
    uppercase_ranges: Sequence[Range],
) -> Segment:
    """Create the segment for `source`. `normalized` is `source` respelled at the same offsets."""
    builder = _SegmentBuilder(source, _TokenAllocator(normalized, spans, terms))
    for span in spans:
        builder.copy_text(normalized, span.start)
        builder.add_span(span)
    builder.copy_text(normalized, len(source))
    offsets = builder.offsets
    constraints = [
        *(
            Constraint(offsets[start], offsets[end - 1] + 1, targets)
            for start, end, targets in terms
        ),
        *builder.constraints,
    ]
    constraints.sort(key=lambda constraint: constraint.start)
    return Segment(
        builder.text,
        source,
        tuple(constraints),
        tuple(builder.tag_levels[0]),
        uppercase_ranges=tuple(
            (offsets[start], offsets[end - 1] + 1) for start, end in uppercase_ranges
        ),
    )


def iterate_placeholder_tokens(text: str, is_numeric: bool) -> Iterator[str]:
    """Yield the number or letter tokens that do not occur in `text`, in order of preference."""
    numbers = map(str, chain(_NUMBER_TOKENS, count(101)))
    letters = chain(PLACEHOLDER_LETTERS, (f"X{index}" for index in count(1)))
    tokens = numbers if is_numeric else letters
    return (token for token in tokens if not find_occurrences(token, text, is_term=False))


class _TokenAllocator:
    """Chooses placeholder tokens that occur in neither the text nor the terms' targets."""

    def __init__(self, text: str, spans: list[RoleSpan], terms: Sequence[TermMatch]) -> None:
        prose = split_at_ranges(text, [(span.start, span.end) for span in spans])[::2]
        self._prose = " ".join(prose + [target for term in terms for target in term.targets])
        self._letters = iterate_placeholder_tokens(self._prose, is_numeric=False)
        self._numbers = iterate_placeholder_tokens(self._prose, is_numeric=True)
        self._used: set[str] = set()

    def allocate_token(self, span: RoleSpan) -> str:
        preferred, is_numeric = "", bool(_NUMERIC_PLACEHOLDER.fullmatch(span.text))
        if span.kind == SpanKind.ENTITY and decode_entity(span.text) == "&":
            preferred = "&"
        elif span.kind == SpanKind.IDENTIFIER and (digits := re.match("[0-9]+", span.text)):
            # The model then reads `1932¹` as a year. It would spell out a single digit.
            preferred, is_numeric = digits[0] if len(digits[0]) > 1 else "", True
        is_available = preferred and not find_occurrences(preferred, self._prose, is_term=False)
        tokens = chain(
            [preferred] if is_available else [], self._numbers if is_numeric else self._letters
        )
        token = next(token for token in tokens if token not in self._used)
        self._used.add(token)
        return token


@dataclass
class _SegmentBuilder:
    source: str
    allocator: _TokenAllocator
    text: str = ""
    offsets: list[int] = field(default_factory=list)  # in `text`, of each character of `source`
    constraints: list[Constraint] = field(default_factory=list)
    # The top-level tags, followed by the children of each open tag.
    tag_levels: list[list[TagSpan]] = field(default_factory=lambda: [[]])
    open_tags: list[tuple[int, RoleSpan]] = field(default_factory=list)

    def copy_text(self, normalized: str, end: int) -> None:
        chunk = normalized[len(self.offsets) : end]
        follows_token = self.constraints and self.constraints[-1].end == len(self.text)
        if follows_token and _WORD_AFTER.match(chunk):
            self.text += " "
        self.offsets += range(len(self.text), len(self.text) + len(chunk))
        self.text += chunk

    def add_span(self, span: RoleSpan) -> None:
        self.offsets += [len(self.text)] * (span.end - span.start)
        if span.role is Role.SPELLING:
            self.text += decode_entity(span.text)
        elif span.role is Role.WORD:
            self._add_placeholder_token(span)
        elif span.role is Role.POINT:
            self._add_point(span.start, span.end)
        elif span.role is Role.START_TAG:
            self.open_tags.append((len(self.text), span))
            self.tag_levels.append([])
        else:
            self._close_tag(span)

    def _add_placeholder_token(self, span: RoleSpan) -> None:
        before = _WORD_BEFORE.search(self.source, max(span.start - 40, 0), span.start)
        after = _WORD_AFTER.match(self.source, span.end)
        adjacent_text = before[0] if before else "", after[0] if after else ""
        self.text += " " if _WORD_AFTER.match(self.text[-1:]) else ""
        token, start = self.allocator.allocate_token(span), len(self.text)
        self.text += token
        self.constraints.append(
            Constraint(start, len(self.text), (token,), span.text, span.kind, adjacent_text)
        )

    def _add_point(self, start: int, end: int) -> None:
        before, after = self.source[max(start - 1, 0) : start], self.source[end : end + 1]
        markup = " " * before.isspace() + self.source[start:end] + " " * after.isspace()
        replaces_space = bool(
            _WORD_AFTER.match(after)
            and not before.isspace()
            and re.match(rf"{LETTER}|[,.;:!?]", self.text[-1:])
            and "<wbr" not in markup
        )
        offset = len(self.text.rstrip())
        self.tag_levels[-1].append(TagSpan(offset, offset, markup, replaces_space=replaces_space))
        self.text += " " * replaces_space

    def _close_tag(self, end_tag: RoleSpan) -> None:
        (start, start_tag), children = self.open_tags.pop(), self.tag_levels.pop()
        content = self.text[start:]
        if content.strip():
            start, end = len(self.text) - len(content.lstrip()), start + len(content.rstrip())
            tag = TagSpan(start, end, start_tag.text, end_tag.text, tuple(children))
            self.tag_levels[-1].append(tag)
        else:
            self._add_point(start_tag.start, end_tag.end)
