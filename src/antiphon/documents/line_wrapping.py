"""Unwrapping hard-wrapped text, and breaking a translation into lines."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate, pairwise

import regex

from antiphon.documents.passages import Passage
from antiphon.text.spans import find_span_ranges

# Chinese and Japanese characters and punctuation. Korean is also wide, but uses spaces.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u303f\uff01-\uff9f]"
_WHITESPACE = regex.compile(r"[ \t\r\n]+")
_UNSPACED_LINE_BREAK = regex.compile(rf"(?<={_UNSPACED})[ \t\r]*+\n[ \t\r\n]*+(?={_UNSPACED})")
_ENDS_UNSPACED = regex.compile(rf"(?r){_UNSPACED}[\p{{Pe}}\p{{Pf}}…]*\Z")
_ENDS_SENTENCE = regex.compile(r"(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"'*_]*\s*\Z")
_FIRST_LETTER = regex.compile(r"[\s\p{Ps}\p{Pi}\"']*+(.)")
_SPACE_BREAKS = regex.compile(r"(?<= )(?=[^ ])")
# Kinsoku: no line starts with closing punctuation or a small kana, or ends with an open bracket.
_ALL_BREAKS = regex.compile(
    rf"(?<= )(?=[^ ])|(?<={_UNSPACED})(?<!\p{{Ps}})(?={_UNSPACED})"
    r"(?![\p{P}\p{M}\p{Line_Break=CJ}\p{Line_Break=NS}])"
)
# A break after punctuation is preferred up to this many columns from the proportional position.
_CLAUSE_BONUS_COLUMNS = 10


def get_display_width(text: str) -> int:
    """Return the width of `text` in terminal columns."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if not unicodedata.combining(character)
    )


def unwrap_lines(text: str) -> str:
    """Collapse whitespace. A line break between Chinese or Japanese characters is removed."""
    return _WHITESPACE.sub(" ", _UNSPACED_LINE_BREAK.sub("", text))


def ends_unspaced(text: str) -> bool:
    """Check whether `text` ends in a script that is written without spaces."""
    return bool(_ENDS_UNSPACED.match(text))


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.match(text))


def continues_sentence(line: str, next_line: str) -> bool:
    """Check whether `line` ends with a comma, or is unterminated before a lowercase letter."""
    first_letter = _FIRST_LETTER.match(next_line)
    if first_letter is None or not line.strip() or ends_sentence(line):
        return False
    return first_letter[1].islower() or line.rstrip().endswith((",", "、", "，"))


def split_words(
    passage: Passage, escape: Callable[[str], str] = str, at_spaces_only: bool = False
) -> list[str]:
    """Serialize `passage` and split it at line break opportunities, keeping trailing spaces."""
    breaks = _SPACE_BREAKS if at_spaces_only else _ALL_BREAKS
    words: list[list[str]] = [[]]
    for part in passage:
        chunks = _split_outside_spans(escape(part), breaks) if isinstance(part, str) else [part.raw]
        if words[-1] and words[-1][-1].endswith(" ") and not chunks[0].startswith(" "):
            words.append([])
        words[-1].append(chunks[0])
        words += [[chunk] for chunk in chunks[1:]]
    return ["".join(word) for word in words]


def _split_outside_spans(text: str, breaks: regex.Pattern) -> list[str]:
    protected = {index for start, end in find_span_ranges(text) for index in range(start + 1, end)}
    offsets = [match.start() for match in breaks.finditer(text) if match.start() not in protected]
    return [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]


def wrap_words(
    words: list[str], max_width: int, can_start_line: Callable[[str], bool] = bool
) -> list[str]:
    """Fill lines of `max_width` columns, breaking only before words that `can_start_line`."""
    lines: list[list[str]] = [[]]
    column = 0
    for word in words:
        overflows = column and column + get_display_width(word.rstrip(" ")) > max_width
        if overflows and can_start_line(word):
            lines.append([])
            column = 0
        lines[-1].append(word)
        _, newline, last_line = word.rpartition("\n")
        column = get_display_width(last_line) + (0 if newline else column)
    return ["".join(line).rstrip(" ") for line in lines]


def distribute_words(
    words: list[str], weights: list[int], measure_width: Callable[[str], int]
) -> list[str]:
    """Build one line per weight, with proportional widths. Lines are empty if `words` run out."""
    offsets = [0, *accumulate(map(measure_width, words))]
    scale = offsets[-1] / max(sum(weights), 1)
    breaks = [0]
    for line_count, ideal in enumerate(accumulate(weight * scale for weight in weights[:-1]), 1):
        low = min(breaks[-1] + 1, len(words))
        high = max(len(words) - (len(weights) - line_count), low)
        nearest = min(max(bisect_left(offsets, ideal), low), high)
        costs = {
            index: abs(offsets[index] - ideal)
            - _CLAUSE_BONUS_COLUMNS * _ends_clause(words[index - 1])
            for index in range(max(nearest - 5, low), min(nearest + 5, high) + 1)
        }
        breaks.append(min(costs, key=costs.__getitem__))
    return ["".join(words[start:end]).strip(" ") for start, end in pairwise([*breaks, len(words)])]


def _ends_clause(word: str) -> bool:
    return ends_sentence(word) or word.rstrip().endswith((",", ";", ":", "、", "，", "；", "："))
