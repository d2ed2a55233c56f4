"""Moses-style truecasing: a sentence-initial word takes its most frequent non-initial casing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from antiphon.files import read_lines, write_lines

# Moses also includes the colon, so it detruecases `Note: this` to `Note: This`.
_SENTENCE_TERMINATORS = frozenset(".?!")
_QUOTES = frozenset("\"'“”‘’„«»")
_OPENING_MARKS = _QUOTES | frozenset("([¿¡")


class Truecaser:
    def __init__(self, casing_counts: dict[str, Counter[str]]) -> None:
        """Store `casing_counts`, the frequency of each casing by lowercased word."""
        self._casing_counts = casing_counts
        self._best_casings = {
            key: counts.most_common(1)[0][0] for key, counts in casing_counts.items()
        }

    @classmethod
    def from_corpus(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Count the casings of the words that are not sentence-initial."""
        casing_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for words in sentences:
            for word, is_initial in _flag_sentence_starts(words):
                if not is_initial and word.lower() != word.upper():
                    casing_counts[word.lower()][word] += 1
        return cls(dict(casing_counts))

    def truecase_words(self, words: Sequence[str]) -> list[str]:
        """Recase the words whose casing is unseen or is due to their sentence-initial position."""
        cased = []
        for word, is_initial in _flag_sentence_starts(words):
            key = word.lower()
            if word not in self._casing_counts.get(key, ()) or (
                is_initial and word == key.capitalize()
            ):
                word = self._best_casings.get(key, word)
            cased.append(word)
        return cased

    def save(self, path: Path) -> None:
        """Write the model in Moses format, with lines such as `Apple (2/3) apple (1)`."""
        rows = []
        for counts in self._casing_counts.values():
            (best_casing, best_count), *others = counts.most_common()
            other_entries = "".join(f" {form} ({frequency})" for form, frequency in others)
            rows.append(f"{best_casing} ({best_count}/{counts.total()}){other_entries}")
        write_lines(path, rows)

    @classmethod
    def load(cls, path: Path) -> Self:
        casing_counts = {}
        for row in map(str.split, read_lines(path)):
            counts = (int(frequency.strip("()").partition("/")[0]) for frequency in row[1::2])
            casing_counts[row[0].lower()] = Counter(dict(zip(row[::2], counts, strict=True)))
        return cls(casing_counts)


def detruecase_words(words: Sequence[str]) -> list[str]:
    """Capitalize each sentence-initial word, unless it contains capitals, like iPhone."""
    return [
        word.capitalize() if is_initial and word.islower() else word
        for word, is_initial in _flag_sentence_starts(words)
    ]


def starts_with_capitals(sentences: Iterable[Sequence[str]]) -> bool:
    """Return whether most sentences are capitalized; false for caseless or lowercased text."""
    initial_letters = [
        word[0]
        for words in sentences
        for word, is_initial in _flag_sentence_starts(words)
        if is_initial
    ]
    return sum(map(str.isupper, initial_letters)) > sum(map(str.islower, initial_letters))


def _flag_sentence_starts(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Yield each word and whether it starts a sentence."""
    is_initial, previous = True, ""
    for word in words:
        yield word, is_initial and word not in _OPENING_MARKS
        if word in _QUOTES and previous in ("?", "!"):
            is_initial = False  # "Why?" he asked.
        elif word not in _OPENING_MARKS:
            is_initial = word in _SENTENCE_TERMINATORS
        previous = word
