"""Apple `.strings` files."""

import re

from antiphon.catalogs.tree import Catalog, Node, Value, attach_comments, create_root
from antiphon.catalogs.values import (
    decode_backslashes,
    escape_characters,
    get_printf_flags,
    join_surrogates,
)

_COMMENT = re.compile(r"/\*((?s:.*?))\*/|//([^\r\n]*)")
_SPACE = re.compile(r"(?:\s++|/\*(?s:.*?)\*/|//[^\r\n]*+)*+")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\w$.:-][\w$./:-]*+""", re.DOTALL)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}


class AppleStringsCatalog(Catalog):
    def parse_root(self, text: str) -> Node:
        nodes: list[Node] = []
        offset = 0
        while (offset := self._skip_space(offset)) < len(text):
            key = value = self._parse_string(offset, "a key in double quotes")
            end = self._skip_space(key.end)
            has_value = text.startswith("=", end)
            if has_value:
                value = self._parse_string(self._skip_space(end + 1), "a value in double quotes")
                end = self._skip_space(value.end)
            if not text.startswith(";", end):
                raise self.source.create_error(
                    value.end,
                    f"expected {';' if has_value else '='} after {value.text[-40:]!r}. Add it, or "
                    'write a quotation mark inside the string as \\".',
                )
            # `"key";` is short for `"key" = "key";`, and has no value to replace.
            node = Node(key.text, text, offset, end + 1, value if has_value else None)
            node.accepts_comment = True
            nodes.append(node)
            offset = node.body_end
        attach_comments(nodes, 0, _COMMENT)
        return create_root(text, nodes)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        return f'"{escape_characters(text, value, _ESCAPES)}"'

    def format_comment(self, text: str) -> str:
        return f"/* {text.replace('*/', '* /')} */"

    def _skip_space(self, offset: int) -> int:
        match = _SPACE.match(self.source.text, offset)
        return match.end() if match else offset

    def _parse_string(self, offset: int, expected: str) -> Value:
        text = self.source.text
        if not (match := _STRING.match(text, offset)):
            actual = text[offset : offset + 30].partition("\n")[0]
            cause = "is not closed" if actual.startswith(('"', "/*")) else f"is not {expected}"
            raise self.source.create_error(offset, f"{actual!r} {cause}.")
        escapes: dict[str, str] = {}
        string = decode_backslashes(match[0][1:-1] if match[0][0] in "\"'" else match[0], escapes)
        string = join_surrogates(string, self.source, offset)
        return Value(
            string, *match.span(), get_printf_flags(string, "objc-format"), (), escapes or None
        )
