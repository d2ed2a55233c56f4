"""Incremental XML parsing by translation unit, and text extraction."""

import re
from collections.abc import Iterator
from itertools import chain

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.files import read_bytes, read_chunks

# Maximum distance between the ends of two units. All of it is in memory as a tree.
MAX_UNIT_BYTES = 20_000_000
# Elements that contain the original document's formatting codes instead of text.
_INLINE_CODE_TAGS = {"bpt", "ept", "it", "ph", "ut", "x"}
_UNIT_TAGS = ("header", "tu", "trans-unit", "unit", "doc", "termEntry", "conceptEntry")
# Type names of an inline code that separates words, and native codes that do.
_BREAK_TYPE = re.compile(r"(?i)(xlf:|x-(html-)?)?(lb|pb|cb|br|tab|nbsp|line-?break|soft-?return)")
_BREAK_CODE = re.compile(
    r"(?i)</?(\w+:)?(br|cr|hr|tab|line-break|p|div|li|t[dhr]|h[1-6])[\s/>]|\\(line|par|tab|[nrt])\b"
    r"|&(nbsp|#160|#10|#xa0?);|\A\s+\Z"
)


def iterate_xml_units(context: ReaderContext) -> Iterator[Element]:
    """Yield the root element, then each complete unit. A unit is cleared when iteration resumes."""
    use_declared_encoding = context.encoding == "utf-8"  # Any other `--encoding` overrides it.
    chunks = (
        read_bytes(context.path)
        if use_declared_encoding
        else (chunk.encode() for chunk in read_chunks(context.path, context.encoding))
    )
    parser = etree.XMLPullParser(
        events=("start", "end"),
        encoding=None if use_declared_encoding else "utf-8",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    buffered_bytes, line_number = 0, 1
    try:
        for chunk in chain(chunks, [None]):
            if chunk is None:
                parser.close()
            else:
                if (buffered_bytes := buffered_bytes + len(chunk)) > MAX_UNIT_BYTES:
                    raise context.create_error(
                        line_number,
                        f"no translation unit ends in the next {MAX_UNIT_BYTES:,} bytes. "
                        "Export the file again, without embedded files.",
                    )
                parser.feed(chunk)
            for event, element in parser.read_events():
                if (parent := element.getparent()) is None:
                    if event == "start":
                        yield element
                elif event == "end" and get_local_name(element) in _UNIT_TAGS:
                    yield element
                    buffered_bytes, line_number = 0, element.sourceline
                    element.clear()
                    del parent[: parent.index(element)]
    except etree.XMLSyntaxError as error:
        raise context.create_error(
            error.lineno or 1,
            f"not well-formed XML ({error.msg}). Fix the file or export it again. "
            "If its declared encoding is wrong, pass --encoding.",
        ) from error


def read_root_name(context: ReaderContext) -> str:
    """Return the tag of the file's root element, without its namespace."""
    return get_local_name(next(iterate_xml_units(context)))


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return str(element.tag).rpartition("}")[2]


def extract_text(element: Element | None) -> str:
    """Return the text of `element` without inline codes, or "" for None."""
    return "" if element is None else collapse_whitespace("".join(_iterate_text(element)))


def collapse_whitespace(text: str) -> str:
    """Replace each run of XML whitespace in `text` with one space, and strip both ends."""
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")


def _iterate_text(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if get_local_name(child) not in _INLINE_CODE_TAGS:
            yield from _iterate_text(child)
        elif _separates_words(child):
            yield " "
        yield child.tail or ""


def _separates_words(code: Element) -> bool:
    """Return whether the inline `code` stands for a line break, a tab or a space."""
    native_codes = [code.text, *map(code.get, ("equiv-text", "equiv", "disp"))]
    if reference := code.get("dataRef"):  # XLIFF 2 stores native codes in the unit.
        path = "ancestor::*[local-name()='unit']/*/*[local-name()='data'][@id=$id]/text()"
        native_codes += code.xpath(path, id=reference)
    return any(
        _BREAK_TYPE.fullmatch(code.get(name, "")) for name in ("type", "ctype", "subType")
    ) or any(map(_BREAK_CODE.search, filter(None, native_codes)))
