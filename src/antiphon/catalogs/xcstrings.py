"""Xcode string catalogs, which hold all languages in one JSON file."""

import json
import re
from dataclasses import replace
from typing import Any

from antiphon.catalogs.json_parser import JsonParser, find_member, get_string
from antiphon.catalogs.tree import Catalog, KeyPath, Node, Value, mark_plural_key
from antiphon.catalogs.values import get_printf_flags, replace_variables, restore_markup
from antiphon.text.languages import Languages, find_best_labels, score_language_match
from antiphon.text.plurals import PLURAL_CATEGORIES
from antiphon.text.source_text import SourceText

_ARGUMENT = re.compile(r"%(arg)")  # The number in a substitution.
_REGION = re.compile(r"[-_][A-Z0-9]{2,3}$")
_LOCALIZATION_DEPTH = 4  # strings, a key, localizations, a language
_STRUCTURE_KEYS = {"stringUnit", "variations", "substitutions", "plural", "device"}


class XcstringsCatalog(Catalog):
    """The values are the string units of all languages."""

    has_explicit_zero = True
    has_sorted_keys = True
    has_line_numbers = False

    def parse_root(self, text: str) -> Node:
        root = JsonParser(self).parse_object()
        strings = find_member(root, "strings")
        self.source_language = get_string(root, "sourceLanguage")
        if not self.source_language or strings is None or strings.children is None:
            message = 'expected a string catalog, with "sourceLanguage" and "strings".'
            raise self.source.create_error(root.start, message)
        for entry in strings.children:
            entry.notes = tuple(filter(None, [get_string(entry, "comment")]))
        _convert_units(root, 0)
        return root

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        return json.dumps(restore_markup(text, value, str), ensure_ascii=False)

    def mark_for_review(self, head: str) -> str:
        return head.replace('"state" : "translated"', '"state" : "needs_review"')


def format_unit_path(path: KeyPath) -> str:
    """Return a unit's key, followed by the names of its variations."""
    names = (name for name in path[_LOCALIZATION_DEPTH:] if name not in _STRUCTURE_KEYS)
    return ".".join([path[1], *names])


def split_xcstrings(source: SourceText, languages: Languages) -> tuple[Catalog, Catalog]:
    """Return the source language's strings, under the target language's code, and the file.

    Filling the file from the former adds the missing localizations.
    """
    catalog = XcstringsCatalog(source)
    try:
        strings = json.loads(source.text)["strings"]
    except ValueError as error:  # It has comments, or an integer of thousands of digits.
        line_number = getattr(error, "lineno", 1)
        raise source.create_line_error(line_number, f"invalid JSON ({error}).") from error
    entries = {key: entry for key, entry in strings.items() if _is_translatable(key, entry)}
    codes = {code for entry in entries.values() for code in entry.get("localizations", {})}
    codes.add(catalog.source_language)
    source_code = _select_code(languages[0] or catalog.source_language, codes, languages[1])
    if source_code not in codes:
        raise source.create_line_error(
            1, f"the source language is {catalog.source_language}, not {source_code}. Check --from."
        )
    target_code = _select_code(languages[1], codes, languages[0])
    if _REGION.search(languages[1]) and target_code.isalpha():  # `pt-BR` does not go into `pt`.
        target_code = languages[1].replace("_", "-")
    projection = {}
    for key, entry in entries.items():
        localization = entry.get("localizations", {}).get(source_code)
        if not localization and source_code == catalog.source_language:
            localization = {"stringUnit": {"value": key}}
        if localization:
            notes = {"comment": entry["comment"]} if "comment" in entry else {}
            projection[key] = notes | {"localizations": {target_code: _reset_states(localization)}}
    document = {"sourceLanguage": catalog.source_language, "strings": projection}
    text = json.dumps(document, ensure_ascii=False, indent=2, separators=(",", " : "))
    projected = XcstringsCatalog(SourceText(source.name, text))
    if source_code == target_code:
        return projected, projected
    _mark_copies_as_empty(projected.root, catalog.root)
    return projected, catalog


def _select_code(language: str, codes: set[str], other_language: str) -> str:
    """Return the file's code for `language`. A regional variant does not replace the language."""
    matches = find_best_labels(language, sorted(codes), other_language)
    is_regional = bool(matches and _REGION.search(matches[0]))
    if matches and (score_language_match(language, matches[0]) == 4 or not is_regional):
        return matches[0]
    return {"zh": "zh-Hans"}.get(language, language.replace("_", "-"))


def _is_translatable(key: str, entry: Any) -> bool:
    return (
        bool(key)
        and isinstance(entry, dict)
        and isinstance(entry.get("localizations", {}), dict)
        and entry.get("shouldTranslate") is not False
        and entry.get("extractionState") != "stale"
    )


def _reset_states(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if isinstance(data.get("value"), str):
        return {"state": "translated", "value": data["value"]}
    return {key: _reset_states(item) for key, item in data.items()}


def _convert_units(node: Node, depth: int) -> None:
    """Make each string unit under `node` a value, and all other strings constants."""
    node.value, nodes = None, node.children or []
    is_localized = depth >= _LOCALIZATION_DEPTH
    unit = nodes[0] if is_localized and [child.key for child in nodes] == ["stringUnit"] else node
    member = find_member(unit, "value") if is_localized and unit.key == "stringUnit" else None
    if member and member.value:
        text, markup = replace_variables(member.value.text, _ARGUMENT)
        flags = get_printf_flags(text, "objc-format")
        placeholder = markup[0].text if markup else None
        node.value = replace(
            member.value, text=text, flags=flags, markup=markup, count_placeholder=placeholder
        )
        state = get_string(unit, "state")
        node.children, node.is_empty = None, not text and state == "new"
        node.needs_review = state != "translated"
        return
    is_plural = is_localized and node.key == "plural"
    node.is_closed = node.is_closed or (is_localized and not is_plural)
    for child in nodes:
        _convert_units(child, depth + 1)
        if is_plural and child.key in PLURAL_CATEGORIES:
            mark_plural_key(child, "")


def _mark_copies_as_empty(source: Node, target: Node) -> None:
    """Mark the units that have the state `new` and repeat the source text."""
    if source.value and target.value and source.value.text == target.value.text:
        is_new = re.search(r'"state"\s*:\s*"new"', target.text[target.start : target.end])
        target.is_empty = is_new is not None
    nodes = {child.key: child for child in target.children or ()}
    for child in source.children or ():
        if child.key in nodes:
            _mark_copies_as_empty(child, nodes[child.key])
