"""Setting attributes in an HTML or XML tag, without changing the rest of the tag."""

import re
from collections.abc import Iterator
from html import escape

from antiphon.documents.edits import Edit

_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s=/>]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_CHARSET = re.compile(r"""(?i)\b((?:charset|encoding)\s*=\s*["']?)(?!utf-8\b)[\w.:-]+""")


def find_attributes(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Match each attribute of the tag `text[start:end]`. The groups are its name and raw value."""
    return _ATTRIBUTE.finditer(text, _NAME.match(text, start, end).end(), end)  # type: ignore[union-attr]


def set_attribute(tag: str, name: str, value: str) -> str:
    """Return `tag` with the attribute `name` replaced, or appended if it is missing."""
    end = _NAME.match(tag).end()  # type: ignore[union-attr]
    quoted = f'"{escape(value)}"'
    for match in _ATTRIBUTE.finditer(tag, end):
        if match[1].lower() == name.lower():
            return f"{tag[: match.start()]}{match[1]}={quoted}{tag[match.end() :]}"
        end = match.end()
    return f"{tag[:end]} {name}={quoted}{tag[end:]}"


def set_attributes(tag: str, values: dict[str, str]) -> str:
    for name, value in values.items():
        tag = set_attribute(tag, name, value)
    return tag


def set_utf8_charset(declaration: str) -> str:
    return _CHARSET.sub(r"\1UTF-8", declaration)


def create_declaration_edits(xml: str) -> list[Edit]:
    """Return the edit that makes the XML declaration, if there is one, specify UTF-8."""
    match = re.match(r"<\?xml[^>]*>", xml)
    return [Edit.from_text(*match.span(), set_utf8_charset(match[0]))] if match else []
