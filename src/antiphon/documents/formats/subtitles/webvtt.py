"""WebVTT subtitles. Comments, styles, regions, identifiers and cue settings are preserved."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from antiphon.documents.edits import Edit
from antiphon.documents.formats.language_labels import is_other_language, to_language_tag
from antiphon.documents.formats.subtitles.cues import (
    Cue,
    CueSyntax,
    Line,
    parse_angle_tag,
    parse_line,
    to_seconds,
)
from antiphon.documents.formats.subtitles.layout import create_subtitle_edits
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.passages import InlineTag
from antiphon.text.source_text import SourceText

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d)[.,](\d{1,9})"
_TIMING = re.compile(rf"\s*+{_TIME}\s*+-->\s*+{_TIME}(?:\s.*)?")
_BLOCK = re.compile(r"(?m)(?:^(?!\r?$).++\n?)++")
_OTHER_BLOCK = re.compile(r"\s*+(?:NOTE|STYLE|REGION)(?!\S)")
# YouTube's header names the language.
_LANGUAGE_HEADER = re.compile(r"\A(?:(?!\r?\n).++\n)*?Language: *+([\w-]++)")
_JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+(?:"|$)')


def _parse_tag(raw: str) -> InlineTag:
    if raw[1].isdigit():  # Timestamps must increase.
        return InlineTag(raw, "hidden", is_fixed=True)
    return InlineTag(raw, "hidden") if raw.startswith("<rt>") else parse_angle_tag(raw)


_SYNTAX = CueSyntax(
    re.compile(r"(<rt>[^<>\n]*+</rt>|</?[A-Za-z\d][^<>\n]*+>)"),
    _parse_tag,
    lambda text: html.escape(text, quote=False),
    html.unescape,
)


class WebVttFormat(ProseFormat):
    def create_edits(self, text: str) -> Iterator[Edit]:
        if text.strip() and not re.match(r"\s*+WEBVTT(?!\S)", text):
            raise self.source.create_error(0, "a WebVTT file must start with the line WEBVTT.")
        header, language = _LANGUAGE_HEADER.match(text), self.context.target_language
        if header and "-->" not in header[0] and is_other_language(header[1], language):
            yield Edit.from_text(*header.span(1), to_language_tag(language))
        yield from create_subtitle_edits(text, _parse_lines(self.source), _SYNTAX)


def _parse_lines(source: SourceText) -> Iterator[Line]:
    blocks = (block for block in _BLOCK.finditer(source.text) if block[0].strip())
    for block_index, block in enumerate(blocks):
        rows = list(re.compile(".+").finditer(source.text, *block.span()))
        head = list(takewhile(lambda row: "-->" not in row[0], rows))
        if head and _OTHER_BLOCK.match(block[0]) and not _TIMING.search(block[0]):
            continue
        if block_index and len(head) == len(rows):
            raise _create_timing_error(
                source, next((row for row in rows if ">" in row[0]), rows[0])
            )
        lines = list(_parse_cues(source, rows[len(head) :]))
        if lines and not _JSON_START.match(lines[0].raw):  # A metadata track holds no text.
            yield from lines


def _parse_cues(source: SourceText, rows: list[re.Match[str]]) -> Iterator[Line]:
    """Parse `rows`, which start with a timing. Another timing starts a cue even without a gap."""
    cue = Cue(0, 0, 0)
    for row in rows:
        if timing := _TIMING.fullmatch(row[0]):
            times = timing.groups()
            cue = Cue(row.start(), to_seconds(*times[:4]), to_seconds(*times[4:]))
        elif "-->" in row[0]:
            raise _create_timing_error(source, row)
        elif row[0].strip():
            if voice := re.search(r"<v[ .][^<>]*+>", row[0]):
                cue = replace(cue, speaker=voice[0])
            yield parse_line(cue, row.start(), row[0], _SYNTAX)


def _create_timing_error(source: SourceText, row: re.Match[str]) -> Exception:
    return source.create_error(
        row.start(),
        f"{row[0].strip()[:60]!r} is not a valid timing; start each cue with the form "
        "01:02.500 --> 01:04.000, and leave no blank line inside it.",
    )
