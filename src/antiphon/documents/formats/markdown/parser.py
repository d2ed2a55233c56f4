"""Extracting the inline content of Markdown blocks from pyromark's events."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from antiphon.documents.formats.html.handler import convert_token
from antiphon.documents.formats.html.tokenizer import tokenize_html
from antiphon.documents.formats.markdown.directives import DIRECTIVE, mask_directives
from antiphon.documents.formats.markdown.jsx import INLINE_MASK, convert_jsx, mask_jsx
from antiphon.documents.packed_list import Packable
from antiphon.documents.passages import InlineTag, Passage, balance_tags
from antiphon.text.source_text import compute_character_offsets

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_WIKILINKS
)
EMPHASIS_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_WORD_ELEMENTS = ("Code", "InlineMath", "DisplayMath", "Image", "Link")
_INLINE_ELEMENTS = {
    *("Text", "SoftBreak", "HardBreak", "InlineHtml", "FootnoteReference", "Jsx"),
    *_WORD_ELEMENTS,
    *EMPHASIS_TAGS,
}
_OPAQUE_ELEMENTS = ("CodeBlock", "MetadataBlock", "Image")
_TEXT_LINK_TYPES = ("Inline", "Reference", "Collapsed", "Shortcut")
_MAX_INDENTED_DEPTH = 20
_MARGIN = re.compile(r"[ \t>]*")


class Event(NamedTuple):
    edge: str  # "Start", "End", or "" for a leaf.
    name: str
    value: Any
    start: int
    end: int


@dataclass(slots=True)
class Block(Packable):
    """The inline content of a paragraph, heading, list item or table cell."""

    kind: str
    start: int
    end: int
    passage: Passage = field(default_factory=list)
    margin: str | None = None  # The prefix of continuation lines, if the block is hard-wrapped.


def parse_events(text: str, is_mdx: bool = False) -> Iterator[Event]:
    """Yield the parser's events. An element with no translatable content becomes one leaf.

    In MDX, inline JSX is a `Jsx` leaf, and JSX on its own lines a `FlowJsx` leaf at the end.
    """
    if not is_mdx:
        yield from _parse_commonmark(mask_directives(text))
        return
    masked, flow_ranges = mask_jsx(text)
    for event in _parse_without_indented_code(mask_directives(masked), _MAX_INDENTED_DEPTH):
        if event.name != "Text" or len(event.value) != event.end - event.start:
            yield event
            continue
        start = event.start
        for index, part in enumerate(INLINE_MASK.split(event.value)):
            if part:
                yield Event("", "Jsx" if index % 2 else "Text", part, start, start + len(part))
            start += len(part)
    yield from (Event("", "FlowJsx", None, start, end) for start, end in flow_ranges)


def _parse_without_indented_code(text: str, max_depth: int) -> Iterator[Event]:
    """Parse the content of each indented code block as Markdown, since MDX has no such blocks."""
    for event in _parse_commonmark(text):
        if event.name != "CodeBlock" or event.value != "Indented" or not max_depth:
            yield event
            continue
        line_start = text.rfind("\n", 0, event.start) + 1
        content = text[event.start : event.end]
        indent_length = event.start - line_start + len(content) - len(content.lstrip(" \t"))
        rows = re.compile(rf"(?:(?<=\n)[ \t>]{{0,{indent_length}}}+|[ \t]*+)(.*+\n?)").finditer(
            content
        )
        offsets = [event.start + index for row in rows for index in range(*row.span(1))]
        dedented = "".join(text[offset] for offset in offsets)
        offsets.append(event.end)
        for inner in _parse_without_indented_code(dedented, max_depth - 1):
            start = offsets[inner.start]
            yield inner._replace(start=start, end=max(offsets[inner.end - 1] + 1, start))


def _parse_commonmark(text: str) -> Iterator[Event]:
    offsets = compute_character_offsets(text.encode())
    opaque_depth = 0
    for raw_event, byte_range in pyromark.events_with_range(text, options=_OPTIONS):
        edge, (name, value) = "", _unpack_variant(raw_event)
        if name in ("Start", "End"):
            edge, (name, value) = name, _unpack_variant(value)
        start, end = offsets[byte_range["start"]], offsets[byte_range["end"]]
        if opaque_depth:
            opaque_depth += (edge == "Start") - (edge == "End")
        elif edge == "Start" and (
            name in _OPAQUE_ELEMENTS
            or (name == "Link" and value["link_type"] not in _TEXT_LINK_TYPES)
        ):
            opaque_depth = 1
            is_collapsed = name == "Image" and value["link_type"] == "Collapsed"
            yield Event("", name, value, start, _skip_brackets(text, end) if is_collapsed else end)
        else:
            yield Event(edge, name, value, start, end)


def _unpack_variant(variant: Any) -> tuple[str, Any]:
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def _skip_brackets(text: str, end: int) -> int:
    """Extend `end` over the `[]` of `[text][]`, which the parser's range omits."""
    return end + 2 * text.startswith("[]", end)


