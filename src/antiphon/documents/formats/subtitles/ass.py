"""Advanced SubStation Alpha subtitles, and their predecessor SSA."""

import re
from collections.abc import Iterator

from antiphon.documents.edits import Edit
from antiphon.documents.formats.subtitles.cues import Cue, CueSyntax, Line, parse_line, to_seconds
from antiphon.documents.formats.subtitles.layout import create_subtitle_edits
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.passages import InlineTag

_DEFAULT_FORMAT = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
_ROW = re.compile(r"(?im)^[ \t]*+(?:\[(?P<section>[^\]\n]++)\]\s*?$|(?P<key>Format|Dialogue):(.*))")
_TIME = re.compile(r"\s*+-?(\d{1,4}):(\d\d?):(\d\d?)(?:[.,:](\d{1,9}))?\s*+")
_TAG = r"\{[^{}\n]*+\}"
_LINE = re.compile(rf"\\[Nn]|((?:{_TAG}|(?!\\[Nn]).)++)")
_DRAWING = re.compile(r"\\p[1-9]")
_KARAOKE = re.compile(r"\\[kK][fot]?\d")


def _parse_tag(raw: str) -> InlineTag:
    if toggle := re.fullmatch(r"\{\\([ibus])([01]?)\}", raw):
        return InlineTag(raw, "open" if toggle[2] == "1" else "close", toggle[1])
    # An override applies up to the next one, so their order matters.
    return InlineTag(raw, "hidden", is_fixed=True)


def _escape_text(text: str) -> str:
    """Replace markup characters with similar ones, since renderers share no escape syntax."""
    return text.translate(str.maketrans("{}\\", "｛｝＼")).replace("\xa0", "\\h")


_SYNTAX = CueSyntax(
    re.compile(f"({_TAG})"),
    _parse_tag,
    _escape_text,
    lambda text: text.replace("\\h", "\xa0"),
    "\\N",
)


class AssFormat(ProseFormat):
    def create_edits(self, text: str) -> Iterator[Edit]:
        return create_subtitle_edits(text, self._parse_lines(text), _SYNTAX)

    def _parse_lines(self, text: str) -> Iterator[Line]:
        names, section, has_sections = _split_names(_DEFAULT_FORMAT), "", False
        karaoke_count = 0
        for row in _ROW.finditer(text):
            if row["section"]:
                section, has_sections = row["section"].lower(), True
            elif row["key"].lower() == "format":
                names = self._parse_format(row) if section == "events" else names
            elif section != "events":
                raise self.source.create_error(row.start(), "Dialogue must follow [Events].")
            else:
                cue, content = self._parse_dialogue(row, names)
                karaoke_count += bool(_KARAOKE.search(content))
                if not _DRAWING.search(content) and not _KARAOKE.search(content):
                    parts = _LINE.finditer(text, row.end() - len(content), row.end())
                    yield from (parse_line(cue, m.start(), m[1], _SYNTAX) for m in parts if m[1])
        if text.strip() and not has_sections:
            raise self.source.create_error(0, "an ASS file must have a section such as [Events].")
        if karaoke_count:
            self.warnings.append(
                f"{self.context.name}: {karaoke_count:,} karaoke lines were not translated, "
                "since their timing belongs to the source's syllables."
            )

    def _parse_format(self, row: re.Match[str]) -> list[str]:
        names = _split_names(row[3])
        if names[-1] != "text" or not {"start", "end"} <= set(names):
            raise self.source.create_error(
                row.start(), "Format must have Start, End and, last, Text."
            )
        return names

    def _parse_dialogue(self, row: re.Match[str], names: list[str]) -> tuple[Cue, str]:
        values = row[3].split(",", len(names) - 1)
        if len(values) < len(names):
            message = f"Dialogue has {len(values)} fields, but Format names {len(names)}."
            raise self.source.create_error(row.start(), message)
        fields, seconds = dict(zip(names, values, strict=True)), []
        for value in (fields["start"], fields["end"]):
            if (time := _TIME.fullmatch(value)) is None:
                message = f"{value[:40]!r} is not a valid time; use the form 0:01:02.50."
                raise self.source.create_error(row.start(), message)
            seconds.append(to_seconds(*time.groups()))
        speaker = ",".join(fields.get(name, "") for name in ("style", "name", "actor"))
        return Cue(row.start(), seconds[0], seconds[1], speaker), values[-1]


def _split_names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]
