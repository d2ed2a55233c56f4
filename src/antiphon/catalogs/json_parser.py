"""A JSON parser that records offsets. Comments are allowed, as in browser extensions."""

import json
import re

from antiphon.catalogs.tree import Catalog, Node, Value
from antiphon.catalogs.values import join_surrogates
from antiphon.errors import AntiphonError

_SPACE = re.compile(r"(?:[ \t\r\n]++|//.*+|/\*(?s:.*?)\*/)*+")
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?")
_decode_prefix = json.JSONDecoder().raw_decode


class JsonParser:
    """Parses the source of `catalog`. Each string is a value, and array items have index keys."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._text, self._offset = catalog, catalog.source.text, 0

    def parse_object(self) -> Node:
        if self._peek_character() != "{":
            raise self._create_error("an object of keys and strings, starting with {")
        root = self._parse_value("", self._offset, 0)
        if self._peek_character():
            raise self._create_error("the end of the file")
        return root

    def _parse_value(self, key: str, start: int, depth: int) -> Node:
        text, character, offset = self._text, self._peek_character(), self._offset
        if character == '"':
            string = self._parse_string()
            value = Value(string, offset, self._offset)
            return Node(key, text, start, self._offset, value, is_empty=not string)
        if character in ("{", "["):
            self._catalog.check_depth(depth, offset)
            is_array = character == "["
            children = self._parse_members(is_array, depth)
            node = Node(key, text, start, self._offset, children=children, separator=",")
            node.is_closed = is_array
            return node
        if not (match := _LITERAL.match(text, offset)):
            raise self._create_error("a value")
        self._offset = match.end()
        return Node(key, text, start, self._offset, is_empty=match[0] == "null")

    def _parse_members(self, is_array: bool, depth: int) -> list[Node]:
        end_character = "]" if is_array else "}"
        self._offset += 1
        nodes: list[Node] = []
        while self._peek_character() != end_character:
            if nodes:
                self._consume_character(",", f"a comma or {end_character}")
            character, start = self._peek_character(), self._offset
            key = str(len(nodes))
            if not is_array:
                if character != '"':
                    raise self._create_error("a key in double quotes")
                key = self._parse_string()
                self._consume_character(":", "a colon")
            nodes.append(self._parse_value(key, start, depth + 1))
            if is_array:
                nodes[-1].is_required, nodes[-1].is_empty = True, False
        self._offset += 1
        return nodes

    def _parse_string(self) -> str:
        start = self._offset
        try:
            string, self._offset = _decode_prefix(self._text, start)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            message = f"invalid JSON at column {error.colno}: {cause}. Correct the string."
            raise self._catalog.source.create_error(error.pos, message) from error
        return join_surrogates(string, self._catalog.source, start)

    def _peek_character(self) -> str:
        """Skip whitespace and comments, and return the next character, or "" at the end."""
        if match := _SPACE.match(self._text, self._offset):
            self._offset = match.end()
        return self._text[self._offset : self._offset + 1]

    def _consume_character(self, character: str, description: str) -> None:
        if self._peek_character() != character:
            raise self._create_error(description)
        self._offset += 1

    def _create_error(self, expected: str) -> AntiphonError:
        text, offset = self._text, self._offset
        actual = repr(text[offset : offset + 20].partition("\n")[0]) if text[offset:] else None
        return self._catalog.source.create_error(
            offset,
            f"invalid JSON at column {offset - text.rfind('\n', 0, offset)}: expected {expected}, "
            f"but found {actual or 'the end of the file'}.",
        )


def find_member(node: Node | None, key: str) -> Node | None:
    children = node.children if node else None
    return next((child for child in reversed(children or []) if child.key == key), None)


def get_string(node: Node | None, key: str) -> str:
    """Return the string member `key` of the object `node`, or ""."""
    member = find_member(node, key)
    return member.value.text if member and member.value else ""