def parse_blocks(text: str, events: Iterable[Event], language: str) -> Iterator[Block]:
    """Yield a `Block` for each run of inline `events`."""
    kind, directive_end = "", 0
    run: list[Event] = []
    for event in chain(events, [Event("End", "", None, len(text), len(text))]):
        starts_line = event.name == "Text" and (not run or run[-1].name == "SoftBreak")
        if starts_line and (directive := DIRECTIVE.match(text, event.start)):
            directive_end = directive.end() + 1
        if event.name in _INLINE_ELEMENTS and event.start >= directive_end:
            run.append(event)
            continue
        while run and run[-1].name == "SoftBreak":
            run.pop()
        if run and sum((part.edge == "Start") - (part.edge == "End") for part in run) == 0:
            yield _build_block(text, kind, run, language)
        run = []
        if event.name not in _INLINE_ELEMENTS and event.edge:
            kind = event.name if event.edge == "Start" else ""
            if kind == "Heading" and text[event.start] != "#":
                kind = "SetextHeading"


def _build_block(text: str, kind: str, run: list[Event], language: str) -> Block:
    block = Block(kind, _get_start(text, run[0]), 0)
    parts: Passage = []
    stack: list[Event] = []
    # An open HTML element that is preserved whole: its name, offset and index in `parts`.
    opaque: tuple[str, int, int] | None = None
    for index, event in enumerate(run):
        start, end = event.start, event.end
        if event.edge == "Start":
            stack.append(event)
            end = start + _get_delimiter_length(text, event)
            parts.append(InlineTag(text[start:end], "open", event.name))
        elif event.edge == "End":
            end, raw = _get_end_markup(text, stack.pop(), block.end)
            parts.append(InlineTag(raw, "close", event.name))
        elif event.name == "Text":
            parts.append(event.value)
        elif event.name == "Jsx":
            parts.append(convert_jsx(text[start:end]))
        elif event.name == "SoftBreak":
            end = _get_next_line_start(text, run, index)
            block.margin = block.margin or text[event.end : end]
            parts.append("\n")
        elif event.name == "HardBreak":
            end = _get_next_line_start(text, run, index)
            parts.append(InlineTag(text[start:end], "break"))
        elif event.name == "InlineHtml" and (tokens := tokenize_html(event.value, language)[0]):
            token, raw = tokens[0], text[start:end]
            parts.append(convert_token(raw, replace(token, start=0, end=len(raw))))
            if not opaque and token.kind == "start" and not token.is_prose:
                opaque = token.name, start, len(parts) - 1
            elif opaque and token.kind == "end" and token.name == opaque[0]:
                parts[opaque[2] :] = [InlineTag(text[opaque[1] : end], "word")]
                opaque = None
        else:
            is_word = event.name in _WORD_ELEMENTS
            parts.append(InlineTag(text[start:end], "word" if is_word else "hidden"))
        block.end = end
    block.passage = balance_tags(parts)
    return block


def _get_start(text: str, event: Event) -> int:
    """Return the offset of `event`, including a backslash that escapes its first character."""
    is_escaped = event.name == "Text" and text[event.start - 1 : event.start] == "\\"
    return event.start - is_escaped


def _get_next_line_start(text: str, run: list[Event], break_index: int) -> int:
    """Return the offset after the line break `run[break_index]` and the next line's margin."""
    if break_index + 1 < len(run) and run[break_index + 1].edge != "End":
        return _get_start(text, run[break_index + 1])
    return _MARGIN.match(text, run[break_index].end).end()  # type: ignore[union-attr]


def _get_delimiter_length(text: str, event: Event) -> int:
    return 2 if event.name == "Strong" or text.startswith("~~", event.start) else 1


def _get_end_markup(text: str, element: Event, content_end: int) -> tuple[int, str]:
    """Return the end offset of `element`, and the markup that closes it in the translation."""
    if element.name != "Link":
        return element.end, text[element.end - _get_delimiter_length(text, element) : element.end]
    link_type = element.value["link_type"]
    if link_type in ("Collapsed", "Shortcut"):
        # The link text is also the label, so the label must become explicit.
        end = _skip_brackets(text, element.end) if link_type == "Collapsed" else element.end
        return end, f"][{element.value['id']}]"
    return element.end, text[content_end : element.end]
