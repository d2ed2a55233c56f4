"""The language that a catalog declares, as its root key or in a metadata field."""

import re

from antiphon.catalogs.tree import Catalog, LocaleLabel, Node
from antiphon.text.languages import get_scripts, score_language_match

# Many ordinary keys, such as `app` and `nav`, are three-letter language codes.
_LOCALE = re.compile(r"(?:[a-z]{2}|fil|ckb|kab|ast|yue)(?:[-_](?:[A-Z][a-z]{3}|[A-Z]{2}|\d{3}))*")


def select_locale_root(catalog: Catalog, root: Node) -> Node:
    """Return the child of `root` that is named after a language, as in Rails, or else `root`."""
    nodes = root.children or []
    if not nodes or not all(map(_is_locale_node, nodes)):
        return root
    if len(nodes) > 1:
        codes = ", ".join(node.key for node in nodes[:5])
        message = f"the file has several languages ({codes}). Save each in its own file."
        raise catalog.source.create_error(nodes[1].body_start, message)
    node = nodes[0]
    is_quoted = node.text[node.body_start] in "\"'"
    end = node.body_start + len(node.key) + 2 * is_quoted
    if node.text[node.body_start : end].strip("\"'") != node.key:
        return root
    catalog.label = LocaleLabel(node.key, node.body_start, end)
    node.accepts_comment = False
    return node


def check_label(catalog: Catalog, language: str, option: str) -> None:
    """Raise an error if `catalog` declares another language than `language`, set by `option`."""
    label = catalog.label
    if label and language and get_scripts(language) and get_scripts(label.code):
        if score_language_match(language, label.code):
            return
        message = f"the file's language is {label.code}, not {language}. Check {option}."
        raise catalog.source.create_error(label.start, message)


def _is_locale_node(node: Node) -> bool:
    is_group = node.children is not None or (node.is_empty and not node.value)
    return is_group and bool(_LOCALE.fullmatch(node.key) and get_scripts(node.key))
