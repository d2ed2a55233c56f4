"""SpreadsheetML: the text of cells, comments, and page headers and footers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.elements import XML_SPACE, freeze_element, get_namespace
from antiphon.documents.formats.office.paragraphs import Dialect, Item, Style, Text
from antiphon.documents.passages import InlineTag, Passage, join_strings

_ESCAPE = re.compile(r"_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")  # Surrogates stay escaped.
_NEEDS_ESCAPE = re.compile(
    r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x(?![Dd][89A-Fa-f])[0-9A-Fa-f]{4}_)"
)
_HEADER_CODE = re.compile(
    r"""(?P<ampersand>&&)|(?P<break>[\r\n]+)|(?P<word>&P[+-]\d+|&[ADFGNPTZ])"""
    r"""|(?P<format>&"[^"]*"|&\d+|&K[0-9A-Fa-f+-]{6}|&.?)|[^&\r\n]+"""
)
_HEADER_SECTION = re.compile(r"&[LCR]|(?:[^&]|&[^LCR]|&\Z)+")
_MAX_HEADER_LENGTH = 255  # Excel's limit, for all three sections with their codes.
_FONT_SIZE_END = re.compile(r"&\d+\Z")


def decode_string(text: str) -> str:
    """Replace the `_x000D_` escapes of the type ST_Xstring."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


def encode_string(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


class CellDialect(Dialect):
    """A shared string, inline string or comment. Phonetic runs apply only to the source."""

    trailing_names = frozenset({"phoneticPr"})

    def read_paragraph(self, paragraph: Element) -> list[Item]:
        return [
            Text(decode_string(child.findtext("{*}t", "")), child)
            if get_local_name(child) == "r"
            else Text(decode_string(child.text or ""), None)
            for child in paragraph.iterchildren("{*}t", "{*}r")
        ]

    def get_style(self, run: Element) -> Style:
        properties = run.iterfind("{*}rPr/*")
        return Style(
            freeze_element(element)
            for element in properties
            if get_local_name(element) not in ("charset", "family")
        )

    def append_text(self, parent: Element, text: str) -> None:
        namespace = get_namespace(parent)
        if get_local_name(parent) != "r" and len(parent):  # Only the first text can have no run.
            parent = etree.SubElement(parent, f"{namespace}r")
        element = etree.SubElement(parent, f"{namespace}t", {XML_SPACE: "preserve"})
        element.text = encode_string(text)


@dataclass
class HeaderSection:
    """The `TextUnit` for `sections[index]`, a part of the page header or footer `element`."""

    element: Element
    sections: list[str]
    index: int
    report_length: Callable[[str, int], None]  # Called instead of writing a text that is too long.

    def __post_init__(self) -> None:
        matches = _HEADER_CODE.finditer(self.sections[self.index])
        self.passage = join_strings(map(_convert_header_code, matches))

    def write_target(self, target: Passage) -> None:
        text = ""
        for part in target:
            if isinstance(part, InlineTag):
                text += part.raw
            else:  # A digit would extend a font size code.
                needs_space = part[:1].isdigit() and _FONT_SIZE_END.search(text)
                text += (" " if needs_space else "") + part.replace("&", "&&")
        other_length = sum(map(len, self.sections)) - len(self.sections[self.index])
        if other_length + len(text) > _MAX_HEADER_LENGTH:
            self.report_length("a page header or footer", _MAX_HEADER_LENGTH)
            return
        self.sections[self.index] = text
        self.element.text = encode_string("".join(self.sections))


def read_header_sections(
    element: Element, report_length: Callable[[str, int], None]
) -> list[HeaderSection]:
    """Split a header or footer at `&L`, `&C` and `&R`."""
    sections = _HEADER_SECTION.findall(decode_string(element.text or ""))
    return [
        HeaderSection(element, sections, index, report_length) for index in range(len(sections))
    ]


def _convert_header_code(code: re.Match[str]) -> str | InlineTag:
    match code.lastgroup:
        case "ampersand":
            return "&"
        case "break":
            return InlineTag(code[0], "break")
        case "word":
            return InlineTag(code[0], "word")
        case "format":
            return InlineTag(code[0], "hidden", is_fixed=True)
    return code[0]
