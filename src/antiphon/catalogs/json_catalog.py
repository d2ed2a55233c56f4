"""JSON catalogs: flat, nested, i18next, ARB, FormatJS and browser extensions."""

import json
import re
from dataclasses import replace

from antiphon.catalogs.json_parser import JsonParser, find_member, get_string
from antiphon.catalogs.locale_labels import select_locale_root
from antiphon.catalogs.tree import (
    Catalog,
    LocaleLabel,
    Node,
    Value,
    mark_plural_key,
    mark_plural_keys,
)
from antiphon.catalogs.values import escape_non_ascii, replace_variables, restore_markup
from antiphon.text.plurals import PLURAL_CATEGORIES

_PLURAL_SUFFIX = re.compile(rf"(.+_)(?:{'|'.join(PLURAL_CATEGORIES)})", re.DOTALL)
_COUNT = re.compile(r"\{\{\s*count\b[^{}]*\}\}")
_EXTENSION_ARGUMENT = re.compile(r"\$([1-9])(?!\w*\$)")
_MESSAGE_KEYS = ("message", "defaultMessage")
_MESSAGE_METADATA = {"description", "placeholders", "example", "meaning", "hash", "id"}
_METADATA_KEYS = {"$schema", "_comment", "__comment", "//"}
_ESCAPED_LETTER = re.compile(r"\\u(?!00[0-7])")


class JsonCatalog(Catalog):
    has_explicit_zero = True

    def parse_root(self, text: str) -> Node:
        root = JsonParser(self).parse_object()
        self._is_ascii = text.isascii() and bool(_ESCAPED_LETTER.search(text))
        self._is_arb = False
        nodes = root.children or []
        if (locale := find_member(root, "@@locale")) and locale.value:
            self.label = LocaleLabel(locale.value.text, locale.value.start, locale.value.end)
            self._is_arb = True
        # ARB describes `key` in `@key`, and MediaWiki has `@metadata`.
        descriptions = {
            node.key: get_string(node, "description") for node in nodes if node.children
        }
        for node in nodes:
            if description := descriptions.get(f"@{node.key}"):
                node.notes = (description,)
            if node.key.startswith("@"):
                _exclude_node(node)
        messages = [node for node in nodes if not node.is_source_only]
        if all(map(_find_message, messages)):
            for node in messages:
                _convert_message(node)
            return root
        _mark_plurals(root)
        return select_locale_root(self, root)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        raw = node.text[value.start : value.end]
        encoded = json.dumps(restore_markup(text, value, str), ensure_ascii=False)
        if "\\/" in raw and raw.count("/") == raw.count("\\/"):
            encoded = encoded.replace("/", "\\/")
        for escape in set(re.findall(r"(?<!\\)\\u[0-9A-Fa-f]{4}", raw)):
            character = chr(int(escape[2:], 16))
            if not character.isalnum() and character not in '"\\/':
                encoded = encoded.replace(character, escape)
        return escape_non_ascii(encoded) if self._is_ascii else encoded

    def format_label(self, language: str) -> str:
        return super().format_label(language.replace("-", "_") if self._is_arb else language)


def _exclude_node(node: Node) -> None:
    node.value, node.children, node.is_source_only = None, None, node.key != "@@locale"


def _find_message(node: Node) -> Node | None:
    """Return the text of `node` if it is an object with one message and its metadata."""
    members = [child for child in node.children or () if child.key not in _MESSAGE_METADATA]
    is_message = len(members) == 1 and members[0].key in _MESSAGE_KEYS and members[0].value
    return members[0] if is_message else None


def _convert_message(node: Node) -> None:
    message = _find_message(node)
    assert message is not None and message.value is not None
    text, markup = replace_variables(message.value.text, _EXTENSION_ARGUMENT)
    description = get_string(node, "description")
    node.notes = (description,) if description else ()
    node.value, node.children = replace(message.value, text=text, markup=markup), None
    node.is_empty = not text


def _mark_plurals(parent: Node) -> None:
    """Mark plurals that are objects, and those that are keys with i18next's suffixes."""
    nodes = parent.children or []
    mark_plural_keys(nodes)
    groups: dict[str, dict[str, Node]] = {}
    for node in nodes:
        if node.key in _METADATA_KEYS:
            _exclude_node(node)
        elif node.children:
            _mark_plurals(node)
        elif node.value and (match := _PLURAL_SUFFIX.fullmatch(node.key)):
            groups.setdefault(match[1], {})[node.key.removeprefix(match[1])] = node
    for prefix, forms in groups.items():
        other = forms["other"].value if "other" in forms else None
        match = _COUNT.search(other.text) if other else None
        # `gender_other` and `step_one`, `step_two`, `step_other` are ordinary keys.
        if other and (match or ("one" in forms and "two" not in forms)):
            forms["other"].value = replace(other, count_placeholder=match[0] if match else None)
            for node in forms.values():
                mark_plural_key(node, prefix, is_ordinal=prefix.endswith("_ordinal_"))
