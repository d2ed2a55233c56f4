"""Escapes and markup inside the values of catalogs."""

import re
from collections import deque
from collections.abc import Callable, Mapping

from antiphon.catalogs.tree import Markup, Value
from antiphon.text.source_text import SourceText
from antiphon.text.spans import find_reserved_characters

_CONTROL_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_BACKSLASH_ESCAPE = re.compile(r"\\(?:[uU]([0-9A-Fa-f]{4})|(.)|$)", re.DOTALL)


def decode_backslashes(
    raw: str, escapes: dict[str, str], letters: Mapping[str, str] = _CONTROL_ESCAPES
) -> str:
    """Decode the backslash escapes of `raw`, and record their spelling in `escapes`."""

    def decode_escape(match: re.Match[str]) -> str:
        character = chr(int(match[1], 16)) if match[1] else letters.get(match[2], match[2] or "")
        if character.strip(" ") and not character.isalnum():
            escapes[character] = match[0]
        return character

    return _BACKSLASH_ESCAPE.sub(decode_escape, raw) if "\\" in raw else raw


def join_surrogates(text: str, source: SourceText, offset: int) -> str:
    """Combine the surrogate pairs that escapes gave in `text`, which is at `offset`."""
    if not _SURROGATE.search(text):
        return text
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError as error:
        message = "a \\u escape is an unpaired surrogate. Complete the pair, or remove it."
        raise source.create_error(offset, message) from error


def escape_characters(text: str, value: Value, required: Mapping[str, str]) -> str:
    """Escape the `required` characters of `text`, and those that `value` has as escapes."""
    return text.translate(str.maketrans({**required, **(value.escapes or {})}))


def escape_non_ascii(text: str) -> str:
    """Write each character above U+007F as the `\\u` escapes of its UTF-16 code units."""
    return re.sub(
        "[^\0-\x7f]+",
        lambda match: "\\u" + match[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"),
        text,
    )


def restore_markup(text: str, value: Value, escape: Callable[[str], str]) -> str:
    """Write the markup of `value` verbatim, and the rest of `text` through `escape`."""
    if not value.markup:
        return escape(text)
    spellings: dict[str, deque[str]] = {}
    for markup in value.markup:
        spellings.setdefault(markup.text, deque()).append(markup.raw)
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    parts = re.split(f"({pattern})", text)
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = spellings[part][0]
            spellings[part].rotate(-1)
        else:
            parts[index] = escape(part)
    return "".join(parts)


def replace_variables(text: str, variable: re.Pattern[str]) -> tuple[str, list[Markup]]:
    """Replace each `variable`, which is not a protected span, with its group 1 in braces."""
    markup = [Markup(f"{{{match[1]}}}", match[0]) for match in variable.finditer(text)]
    return variable.sub(r"{\1}", text), markup


def get_printf_flags(text: str, flag: str) -> tuple[str, ...]:
    """Return `(flag,)` if `text` has a printf directive. Otherwise `%` needs no escape."""
    return (flag,) if "%" in text and "%" in find_reserved_characters(text) else ()
