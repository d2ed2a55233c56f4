"""Java properties files, as `java.util.Properties` reads them."""

import re

from antiphon.catalogs.tree import Catalog, Node, Value, attach_comments, create_root
from antiphon.catalogs.values import (
    decode_backslashes,
    escape_characters,
    escape_non_ascii,
    get_printf_flags,
    join_surrogates,
)

_COMMENT = re.compile(r"[#!]([^\r\n]*)")
_BREAK = r"\\(?:\r\n?|\n)[ \t\f]*+"  # A line continuation.
_ENTRY = re.compile(
    rf"(?:[ \t\f\r\n]++|[#!][^\r\n]*+)*+(?P<key>(?:[^\\=: \t\f\r\n]|{_BREAK}|\\.?)*+)"
    rf"(?:[ \t\f]|{_BREAK})*+[=:]?(?:[ \t\f]|{_BREAK})*+(?P<value>(?:[^\\\r\n]|{_BREAK}|\\.?)*+)"
)
_BREAK_OR_ESCAPE = re.compile(rf"{_BREAK}|(\\u[0-9A-Fa-f]{{4}}|\\[^u])|(\\u)")
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "U": "U"}
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r", "\f": "\\f"}


class PropertiesCatalog(Catalog):
    def parse_root(self, text: str) -> Node:
        nodes: list[Node] = []
        for match in _ENTRY.finditer(text):
            start, end = match.start("key"), match.end()
            if start < end:
                key = self._decode(match["key"], {}, start)
                value = self._parse_value(match["value"], match.start("value"), end)
                nodes.append(Node(key, text, start, end, value, accepts_comment=True))
        attach_comments(nodes, 0, _COMMENT)
        return create_root(text, nodes)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        return re.sub("^[ =:]", r"\\\g<0>", escape_characters(text, value, _ESCAPES))

    def adapt_text(self, text: str, base: Catalog) -> str:
        """Keep an ASCII file ASCII, so that it is valid both as ISO 8859-1 and as UTF-8."""
        return escape_non_ascii(text) if base.source.text.isascii() else text

    def _parse_value(self, raw: str, start: int, end: int) -> Value:
        escapes: dict[str, str] = {}
        text = self._decode(raw, escapes, start)
        if not re.search(r"\{\d", text):
            return Value(
                text, start, end, get_printf_flags(text, "java-printf-format"), (), escapes or None
            )
        # MessageFormat doubles apostrophes, and the flag has them doubled in the translation.
        if "'" not in text.replace("''", "") and not re.search("choice|plural|select", text):
            text = text.replace("''", "'")
        return Value(text, start, end, ("java-format",), (), escapes or None)

    def _decode(self, raw: str, escapes: dict[str, str], offset: int) -> str:
        def decode_escape(match: re.Match[str]) -> str:
            if match[2]:
                message = "\\u must be followed by four hexadecimal digits. Write \\ as \\\\."
                raise self.source.create_error(offset + match.start(), message)
            return decode_backslashes(match[1] or "", escapes, _LETTERS)

        return join_surrogates(_BREAK_OR_ESCAPE.sub(decode_escape, raw), self.source, offset)
