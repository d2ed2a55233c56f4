"""Adding `<note>` elements to an XLIFF unit."""

import re
from collections.abc import Iterator
from html import escape

from antiphon.documents.edits import Edit
from antiphon.documents.formats.attributes import set_attributes
from antiphon.documents.inline_tags import sanitize_translation
from antiphon.text.warnings import TranslationWarning
from antiphon.text.xml_tree import Node

_AUTHOR = "antiphon"


def escape_text(text: str) -> str:
    return escape(text, quote=False).replace("\r", "&#13;")


def get_indent(text: str, node: Node) -> str:
    """Return the newline and indentation before `node`, or "" if it does not start a line."""
    match = re.search(r"\r?\n[ \t]*\Z", text[max(node.start - 200, 0) : node.start])
    return match[0] if match else ""


def format_note(unit: Node, attributes: dict[str, str], content: str) -> str:
    tag = set_attributes(f"<{unit.prefix}note>", attributes)
    return f"{tag}{escape_text(content)}</{unit.prefix}note>"


def format_warning_note(unit: Node, warning: TranslationWarning) -> str:
    names = ("from", "annotates") if unit.tag == "trans-unit" else ("category", "appliesTo")
    attributes = dict(zip(names, (_AUTHOR, "target"), strict=True))
    return format_note(unit, attributes, sanitize_translation(f"{warning.code}: {warning.message}"))


def create_note_edits(text: str, unit: Node, notes: list[str]) -> Iterator[Edit]:
    """Yield the edits that add `notes` to `unit`, where its version's schema allows them."""
    if not notes:
        return
    children = [child for child in unit.elements if child.prefix == unit.prefix]
    if unit.tag == "trans-unit":
        last = [child for child in children if child.tag in ("source", "seg-source", "target")][-1]
        markup = "".join(get_indent(text, last) + note for note in notes)
        yield Edit.from_text(last.end, last.end, markup)
    elif (container := unit.find_child("notes")) and container.children:
        yield Edit.from_text(container.inner_end, container.inner_end, "".join(notes))
    else:
        name, first = f"{unit.prefix}notes", children[0]
        markup = f"<{name}>{''.join(notes)}</{name}>{get_indent(text, first)}"
        yield Edit.from_text(first.start, first.start, markup)
