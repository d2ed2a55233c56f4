"""The edits of a subtitle file, which lay out each translation within the file's line limit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise

from antiphon.documents.edits import Edit
from antiphon.documents.formats.subtitles.cues import Cue, CueSyntax, Line
from antiphon.documents.formats.subtitles.grouping import SentenceGrouper
from antiphon.documents.line_wrapping import distribute_words, split_words, unwrap_lines
from antiphon.documents.passages import Passage, balance_tags

# In columns. It is the narrowest limit in use, that of broadcast captions.
_MIN_LINE_LIMIT = 32
_MAX_LINES_PER_CUE = 2


def create_subtitle_edits(text: str, lines: Iterable[Line], syntax: CueSyntax) -> Iterator[Edit]:
    """Yield an edit for each sentence, or run of sentences, in the `lines` of the file `text`."""
    cues = [list(group) for _, group in groupby(lines, key=lambda line: line.cue)]
    widths = [syntax.measure_width(line.raw.strip()) for cue in cues for line in cue]
    layout = _Layout(syntax, max([_MIN_LINE_LIMIT, *widths]))
    line_counts = {cue[0].cue: len(cue) for cue in cues}
    for group in SentenceGrouper(cues, syntax).group_lines():
        parts = enumerate(syntax.tag.split(unwrap_lines("\n".join(line.text for line in group))))
        passage = balance_tags(
            syntax.parse_tag(part) if index % 2 else syntax.unescape(part) for index, part in parts
        )
        gaps = ["", *(text[line.end : next_line.start] for line, next_line in pairwise(group))]
        available_line_count = sum(
            sentence_line_count + max(_MAX_LINES_PER_CUE - line_counts[cue], 0)
            for cue, sentence_line_count in Counter(line.cue for line in group).items()
        )
        yield Edit(
            group[0].start,
            group[-1].end,
            [passage],
            partial(layout.render_lines, group, gaps),
            max_length=available_line_count * (layout.max_width + 1) - 1,
        )


@dataclass(frozen=True)
class _Layout:
    syntax: CueSyntax
    max_width: int

    def render_lines(self, lines: list[Line], gaps: list[str], targets: list[Passage]) -> str:
        words = split_words(targets[0], self.syntax.escape)
        measure_width = self.syntax.measure_width
        texts = distribute_words(words, [measure_width(line.text) for line in lines], measure_width)
        fitted: list[str] = []
        for _, group in groupby(zip(lines, texts, strict=True), key=lambda pair: pair[0].cue):
            fitted += self._fit_cue(list(group))
        parts: list[str] = []
        displayed = ""
        cue: Cue | None = None
        for line, gap, text in zip(lines, gaps, fitted, strict=True):
            if text or line.cue != cue:
                # A cue that gets no words repeats the previous line.
                displayed = text or displayed
                parts += [gap, line.prefix, displayed, line.suffix]
            else:
                parts += self.syntax.tag.findall(line.prefix + line.suffix)
            cue = line.cue
        return "".join(parts)

    def _fit_cue(self, pairs: list[tuple[Line, str]]) -> list[str]:
        """Return a text for each (line, text) of a cue. The last can hold additional lines."""
        texts = [text for _, text in pairs]
        margin = max(self.syntax.measure_width(line.prefix + line.suffix) for line, _ in pairs)
        max_width = max(self.max_width - margin, 1)
        if all(self.syntax.measure_width(text) <= max_width for text in texts):
            return texts
        words = split_words([unwrap_lines("\n".join(filter(None, texts)))])
        row_count = len(self._wrap_words(words, max_width))
        # The narrowest width that needs no more rows gives the most even ones.
        low, high = 1, max_width
        while low < high:
            middle = (low + high) // 2
            fits = len(self._wrap_words(words, middle)) <= row_count
            low, high = (low, middle) if fits else (middle + 1, high)
        rows, last_index = self._wrap_words(words, high), len(texts) - 1
        rows += [""] * (len(texts) - len(rows))
        return [*rows[:last_index], self.syntax.line_break.join(rows[last_index:])]

    def _wrap_words(self, words: list[str], max_width: int) -> list[str]:
        rows, column = [""], 0
        for word in words:
            word_width = self.syntax.measure_width(word.rstrip(" "))
            if column and word_width and column + word_width > max_width:
                rows.append("")
                column = 0
            rows[-1] += word
            column += self.syntax.measure_width(word)
        return [row.strip(" ") for row in rows]
