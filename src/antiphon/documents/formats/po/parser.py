"""Parsing and formatting PO entries, with the source offsets that polib does not record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import polib

from antiphon.documents.line_wrapping import get_display_width, split_words
from antiphon.documents.packed_list import Packable
from antiphon.text.source_text import SourceText

_STRING = r'"(?:[^"\\\n]|\\[abfnrtv\\"0-7]|\\x[0-9A-Fa-f])*+"'
_ESCAPE = re.compile(rb"\\(?:x(?P<hex>[0-9A-Fa-f]++)|(?P<octal>[0-7]{1,3})|.)")
_KEYWORD = r"msgctxt|msgid_plural|msgid|msgstr(?:\s*+\[\s*+\d++\s*+\])?"
_FIELD = re.compile(rf"({_KEYWORD})((?:\s*+{_STRING})++)")
# A `domain` directive is skipped like a comment.
_COMMENT = re.compile(rf"#.*|domain\s*+{_STRING}")
_WHITESPACE = re.compile(r"[\s\ufeff]*+")
# The keywords that can follow each keyword. A new entry starts after the last `msgstr`.
_NEXT_KEYWORDS = {
    "": ("msgctxt", "msgid"),
    "msgctxt": ("msgid",),
    "msgid": ("msgstr", "msgid_plural"),
    "msgid_plural": ("msgstr[0]",),
}
_MAX_STRING_WIDTH = 77  # Columns between the quotes, as in gettext's tools.


@dataclass(slots=True)
class Entry(Packable):
    start: int  # The offset of its first comment or keyword.
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # The extracted comments, `#.`.
    fields: dict[str, str] = field(default_factory=dict)  # Values by keyword.
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)  # Offsets by keyword.

    @property
    def target_keywords(self) -> list[str]:
        return [keyword for keyword in self.fields if keyword.startswith("msgstr")]

    @property
    def targets(self) -> dict[str, str]:
        """The non-empty `msgstr` values, by keyword."""
        return {key: self.fields[key] for key in self.target_keywords if self.fields[key]}

    @property
    def target_range(self) -> tuple[int, int]:
        """The offsets that enclose all `msgstr` fields."""
        keywords = self.target_keywords
        return self.ranges[keywords[0]][0], self.ranges[keywords[-1]][1]

    @property
    def is_header(self) -> bool:
        return self.fields["msgid"] == "" and "msgctxt" not in self.fields


def parse_entries(source: SourceText) -> Iterator[Entry]:
    """Yield the entries of `source` in order. Obsolete entries are skipped like comments."""
    text = source.text
    offset, previous = _skip_whitespace(text, 0), ""
    entry = Entry(offset)
    while offset < len(text):
        match = _COMMENT.match(text, offset) or _FIELD.match(text, offset)
        if match is None:
            raise source.create_error(
                offset,
                f"{text[offset : offset + 40].splitlines()[0]!r} is not PO syntax. Check the "
                'keyword and the quotes; inside a string, write \\" and \\\\.',
            )
        keyword = "" if match.re is _COMMENT else "".join(match[1].split())
        is_plural = previous.startswith("msgstr[")
        is_next_form = is_plural and keyword == f"msgstr[{len(entry.target_keywords)}]"
        if previous.startswith("msgstr") and not is_next_form:
            yield entry
            entry, previous = Entry(offset), ""
        if match[0].startswith(("#~", "domain")):
            entry = entry if previous else Entry(_skip_whitespace(text, match.end()))
        elif match[0].startswith(("#,", "#=", "#!")):
            entry.flags += split_flags(match[0][2:])
        elif match[0].startswith("#."):
            entry.notes.append(match[0][2:].strip())
        elif keyword:
            if not is_next_form and keyword not in _NEXT_KEYWORDS[previous]:
                expected = " or ".join(_NEXT_KEYWORDS[previous])
                raise source.create_error(offset, f"expected {expected}, but found {keyword}.")
            try:
                entry.fields[keyword] = _unescape_strings(match[2])
            except UnicodeError as error:
                message = "the escaped bytes are not UTF-8; write the characters unescaped."
                raise source.create_error(offset, message) from error
            entry.ranges[keyword], previous = match.span(), keyword
        offset = _skip_whitespace(text, match.end())
    if previous and not previous.startswith("msgstr"):
        message = 'the last entry has no msgstr; add msgstr "".'
        raise source.create_error(len(text.rstrip()), message)
    if previous:
        yield entry


def split_flags(text: str) -> list[str]:
    """Split the text after `#,` or `#=`. gettext accepts commas and whitespace as separators."""
    return re.findall(r"[^\s,]+", text)


def _skip_whitespace(text: str, offset: int) -> int:
    return _WHITESPACE.match(text, offset).end()  # type: ignore[union-attr]


def _unescape_strings(strings: str) -> str:
    data = (
        _ESCAPE.sub(_unescape_byte, string[1:-1].encode())
        for string in re.findall(_STRING, strings)
    )
    return b"".join(data).decode()


def _unescape_byte(escape: re.Match[bytes]) -> bytes:
    if digits := escape["hex"] or escape["octal"]:
        return bytes([int(digits, 16 if escape["hex"] else 8) % 256])
    return escape[0].decode("unicode_escape").encode()


def format_field(keyword: str, value: str) -> str:
    """Write `keyword` and its quoted `value`, wrapped approximately as gettext's tools do."""
    escaped = _escape_string(value)
    if "\n" not in value and get_display_width(keyword + escaped) < _MAX_STRING_WIDTH:
        return f'{keyword} "{escaped}"'
    rows = []
    for line in re.findall(r"[^\n]*\n|[^\n]+", value):
        rows.append("")
        for word in map(_escape_string, split_words([line])):
            if rows[-1] and get_display_width(rows[-1] + word) > _MAX_STRING_WIDTH:
                rows.append("")
            rows[-1] += word
    if len(rows) > 1 or get_display_width(keyword + "".join(rows)) >= _MAX_STRING_WIDTH:
        rows.insert(0, "")
    return f"{keyword} " + "\n".join(f'"{row}"' for row in rows or [""])


def _escape_string(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", lambda match: f"\\{ord(match[0]):03o}", polib.escape(text))
