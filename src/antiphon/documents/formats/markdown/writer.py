"""Serializing a passage as Markdown that parses back to the same passage.

Whether `*` or `1.` is markup depends on its context. Instead of duplicating the parser's rules,
the writer tries serializations with more and more escaping until one round-trips.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from antiphon.documents.formats.markdown.jsx import JsxSyntaxError
from antiphon.documents.formats.markdown.parser import (
    EMPHASIS_TAGS,
    Block,
    parse_blocks,
    parse_events,
)
from antiphon.documents.line_wrapping import split_words, unwrap_lines, wrap_words
from antiphon.documents.passages import (
    InlineTag,
    Passage,
    get_kind,
    join_strings,
    serialize_passage,
)
from antiphon.text.spans import SpanKind, find_spans, split_at_ranges

_SPECIAL = re.compile(r"[\\`*\[\]<~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|!$")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_BLOCK_MARKER = re.compile(r"\A(\d*+)((?<=\d)[.)](?= |\Z)|(?<!\d)[-+#>=:])")
_BRACKETED = re.compile(r"\[([^\[\]]++)\]")
# Escape levels: nothing, special characters outside URLs and placeholders, or all punctuation.
_ESCAPE_NONE, _ESCAPE_SPECIAL, _ESCAPE_ALL = range(3)


def find_link_labels(text: str) -> set[str]:
    """Return the labels that `text` might define, which turn `[label]` into a link."""
    return {_normalize_label(match[1]) for match in re.finditer(r"\[([^\[\]]++)\]:", text)}


def _normalize_label(label: str) -> str:
    return " ".join(label.casefold().split())


@dataclass(frozen=True)
class MarkdownWriter:
    link_labels: set[str]
    language: str
    is_mdx: bool = False

    def render_block(self, block: Block, max_width: int, targets: list[Passage]) -> str:
        """Serialize `targets[0]`, wrapped to `max_width` columns if `block` was hard-wrapped."""
        for expected, escaped in _list_serializations(block, _normalize_spaces(targets[0])):
            if self.is_mdx:
                escaped = [_escape_jsx(part) if isinstance(part, str) else part for part in escaped]
            lines = [serialize_passage(escaped)]
            if block.margin is not None:
                # Some renderers show every line break as a space, so break only at spaces.
                words = split_words(escaped, at_spaces_only=True)
                lines = wrap_words(words, max_width - len(block.margin), _can_start_line)
            if self._parses_as(block, "\n".join(lines), expected):
                break
        # A final backslash would escape the `|` that ends a cell.
        padding = " " if block.kind == "TableCell" and lines[-1].endswith("\\") else ""
        return f"\n{block.margin}".join(lines) + padding

    def _parses_as(self, block: Block, text: str, expected: Passage) -> bool:
        text = re.sub(r"\n[ \t>]*", "\n", text)
        labels = {
            label
            for label in _BRACKETED.findall(text)
            if _normalize_label(label) in self.link_labels
        }
        prefix = {"Heading": "# ", "TableCell": "- x "}.get(block.kind, "- ")
        document = prefix + text + "".join(f"\n\n[{label}]: x" for label in labels)
        try:
            events = list(parse_events(document, self.is_mdx))
        except JsxSyntaxError:
            return False
        actual = next(parse_blocks(document, events, self.language), None)
        if actual is None or (actual.start, actual.end) != (2, len(prefix + text)):
            return False
        expected = join_strings([prefix[2:], *expected])
        return _get_comparison_key(actual.passage) == _get_comparison_key(expected)


def _list_serializations(block: Block, passage: Passage) -> Iterator[tuple[Passage, Passage]]:
    """Yield (expected parse, escaped parts) pairs, with the least escaping first."""
    with_html = [_convert_emphasis_to_html(part) for part in passage]
    variants = [with_html] if _has_nonportable_strikethrough(passage) else [passage, with_html]
    for parts, level in [
        *product(variants, (_ESCAPE_NONE, _ESCAPE_SPECIAL)),
        *product(variants, (_ESCAPE_ALL,)),
    ]:
        escaped = [
            _escape_text(part, level, block.kind) if isinstance(part, str) else part
            for part in parts
        ]
        for index, part in enumerate(escaped):
            starts_line = index == 0 or get_kind(escaped[index - 1]) == "break"
            if starts_line and level != _ESCAPE_NONE:
                escaped[index] = _escape_line_start(part)
        yield parts, escaped


def _get_comparison_key(passage: Passage) -> list[str]:
    keys = (
        " ".join(part.split()) if isinstance(part, str) else f"\0{part.name}" for part in passage
    )
    return list(filter(None, keys))


def _normalize_spaces(passage: Passage) -> Passage:
    """Unwrap `passage` and move spaces outside emphasis delimiters, as Markdown requires."""
    parts: Passage = []
    for part in passage:
        if isinstance(part, str):
            part = unwrap_lines(part)
            index = len(parts)
            while part.startswith(" ") and index and _is_emphasis(parts[index - 1], "open"):
                index -= 1
            if index < len(parts):
                parts.insert(index, " ")
                part = part[1:]
            parts += filter(None, [part.removesuffix(" "), " " * part.endswith(" ")])
        elif _is_emphasis(part, "close") and parts and parts[-1] == " ":
            parts.insert(-1, part)
        elif parts and _requires_separator(parts[-1], part):
            parts += [" ", part]
        else:
            parts.append(part)
    return [unwrap_lines(part) if isinstance(part, str) else part for part in join_strings(parts)]


def _requires_separator(part: str | InlineTag, next_tag: InlineTag) -> bool:
    """Check whether two adjacent code or math spans would be parsed as one."""
    return isinstance(part, InlineTag) and part.raw[-1] + next_tag.raw[0] in ("``", "$$")


def _is_emphasis(part: str | InlineTag, kind: str) -> bool:
    return isinstance(part, InlineTag) and part.kind == kind and part.name in EMPHASIS_TAGS


def _has_nonportable_strikethrough(passage: Passage) -> bool:
    """Check for `~~` between an outer letter and inner punctuation, which GitHub rejects."""
    for before, tag, after in zip(passage, passage[1:], passage[2:], strict=False):
        if isinstance(tag, InlineTag) and tag.name == "Strikethrough":
            neighbors = serialize_passage([before])[-1], serialize_passage([after])[0]
            outside, inside = neighbors if tag.kind == "open" else neighbors[::-1]
            if outside.isalnum() and not inside.isalnum():
                return True
    return False


def _convert_emphasis_to_html(part: str | InlineTag) -> str | InlineTag:
    """Use HTML tags, which unlike `**` also work between a letter and a bracket."""
    if isinstance(part, str) or part.name not in EMPHASIS_TAGS:
        return part
    name = EMPHASIS_TAGS[part.name]
    return replace(part, raw=f"</{name}>" if part.kind == "close" else f"<{name}>", name=name)


def _escape_text(text: str, level: int, block_kind: str) -> str:
    if level == _ESCAPE_ALL:
        return _PUNCTUATION.sub(r"\\\g<0>", text)
    if level == _ESCAPE_SPECIAL:
        literal_kinds = (SpanKind.ADDRESS, SpanKind.PLACEHOLDER)
        spans = [span for span in find_spans(text) if span.kind in literal_kinds]
        text = "".join(
            part if index % 2 else _SPECIAL.sub(r"\\\g<0>", part)
            for index, part in enumerate(split_at_ranges(text, spans))
        )
    return text.replace("|", r"\|") if block_kind in ("TableCell", "SetextHeading") else text


def _escape_jsx(text: str) -> str:
    return re.sub(r"(\\.)|[{}<]", lambda match: match[1] or f"\\{match[0]}", text)


def _escape_line_start(part: str | InlineTag) -> str | InlineTag:
    if isinstance(part, str):
        return _BLOCK_MARKER.sub(r"\1\\\2", part)
    # A comment at the start of a line would open an HTML block.
    return replace(part, raw=f"&#32;{part.raw}") if part.raw[:2] in ("<!", "<?") else part


def _can_start_line(word: str) -> bool:
    """Reject a symbol or number that could start a list, heading or other block."""
    if word.rstrip() in ("import", "export"):
        return False
    return bool(re.match(r"[*_\[(\"']{0,2}[^\W\d_]|`[^`]|\d++(?![.)] )", word + " "))
