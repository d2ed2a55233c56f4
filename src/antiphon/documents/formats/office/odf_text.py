"""The paragraphs of OpenDocument files."""

import re

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.elements import freeze_element
from antiphon.documents.formats.office.paragraphs import (
    Container,
    Dialect,
    Item,
    Markup,
    Style,
    TagKind,
    Text,
)

OFFICE, STYLE, TABLE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)

_CONTAINERS = (f"{TEXT}a", f"{TEXT}meta", f"{TEXT}span")
_WHITESPACE = re.compile(r"[ \t\r\n]+")
_SPACE_COUNT = re.compile(r"[0-9]{1,2}")  # More spaces are a column gap, like a tab.
_INVISIBLE_PROPERTY = re.compile(r"rsid|language|country|script")
_RANGE_IDS = (f"{TEXT}name", f"{TEXT}change-id", f"{TEXT}id", f"{OFFICE}name")


class OdfDialect(Dialect):
    """A `text:span` without nested containers is a run. Text can also be outside any run."""

    def __init__(self, root: Element) -> None:
        styles = root.iterfind(f"{OFFICE}automatic-styles/{STYLE}style[@{STYLE}family='text']")
        self._automatic_styles = {style.get(f"{STYLE}name"): _read_style(style) for style in styles}
        # Readers ignore literal whitespace at the start of a paragraph and after other whitespace.
        self._is_after_space = True

    def read_paragraph(self, paragraph: Element) -> list[Item]:
        self._is_after_space = True
        return self._read_items(paragraph, None)

    def get_style(self, run: Element) -> Style:
        style = self._automatic_styles.get(name := run.get(f"{TEXT}style-name"))
        return Style([name] if name else []) if style is None else style

    def append_text(self, parent: Element, text: str) -> None:
        pattern = r"((?<= ) +)" if _keeps_leading_space(parent) else r"((?<![^ ]) +)"
        chunks = re.split(pattern, text)
        if (last := next(parent.iterchildren(reversed=True), None)) is None:
            parent.text = (parent.text or "") + chunks[0]
        else:
            last.tail = (last.tail or "") + chunks[0]
        for spaces, tail in zip(chunks[1::2], chunks[2::2], strict=True):
            attributes = {f"{TEXT}c": str(len(spaces))} if spaces[1:] else {}
            etree.SubElement(parent, f"{TEXT}s", attributes).tail = tail

    def _read_items(self, parent: Element, run: Element | None) -> list[Item]:
        items: list[Item] = [self._read_text(parent.text, run)]
        for child in parent:
            if child.tag == f"{TEXT}span" and next(child.iterchildren(*_CONTAINERS), None) is None:
                items += self._read_items(child, child)
            elif child.tag in _CONTAINERS and child.find(f"{OFFICE}event-listeners") is None:
                name = "a" if child.tag == f"{TEXT}a" else ""
                items.append(Container(child, child, self._read_items(child, None), name))
            elif child.tag == f"{TEXT}ruby":  # The pronunciation does not apply to the translation.
                bases = child.iterfind(f"{TEXT}ruby-base")
                items += (self._read_text("".join(base.itertext()), run) for base in bases)
            elif child.tag != f"{TEXT}soft-page-break":
                items.append(self._read_element(child, run))
            items.append(self._read_text(child.tail, run))
        return items

    def _read_text(self, text: str | None, run: Element | None) -> Text:
        text = _WHITESPACE.sub(" ", text or "")
        if text := text.lstrip(" ") if self._is_after_space else text:
            self._is_after_space = text.endswith(" ")
        return Text(text, run)

    def _read_element(self, element: Element, run: Element | None) -> Item:
        name, kind = get_local_name(element), _get_kind(element)
        if kind in ("word", "break"):
            self._is_after_space = False
        if name == "s" and _SPACE_COUNT.fullmatch(space_count := element.get(f"{TEXT}c", "1")):
            return Text(" " * int(space_count), run)
        if kind not in ("open", "close"):
            return Markup.from_element(element, run, kind)
        range_id = next(filter(None, map(element.get, _RANGE_IDS)), "")
        range_type = name.removesuffix("-start").removesuffix("-end")
        return Markup.from_element(element, run, kind, f"{range_type} {range_id}")


def _get_kind(element: Element) -> TagKind:
    name = get_local_name(element)
    if name in ("line-break", "tab", "s"):
        return "break"
    if name.endswith("-start") or (name == "annotation" and element.get(f"{OFFICE}name")):
        return "open"
    if name.endswith("-end"):
        return "close"
    # A field has its current value as text.
    is_field = bool(element.text) and not len(element) and name != "number"
    return "word" if is_field or element.get(f"{TEXT}anchor-type") == "as-char" else "hidden"


def _read_style(style: Element) -> Style:
    """Return the visible properties. LibreOffice creates a style for each editing session."""
    properties = [
        item
        for child in style
        for item in child.items()
        if not _INVISIBLE_PROPERTY.search(item[0].rpartition("}")[2])
    ]
    nested = [freeze_element(element) for child in style for element in child]
    parent_name = style.get(f"{STYLE}parent-style-name")
    return Style([*properties, *nested, *([parent_name] if parent_name else [])])


def _keeps_leading_space(parent: Element) -> bool:
    """Check whether readers would keep a literal space that is appended to `parent`."""
    container, last = parent, next(parent.iterchildren(reversed=True), None)
    while last is None and not container.text and container.tag in _CONTAINERS:
        container, last = container.getparent(), container.getprevious()
    while last is not None and not last.tail:
        if last.tag in _CONTAINERS:
            container, last = last, next(last.iterchildren(reversed=True), None)
        else:  # An element at the start of a paragraph might not count as content.
            return bool(container.text) or last.getprevious() is not None
    text = container.text if last is None else last.tail
    return bool(text) and not text.endswith(" ")
