"""The `repetition` check: the translation repeats a phrase that its source has once."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from antiphon.checks.base import CheckInput
from antiphon.text.spans import has_words

_THREEFOLD_WORD = re.compile(r"(\w{1,40})\W*\1\W*\1", re.IGNORECASE)
_MIN_PHRASE_WORDS, _MAX_PHRASE_WORDS = 3, 60
_MIN_PHRASE_CHARACTERS = 6
_MAX_WORD_LENGTH = 20
_MAX_LOOP_CHARACTERS = 40


def check_repetition(pair: CheckInput) -> Iterator[str]:
    words, source_words = pair.translation_words, pair.source_words
    # A loop implies a repeated bigram or a very long word, which is much faster to rule out.
    may_loop = _has_repeated_bigram(words) or max(map(len, words), default=0) > _MAX_WORD_LENGTH
    if may_loop and has_loop(pair.translation_prose, pair.source_prose):
        yield "the output repeats itself"
    elif (phrase := _find_doubled_phrase(words)) and not (
        _has_repeated_bigram(source_words) or _find_doubled_phrase(source_words)
    ):
        yield f'"{" ".join(phrase)}" is repeated'


def has_loop(translation: str, source: str) -> bool:
    """Return whether `translation` has a phrase four times in a row, while `source` does not."""
    return any(map(has_words, _find_fourfold_phrases(translation))) and not _is_repetitive(source)


@lru_cache(maxsize=1)  # The candidates of one source are checked consecutively.
def _is_repetitive(source: str) -> bool:
    return any(_find_fourfold_phrases(source)) or bool(_THREEFOLD_WORD.search(source))


def _find_fourfold_phrases(text: str) -> Iterator[str]:
    """Yield the phrases that occur four times in a row, ignoring case and whitespace.

    A phrase of `period` characters does so where `text` equals itself, shifted by `period`, for
    three periods. One XOR of integers compares the low bytes of all characters at once.
    """
    text = "".join(text.casefold().split())
    low_bytes = int.from_bytes(text.encode("utf-32-le", "surrogatepass")[::4], "little")
    for period in range(1, min(len(text) // 4, _MAX_LOOP_CHARACTERS) + 1):
        differences = (low_bytes ^ low_bytes >> 8 * period).to_bytes(len(text), "little")
        start, zeros = -1, bytes(3 * period)
        while (start := differences.find(zeros, start + 1)) >= 0:
            if text.startswith((phrase := text[start : start + period]) * 4, start):
                yield phrase
                start += 3 * period


def _has_repeated_bigram(words: Sequence[str]) -> bool:
    return len(set(pairwise(words))) < len(words) - 1


def _find_doubled_phrase(words: Sequence[str]) -> Sequence[str]:
    """Return a phrase that occurs twice in a row. A short one counts only if it is all the text."""
    half = len(words) // 2
    if words[:half] == words[half:] and (half > 1 or len("".join(words[:1])) > 2):
        return words[:half]
    last_indices: dict[tuple[str, str], int] = {}
    for index, bigram in enumerate(pairwise(words)):
        period = index - last_indices.get(bigram, index)
        last_indices[bigram] = index
        if _MIN_PHRASE_WORDS <= period <= _MAX_PHRASE_WORDS:
            phrase = words[index : index + period]
            is_long = len("".join(phrase)) >= _MIN_PHRASE_CHARACTERS
            if is_long and phrase == words[index - period : index]:
                return phrase
    return []
