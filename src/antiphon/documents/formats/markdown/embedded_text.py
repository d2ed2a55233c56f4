"""Text outside Markdown's paragraphs: front matter, titles and alternative text."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from antiphon.documents.edits import Edit
from antiphon.documents.passages import Passage, serialize_passage

_FIELD = re.compile(
    r"(?m)^(?:title|subtitle|description|summary|excerpt|link[Tt]itle|sidebar(?:_label|Title))"
    r"(?::|[ \t]*+(?P<toml>=))[ \t]++(?P<value>[^\r\n]*+(?:[\r\n]++[ \t]++[^\r\n]*+)*+)"
)
_DOUBLE_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"(?!")')
_SINGLE_QUOTED = re.compile(r"'(?:[^']|'')++'")
_BLOCK_HEADER = re.compile(r"[>|][-+]?[ \t\r]*+\n")
_PLAIN = re.compile(r"[^\W_](?:(?!\s#|:\s).)*+", re.DOTALL)
_YAML_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
_ALTERNATIVE_TEXT = re.compile(r"!\[((?:[^\[\]\\]|\\.)++)\](?P<is_label>(?:\[\])?\Z)?")
_LINK_TITLE = re.compile(r'\s"((?:[^"\\]|\\.)++)"\s*+\)\Z')
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_SPECIAL = re.compile(r'[\\`*\[\]<|"{$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])')


def create_front_matter_edits(text: str, start: int, end: int) -> Iterator[Edit]:
    """Yield edits for the displayed fields of the YAML or TOML front matter at `start`."""
    for field in _FIELD.finditer(text, start, end):
        if parsed := _parse_scalar(field["value"], bool(field["toml"])):
            length, value, is_plain = parsed
            offset = field.start("value")
            yield Edit(offset, offset + length, [[value]], partial(_render_scalar, is_plain))


def _parse_scalar(raw: str, is_toml: bool) -> tuple[int, str, bool] | None:
    """Return the length of the string at the start of `raw`, its value and whether it is plain."""
    if match := _DOUBLE_QUOTED.match(raw):
        with suppress(ValueError):
            return match.end(), json.loads(match[0], strict=False), False
    elif (match := _SINGLE_QUOTED.match(raw)) and not raw.startswith("'''"):
        return match.end(), match[0][1:-1].replace("''", "'"), False
    elif not is_toml and (match := _BLOCK_HEADER.match(raw)):
        return len(raw), " ".join(raw[match.end() :].split()), False
    elif not is_toml and (match := _PLAIN.match(raw)) and not raw.startswith(":", match.end()):
        value = match[0].rstrip()
        return (
            None if value.lower() in _YAML_KEYWORDS else (len(value), " ".join(value.split()), True)
        )
    return None


def _render_scalar(is_plain: bool, targets: list[Passage]) -> str:
    value = serialize_passage(targets[0])
    is_safe = (
        value[:1].isalpha()
        and _PLAIN.fullmatch(f"{value} ")
        and value.lower() not in _YAML_KEYWORDS
    )
    return value if is_plain and is_safe else json.dumps(value, ensure_ascii=False)


def create_title_edits(text: str, ranges: Iterable[tuple[int, int]]) -> Iterator[Edit]:
    """Yield edits for quoted titles, in which similar characters replace the delimiters."""
    for start, end in ranges:
        source = text[start:end].rstrip()
        table = {
            ord(old): new
            for old, new in zip("\"'\\<{", "”’＼‹｛", strict=True)
            if old not in source
        }
        if text[start - 1] != "'":
            table.pop(ord("'"), None)
        yield Edit.from_passage(
            start, start + len(source), [source], partial(_replace_characters, table)
        )


def _replace_characters(table: dict[int, str], text: str) -> str:
    return text.translate(table)


def find_link_edits(markup: str) -> list[Edit]:
    """Return edits for the alternative text and title in `markup`, an image or a link's end."""
    edits = []
    if match := _ALTERNATIVE_TEXT.match(markup):
        if match["is_label"] is None:
            edits.append(
                Edit.from_passage(*match.span(1), [_unescape_text(match[1])], _escape_text)
            )
        else:  # The text is also the label, so the label must become explicit.
            render = partial(_render_with_label, match[1])
            edits.append(Edit(0, len(markup), [[_unescape_text(match[1])]], render))
    if match := _LINK_TITLE.search(markup):
        edits.append(Edit.from_passage(*match.span(1), [_unescape_text(match[1])], _escape_text))
    return edits


def _render_with_label(label: str, targets: list[Passage]) -> str:
    return f"![{serialize_passage(targets[0], _escape_text)}][{label}]"


def _unescape_text(text: str) -> str:
    return html.unescape(_ESCAPED.sub(r"\1", re.sub(r"\n[ \t>]*+", " ", text)))


def _escape_text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
