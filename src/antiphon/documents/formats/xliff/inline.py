"""Parsing the inline content of an XLIFF `<source>` or `<target>`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from antiphon.documents.packed_list import Packable
from antiphon.documents.passages import InlineTag, Passage, balance_tags, join_strings
from antiphon.text.xml_tree import Node

_CONTAINERS = ("g", "pc", "mrk")
# Pairs that are written as two elements, with the attributes that link them.
_START_CODES = {"bpt": ("rid", "id"), "bx": ("rid", "id"), "sc": ("id",), "sm": ("id",)}
_END_CODES = {"ept": ("rid", "id"), "ex": ("rid", "id"), "ec": ("startRef",), "em": ("startRef",)}
_SEGMENT_MARKER = "seg"
_LINE_BREAK_TYPES = {"lb", "xlf:lb"}


@dataclass(frozen=True, slots=True)
class InlineContent(Packable):
    """A `Template` whose passages are separated by XLIFF 1.2 segment markers, if there are any."""

    passages: list[Passage]
    plain_text: str | None  # None if it has inline codes.

    def render_target(self, translations: list[Passage]) -> Passage:
        return join_strings(chain.from_iterable(translations))

    def to_passage(self) -> Passage:
        return self.render_target(self.passages)


def parse_inline_content(text: str, element: Node, preserves_space: bool) -> InlineContent:
    """Parse the children of `element`, a node of the document `text`."""
    passages: list[Passage] = [[]]
    for part in join_strings(_convert_children(text, element)):
        if isinstance(part, InlineTag) and part.name == _SEGMENT_MARKER:
            passages += [[part], []]
        else:
            passages[-1].append(part)
    return InlineContent(
        [_tag_line_breaks(balance_tags(passage), preserves_space) for passage in passages],
        element.text if all(isinstance(child, str) for child in element.children) else None,
    )


def _tag_line_breaks(passage: Passage, preserves_space: bool) -> Passage:
    # Without xml:space="preserve", a newline before indentation is only XML formatting.
    line_break = re.compile(r"(\t|\r?\n|\r)" if preserves_space else r"(\r?\n(?![ \t])|\r)")
    parts: Passage = []
    for part in passage:
        if isinstance(part, InlineTag):
            parts.append(part)
            continue
        for index, text in enumerate(line_break.split(part)):
            if index % 2:  # XML parsers normalize an unescaped CR.
                parts.append(InlineTag(text.replace("\r", "&#13;"), "break"))
            elif text:
                parts.append(text)
    return parts


def _is_protected(node: Node) -> bool:
    return node.attributes.get("translate") == "no" or node.attributes.get("mtype") == "protected"


def _convert_children(text: str, parent: Node) -> Iterator[str | InlineTag]:
    protected: tuple[str, int] | None = None  # The id and offset of an open <sm translate="no"/>.
    for node in parent.children:
        if protected:
            if isinstance(node, Node) and node.attributes.get("startRef") == protected[0]:
                yield InlineTag(text[protected[1] : node.end], "word")
                protected = None
        elif isinstance(node, str):
            yield node
        elif node.tag == "sm" and _is_protected(node):
            protected = node.attributes.get("id", ""), node.start
        elif node.tag in _CONTAINERS and node.children and not _is_protected(node):
            name = node.attributes.get("mtype", node.tag)
            yield InlineTag(text[node.start : node.inner_start], "open", name)
            yield from _convert_children(text, node)
            yield InlineTag(text[node.inner_end : node.end], "close", name)
        else:
            yield _convert_code(text[node.start : node.end], node)
    if protected:
        yield InlineTag(text[protected[1] : parent.inner_end], "word")


def _convert_code(raw: str, node: Node) -> InlineTag:
    attributes = node.attributes
    if id_names := _START_CODES.get(node.tag) or _END_CODES.get(node.tag):
        pair_id = next((attributes[name] for name in id_names if name in attributes), "")
        return InlineTag(raw, "open" if node.tag in _START_CODES else "close", f"#{pair_id}")
    if _LINE_BREAK_TYPES & {attributes.get("ctype"), attributes.get("subType")}:
        return InlineTag(raw, "break")
    return InlineTag(raw, "hidden" if node.tag == "it" or raw.startswith(("<!", "<?")) else "word")
