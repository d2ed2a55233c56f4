"""YAML catalogs, with or without a locale as the root key. LibYAML provides the offsets."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from antiphon.catalogs.locale_labels import select_locale_root
from antiphon.catalogs.tree import (
    Catalog,
    Node,
    Value,
    attach_comments,
    create_root,
    get_indent,
    mark_plural_keys,
)

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER = yaml.resolver.Resolver()
_STRING_TAG = "tag:yaml.org,2002:str"
_COMMENT = re.compile(r"(?<!\S)#([^\r\n]*)")
_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")  # An anchor and a tag before a value.
# Text that no parser reads as anything but a string: it starts with a letter and has no indicator.
_PLAIN = re.compile(r"(?![YNyn]$)[^\W\d_](?:(?!: | #).)*(?<![:\s])")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class YamlCatalog(Catalog):
    has_explicit_zero = True

    def parse_root(self, text: str) -> Node:
        self._anchors: dict[str, Node] = {}
        self._flow_offsets: set[int] = set()  # Of the values that are inside brackets or braces.
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        try:
            root = self._parse_document(text)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
            message = f"invalid YAML at column {column}: {error.problem} {error.context or ''}"
            raise self.source.create_line_error(line, f"{message.strip()}.") from error
        except yaml.YAMLError as error:
            offset = match.start() if (match := _UNPRINTABLE.search(text)) else 0
            message = f"YAML does not allow the character {text[offset]!r}; remove it."
            raise self.source.create_error(offset, message) from error
        return select_locale_root(self, root)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        raw = node.text[value.start : value.end]
        is_printable = not _UNPRINTABLE.search(text)
        if raw[0] in "|>":
            header, *lines = raw.split("\n")
            if is_printable and not re.search(r"(?m)^[ \t]", text) and not re.search(r"\d", header):
                first_line = next(line for line in lines if line.strip())
                indent = first_line.removesuffix(first_line.lstrip(" "))
                folded = text if raw[0] == "|" else re.sub(r"(?<=[^\n])\n", "\n\n", text)
                return "\n".join([header, *(line and indent + line for line in folded.split("\n"))])
            text += "" if "-" in header[:3] else "\n"
        elif raw[0] != '"' and is_printable and "\n" not in text:
            has_indicator = value.start in self._flow_offsets and re.search(r"[][{},:?]", text)
            if raw[0] == "'":
                return "'" + text.replace("'", "''") + "'"
            if _PLAIN.fullmatch(text) and _is_string(text) and not has_indicator:
                return text
        encoded = json.dumps(text, ensure_ascii=False)
        return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded)

    def format_label(self, language: str) -> str:
        code = language.replace("_", "-")
        quote = self.source.text[self.label.start] if self.label else ""
        quote = quote if quote in ('"', "'") else "" if _is_string(code) else '"'
        return quote + code + quote

    def _parse_document(self, text: str) -> Node:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            return create_root(text, [])
        event = next(self._events)
        root = self._parse_node("", _get_start(event), event, 0, False)
        next(self._events)
        if not isinstance(last := next(self._events), yaml.StreamEndEvent):
            message = "a second YAML document starts here. Save each in its own file."
            raise self.source.create_error(_get_start(last), message)
        if root.is_empty and root.body_start == root.body_end:
            return create_root(text, [])
        if not isinstance(event, yaml.MappingStartEvent):
            raise self.source.create_error(root.start, "expected a mapping of keys to strings.")
        return root if root.separator else create_root(text, root.children or [])

    def _parse_node(self, key: str, start: int, event: Any, depth: int, is_flow: bool) -> Node:
        node = Node(key, self.source.text, start, _get_end(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"the alias *{event.anchor} has no anchor before it."
                raise self.source.create_error(_get_start(event), message)
            anchor = self._anchors[event.anchor]
            node.is_source_only = True  # The target file might not have the anchor.
            if key == "<<":
                node.inherited_keys = anchor.inherited_keys.union(
                    child.key for child in anchor.children or ()
                )
            return node
        if event.anchor:
            self._anchors[event.anchor] = node
        if isinstance(event, yaml.ScalarEvent):
            self._parse_scalar(node, event, is_flow)
        else:
            self._parse_children(node, event, depth)
        if event.anchor and node.value:
            node.is_required = True
        return node

    def _parse_scalar(self, node: Node, event: Any, is_flow: bool) -> None:
        text, start = node.text, _get_start(event)
        if not event.style and event.value in ("", "~", "null") and not event.anchor:
            node.is_empty = True
            return
        if event.style in ("|", ">"):  # The event includes the line breaks after the text.
            node.body_end = start + len(text[start : node.body_end].rstrip())
        # Ruby reads `:name` as a symbol.
        is_string = event.style or (_is_string(event.value) and not event.value.startswith(":"))
        if event.tag in ("!", _STRING_TAG) or (is_string and event.tag is None):
            string = event.value.rstrip("\n") if event.style in ("|", ">") else event.value
            properties = _PROPERTIES.match(text, start) if event.anchor or event.tag else None
            node.value = Value(string, properties.end() if properties else start, node.body_end)
            if is_flow:
                self._flow_offsets.add(node.value.start)

    def _parse_children(self, node: Node, start_event: Any, depth: int) -> None:
        self.check_depth(depth, node.body_start)
        is_flow, is_list = (
            bool(start_event.flow_style),
            isinstance(start_event, yaml.SequenceStartEvent),
        )
        nodes: list[Node] = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            key, start = str(len(nodes)), _get_start(event)
            if not is_list:
                if not isinstance(event, yaml.ScalarEvent):
                    raise self.source.create_error(start, "expected a string as a key.")
                key, event = event.value, next(self._events)
            child = self._parse_node(key, start, event, depth + 1, is_flow)
            if is_list:
                child.is_required, child.is_empty = True, False
            child.accepts_comment = not is_flow and get_indent(node.text, start) is not None
            nodes.append(child)
        node.children, node.separator, node.is_closed = nodes, "," * is_flow, is_list
        node.body_end = _get_end(event)
        for child in nodes:
            if child.key == "<<" or is_list:
                node.inherited_keys |= child.inherited_keys
        if not is_flow:
            attach_comments(nodes, node.body_start if depth else 0, _COMMENT)
            node.body_end = nodes[-1].end
        if is_flow or nodes[0].accepts_comment:
            mark_plural_keys(nodes)


def _get_start(event: Any) -> int:
    return event.start_mark.index


def _get_end(event: Any) -> int:
    return event.end_mark.index


def _is_string(plain_scalar: str) -> bool:
    return _RESOLVER.resolve(yaml.ScalarNode, plain_scalar, (True, False)) == _STRING_TAG
