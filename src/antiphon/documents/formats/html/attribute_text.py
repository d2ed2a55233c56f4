"""The attributes of an HTML tag that hold text for readers."""

import re
from collections.abc import Iterator
from functools import partial
from html import escape, unescape

from antiphon.documents.edits import Edit
from antiphon.documents.formats.attributes import find_attributes
from antiphon.documents.formats.html.tokenizer import Token, tokenize_html
from antiphon.documents.passages import Passage, serialize_passage
from antiphon.text.spans import is_translatable

_GLOBAL_NAMES = (
    *("alt", "title", "placeholder"),
    *(
        "aria-label",
        "aria-description",
        "aria-placeholder",
        "aria-roledescription",
        "aria-valuetext",
    ),
)
_ELEMENT_NAMES = {
    **dict.fromkeys(("option", "optgroup", "track"), "label"),
    "table": "summary",
    "th": "abbr",
}
_BUTTON_TYPES = ("submit", "button", "reset")
_META_KEY = re.compile(r"(?i)keywords|(?:(?:og|twitter):|dc\.)?(?:title|description|image:alt)")
_PREFILTER = re.compile(rf"(?i)(?:{'|'.join(_GLOBAL_NAMES)}|label|value|content)\s*+=")


def create_attribute_edits(text: str, token: Token) -> Iterator[Edit]:
    """Yield an edit for each translatable attribute of `token`, a tag of the HTML `text`."""
    if not token.has_prose_attributes or not (names := _list_names(token)):
        return
    for match in find_attributes(text, token.start, token.end):
        if match[1].lower() in names and (value := match[2]):
            quote = value[0] if value[0] in "\"'" else ""
            content = unescape(value[1:-1] if quote else value)
            if is_translatable(content):
                yield Edit(*match.span(2), [[content]], partial(_render_value, quote or '"'))


def find_markup_edits(markup: str, language: str) -> list[Edit]:
    """Return the attribute edits for an HTML fragment, with offsets in `markup`."""
    tokens = tokenize_html(markup, language)[0] if _PREFILTER.search(markup) else ()
    return [edit for token in tokens for edit in create_attribute_edits(markup, token)]


def _list_names(token: Token) -> set[str]:
    attributes = token.attributes
    if token.name in ("link", "style", "script"):  # Their title is an identifier.
        return set()
    names = {*_GLOBAL_NAMES, _ELEMENT_NAMES.get(token.name, "")}
    input_type = attributes.get("type", "").lower() if token.name == "input" else None
    # A form sends the value of a submit button that has a name, and its handler may compare it.
    if input_type in _BUTTON_TYPES and not (input_type == "submit" and attributes.get("name")):
        names.add("value")
    if token.name == "meta":
        keys = (attributes.get(name, "") for name in ("name", "property", "itemprop"))
        names = {"content"} if any(map(_META_KEY.fullmatch, keys)) else set()
    return names & attributes.keys()


def _render_value(quote: str, targets: list[Passage]) -> str:
    value = escape(serialize_passage(targets[0]), quote=False)
    return quote + value.replace(quote, "&quot;" if quote == '"' else "&#39;") + quote
