"""SubRip subtitles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from antiphon.documents.edits import Edit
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
from antiphon.documents.passages import Passage
from antiphon.text.source_text import SourceText

_TIME = r"(\d{1,4}):(\d\d?):(\d\d?)(?:[,.:](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_TIMING_LIKE = re.compile(r"\d++:[\d:,.]++\s*-++\s?>|\d+:\d+:\d+[,.]\d+\s")


def _escape_text(text: str) -> str:
    """Replace markup characters with similar ones, since SubRip has no escape syntax."""
    text = re.sub(r"<(?=/?[A-Za-z])([^<>]*+)>", r"‹\1›", text.replace("-->", "→"))
    return re.sub(r"<(?=/?[A-Za-z])", "‹", text).replace("{\\", "{＼").replace("\\N", "＼N")


_SYNTAX = CueSyntax(
    re.compile(r"(</?[A-Za-z][^<>\n]*+>|\{\\[^{}\n]*+\})"), parse_angle_tag, _escape_text
)


class SrtFormat(ProseFormat):
    def create_edits(self, text: str) -> Iterator[Edit]:
        for edit in create_subtitle_edits(text, _parse_lines(self.source), _SYNTAX):
            yield replace(edit, render=partial(_render_without_timings, edit))


def _parse_lines(source: SourceText) -> Iterator[Line]:
    rows = [(match.start(), match[0]) for match in re.finditer(r"(?m)^.*", source.text)]
    cue = None
    for index, (start, row) in enumerate(rows):
        stripped = row.strip().lstrip("\ufeff")
        next_row = rows[index + 1][1].strip() if index + 1 < len(rows) else ""
        if timing := _TIMING.fullmatch(stripped):
            cue = Cue(start, to_seconds(*timing.groups()[:4]), to_seconds(*timing.groups()[4:]))
        elif not stripped or (stripped.isdecimal() and (cue is None or "->" in next_row)):
            continue
        elif cue is None or _TIMING_LIKE.match(stripped):
            raise source.create_error(
                start,
                f"{stripped[:60]!r} is not a valid timing; "
                "use the form 00:01:02,500 --> 00:01:04,000.",
            )
        else:  # Files converted from ASS keep its line break, which players honor.
            for part in re.finditer(r"(?:\\N|((?:(?!\\N).)++))", row):
                if part[1]:
                    yield parse_line(cue, start + part.start(), part[1], _SYNTAX)


def _render_without_timings(edit: Edit, targets: list[Passage]) -> str:
    """Change the first colon of a translated line that would be parsed as a malformed timing."""
    return "\n".join(
        row.replace(":", "∶", 1)
        if _TIMING_LIKE.match(row.strip()) and not _TIMING.fullmatch(row.strip())
        else row
        for row in edit.render(targets).split("\n")
    )
