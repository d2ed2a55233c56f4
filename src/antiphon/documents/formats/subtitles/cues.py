"""The cues and lines that all subtitle formats are parsed into."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from antiphon.documents.line_wrapping import get_display_width
from antiphon.documents.passages import InlineTag

DASH = r"[-‐–—]|>>"


@dataclass(frozen=True)
class CueSyntax:
    """The markup inside the cues of one format."""

    tag: re.Pattern[str]  # Has one group, around the whole tag.
    parse_tag: Callable[[str], InlineTag]
    escape: Callable[[str], str]
    unescape: Callable[[str], str] = str
    line_break: str = "\n"

    def strip_markup(self, text: str) -> str:
        return self.unescape(self.tag.sub("", text))

    def measure_width(self, text: str) -> int:
        """Return the displayed width of `text` in columns."""
        return get_display_width(self.strip_markup(text))


@dataclass(frozen=True, slots=True)
class Cue:
    offset: int
    start_seconds: float
    end_seconds: float
    speaker: str = ""  # A sentence continues only into a cue with the same value.


@dataclass(frozen=True, slots=True)
class Line:
    """A line of a cue. Only `text` is translated; `prefix` and `suffix` stay on the line."""

    cue: Cue
    start: int
    prefix: str
    text: str
    suffix: str

    @property
    def raw(self) -> str:
        return self.prefix + self.text + self.suffix

    @property
    def end(self) -> int:
        return self.start + len(self.raw)


def to_seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return (int(hours or 0) * 60 + int(minutes)) * 60 + float(f"{seconds}.{fraction or 0}")


def parse_line(cue: Cue, start: int, row: str, syntax: CueSyntax) -> Line:
    """Split the decorations off `row`, a line at the offset `start`."""
    parts = syntax.tag.split(row)
    # Tags around the whole line stay with the line. Other tags move with their words.
    text_indices = [index for index in range(0, len(parts), 2) if parts[index].strip(" \t\r-‐–—")]
    start_tags = end_tags = ""
    if len(text_indices) == 1:
        (index,) = text_indices
        start_tags, end_tags = "".join(parts[:index]), "".join(parts[index + 1 :])
        row = parts[index]
    content = re.sub(rf"\A(?:[\s♪♫]|{DASH}|&gt;)*+", "", row)
    text = content.rstrip().rstrip("♪♫ ")
    prefix = start_tags + row[: len(row) - len(content)]
    return Line(cue, start, prefix, text, content[len(text) :] + end_tags)


def parse_angle_tag(raw: str) -> InlineTag:
    name = re.match(r"</?([A-Za-z]+)", raw)
    if name is None:
        return InlineTag(raw, "hidden")
    return InlineTag(raw, "close" if raw.startswith("</") else "open", name[1].lower())
