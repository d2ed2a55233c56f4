"""Plain text, with hard-wrapped paragraphs or one paragraph per line."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from antiphon.documents.edits import Edit
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.line_wrapping import (
    continues_sentence,
    ends_sentence,
    ends_unspaced,
    get_display_width,
    split_words,
    unwrap_lines,
    wrap_words,
)
from antiphon.documents.passages import InlineTag, Passage, join_strings
from antiphon.text.spans import SpanKind, find_spans, mask_spans

# In columns. A longer line is not hard-wrapped.
_MAX_WIDTH = 120
# In narrower text, a line that reaches the margin is as likely to be a heading or a list item.
_MIN_WIDTH = 50
_MIN_UNSPACED_WIDTH = 20
_MAX_BLOCK_LINES = 5000
_LINE = re.compile(
    r"^(?P<margin>(?:[^\S\n]|>(?!>> ))*+)"
    r"(?P<bullet>(?:[-*+•◦‣·–]|\#{1,6}|\(?(?:\d{1,3}|[a-z])\)|(?:\d{1,3}\.){1,4})[ \t]++|[・●■])?"
    r"(?P<text>.*)",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"。|[a-z]{3}[.!?]\W? +\W?[A-Z]|:$")
_COLUMN_SEPARATOR = re.compile(r" *+\t[ \t]*| {3,}|[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# A prompt, definition, call, assignment, control statement or closing brace.
_CODE = re.compile(
    r">>> |\$ [a-z]|(?:def|class|function) \w++[(:]|[a-z_][\w.]*+\((?!e?s\)).*\)[;:]?$"
    r"|[a-z_][\w.\[\]]*+ [-+*/]?= \S|(?:for|if|while) .*[()=<>].*[:{]$|\};?$"
)
_CONTROLS = re.compile(r"(\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x1f\ufeff\ufffe\uffff])")


class _Line(NamedTuple):
    start: int  # The offset of `text`.
    margin: str
    bullet: str
    text: str

    @property
    def display_width(self) -> int:
        return get_display_width(self.margin + self.bullet + self.text)


class PlainTextFormat(ProseFormat):
    def create_edits(self, text: str) -> Iterator[Edit]:
        return create_text_edits(text)


def create_text_edits(text: str) -> Iterator[Edit]:
    """Yield an edit for each paragraph, list item and column of `text`. Code is skipped."""
    lines = (
        _Line(match.start("text"), match["margin"], match["bullet"] or "", match["text"].rstrip())
        for match in _LINE.finditer(text)
    )
    for block in _group_blocks(lines):
        if _is_code(block):
            continue
        if len(block) == 1:  # The fast path for most server requests.
            yield from _create_line_edits(block[0])
            continue
        # A URL can extend past the margin.
        widths = (line.display_width for line in block if "://" not in line.text)
        block_width = max(widths, default=_MAX_WIDTH)
        for paragraph in _group_paragraphs(block, block_width):
            if len(paragraph) == 1:
                yield from _create_line_edits(paragraph[0])
            else:
                yield _create_paragraph_edit(paragraph, block_width)


def _group_blocks(lines: Iterable[_Line]) -> Iterator[list[_Line]]:
    """Yield the runs of non-empty lines. An overlong run is split, to bound its memory."""
    block: list[_Line] = []
    for line in lines:
        if line.text:
            block.append(line)
        is_full = len(block) >= _MAX_BLOCK_LINES and (
            ends_sentence(line.text) or len(block) >= 2 * _MAX_BLOCK_LINES
        )
        if block and (is_full or not line.text):
            yield block
            block = []
    if block:
        yield block


def _is_code(block: list[_Line]) -> bool:
    if block[0].text.startswith(">>> "):
        return True
    code_line_count = sum(bool(_CODE.match(line.text[:_MAX_WIDTH])) for line in block)
    has_sentence = any(line.text.endswith((".", "。")) for line in block)
    return 3 * code_line_count >= len(block) and not has_sentence


def _group_paragraphs(block: list[_Line], block_width: int) -> list[list[_Line]]:
    paragraphs = [block[:1]]
    for line, is_continuation in zip(block[1:], _find_wraps(block, block_width), strict=True):
        if not is_continuation:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _find_wraps(block: list[_Line], block_width: int) -> list[bool]:
    """Return, for each line of `block` except the last, whether it wraps onto the next."""
    pairs = [(pair, _can_join(*pair)) for pair in pairwise(block)]
    is_prose = any(ends_sentence(line.text) or _SENTENCE_END.search(line.text) for line in block)
    continued = [
        can_join and continues_sentence(line.text, next_line.text)
        for (line, next_line), can_join in pairs
    ]
    full = [can_join and _is_full(*pair, block_width) for pair, can_join in pairs]
    is_unspaced = any(ends_unspaced(line.text) for line in block)
    is_wide = block_width >= (_MIN_UNSPACED_WIDTH if is_unspaced else _MIN_WIDTH)
    # The block is hard-wrapped only if enough of its lines end in mid-sentence.
    wrap_count = sum(
        (is_continued and (is_prose or (is_full and is_wide)))
        or (is_full and is_wide and is_prose and not ends_sentence(line.text))
        for line, is_continued, is_full in zip(block, continued, full, strict=False)
    )
    long_count = sum(line.display_width > _MAX_WIDTH and "://" not in line.text for line in block)
    if wrap_count < len(pairs) / (4 if any(continued) else 2) or long_count >= wrap_count:
        return [False] * len(pairs)
    return [is_continued or is_full for is_continued, is_full in zip(continued, full, strict=True)]


def _can_join(line: _Line, next_line: _Line) -> bool:
    return (
        line.display_width <= _MAX_WIDTH
        and not next_line.bullet
        and not line.bullet.startswith("#")
        and line.margin.count(">") == next_line.margin.count(">")
        and _has_literal_text(line.text)
        and _has_literal_text(next_line.text)
        and not _COLUMN_SEPARATOR.search(line.text)
        and not _COLUMN_SEPARATOR.search(next_line.text)
    )


def _has_literal_text(text: str) -> bool:
    """Return False for a horizontal rule or a line of placeholders, such as `%s`."""
    placeholders = [span for span in find_spans(text) if span.kind == SpanKind.PLACEHOLDER]
    return any(map(str.isalnum, mask_spans(text, placeholders)))


def _is_full(line: _Line, next_line: _Line, block_width: int) -> bool:
    """Check whether the next word did not fit on `line`, allowing for a ragged margin."""
    word = split_words([next_line.text])[0]
    return line.display_width + get_display_width(word) >= 0.85 * min(block_width, _MAX_WIDTH)


def _create_line_edits(line: _Line) -> Iterator[Edit]:
    separators = [edge for match in _COLUMN_SEPARATOR.finditer(line.text) for edge in match.span()]
    edges = [0, *separators, len(line.text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        passage = _parse_passage(line.text[start:end])
        yield Edit.from_passage(line.start + start, line.start + end, passage)


def _create_paragraph_edit(lines: list[_Line], block_width: int) -> Edit:
    first, last, margin = lines[0], lines[-1], lines[1].margin
    passage = _parse_passage(unwrap_lines("\n".join(line.text for line in lines)))
    max_width = min(max(block_width, _MIN_UNSPACED_WIDTH), _MAX_WIDTH) - get_display_width(margin)
    indent = get_display_width(first.margin + first.bullet) - get_display_width(margin)
    render = partial(_render_paragraph, margin, max_width, max(indent, 0))
    return Edit(first.start, last.start + len(last.text), [passage], render)


def _parse_passage(text: str) -> Passage:
    parts = enumerate(_CONTROLS.split(text))
    return join_strings(InlineTag(part, "hidden") if index % 2 else part for index, part in parts)


def _render_paragraph(margin: str, max_width: int, indent: int, targets: list[Passage]) -> str:
    first, *rest = split_words(targets[0])
    lines = wrap_words([" " * indent + first, *rest], max_width)
    return f"\n{margin}".join(lines)[indent:]
