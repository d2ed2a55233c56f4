"""Synthetic training pairs that teach a model to copy, and to accept informal spelling.

Each is a variant of a real pair. A model that has never seen an unknown number, name or
placeholder replaces it with a frequent one.
"""

import random
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from antiphon.files.chunking import batch_by_size
from antiphon.text.languages import Pair
from antiphon.text.spans import PLACEHOLDER_LETTERS
from antiphon.text.units import find_unit_spans

# Integers of several digits. A single digit or a suffix, as in `21st`, affects the grammar.
_NUMBER = regex.compile(r"(?<![\d\p{LC}]|\d[.,:])[0-9０-９]{2,6}(?![\d\p{LC}]|[.,:]\d)")
_CAPITALIZED_WORD = regex.compile(r"(?<![\p{LC}-])\p{Lu}\p{Ll}{2,}(?![\p{LC}-])")
_FINAL_PERIOD = regex.compile(r"(?<=[\p{L}\p{N}]) ?[.。．।]$")
_MAX_VARIANTS_PER_PAIR = 4
_NAME_SAMPLE_CHARACTERS, _MAX_NAME_COUNT, _MIN_NAME_FREQUENCY = 1_000_000, 100, 6
# A name and its translation must each predict the other with this probability.
_MIN_COOCCURRENCE = 0.7
_MAX_PHRASE_UNITS, _PHRASE_SAMPLE_SIZE = 4, 20


def generate_variants(open_pairs: Callable[[], Iterable[Pair]]) -> Iterator[Pair]:
    """Yield variants of the pairs that `open_pairs` returns: about 6 for every 100."""
    samples = batch_by_size(open_pairs(), lambda pair: sum(map(len, pair)), _NAME_SAMPLE_CHARACTERS)
    variator = _Variator(find_name_translations(next(samples, [])))
    # Each function, its variants per pair of the corpus, and the most that one pair may give.
    kinds = [
        (variator.replace_numbers, 0.015, _MAX_VARIANTS_PER_PAIR),
        (variator.replace_names, 0.025, _MAX_VARIANTS_PER_PAIR),
        (variator.change_source_case, 0.01, 1),
        (remove_final_periods, 0.01, 1),
    ]
    counts = [0] * len(kinds)
    for pair_count, pair in enumerate(open_pairs(), 1):
        for index, (create_variant, rate, max_count) in enumerate(kinds):
            for _ in range(min(max_count, int(rate * pair_count) - counts[index])):
                if (variant := create_variant(pair)) == pair:
                    break
                counts[index] += 1
                yield variant


def find_name_translations(pairs: Sequence[Pair]) -> dict[str, str]:
    """Map frequent capitalized words of either side to their translations, in lower case."""
    side_texts = ["\n".join(pair[side] for pair in pairs) for side in (0, 1)]
    translations = {}
    for side in (0, 1):
        lowercase_words = set(regex.findall(r"\b\p{Ll}+", side_texts[side]))
        inner_words = set(regex.findall(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+", side_texts[side]))
        contexts = defaultdict(list)  # the other side of each pair that has the name
        for pair in pairs:
            for word in dict.fromkeys(_CAPITALIZED_WORD.findall(pair[side])):
                if word in inner_words and word.lower() not in lowercase_words:
                    contexts[word].append(pair[1 - side].lower())
        other_text = side_texts[1 - side].lower()
        for name in sorted(contexts, key=lambda name: -len(contexts[name]))[:_MAX_NAME_COUNT]:
            if phrase := _find_specific_phrase(contexts[name], other_text):
                translations[name] = phrase
    return translations


def _find_specific_phrase(sentences: Sequence[str], corpus_text: str) -> str | None:
    """Return the longest phrase that most `sentences` have, and the rest of the corpus rarely."""
    if len(sentences) < _MIN_NAME_FREQUENCY:
        return None
    sample = sentences[:_PHRASE_SAMPLE_SIZE]
    counts = Counter(phrase for text in sample for phrase in _list_phrases(text))
    shared = [item for item, count in counts.items() if count >= _MIN_COOCCURRENCE * len(sample)]
    for phrase in sorted(shared, key=len, reverse=True):
        if len(sentences) >= _MIN_COOCCURRENCE * corpus_text.count(phrase):
            return phrase
    return None


def _list_phrases(text: str) -> list[str]:
    """Return the distinct runs of units in `text` that consist only of letters."""
    spans = find_unit_spans(text)
    phrases = (
        text[start:end]
        for index, (start, _) in enumerate(spans)
        for _, end in spans[index : index + _MAX_PHRASE_UNITS]
    )
    return list(dict.fromkeys(filter(str.isalpha, phrases)))


def remove_final_periods(pair: Pair) -> Pair:
    """Remove the final period of both sides, as in a heading or a label, if both have one."""
    source, target = (_FINAL_PERIOD.sub("", text) for text in pair)
    return pair if source == pair[0] or target == pair[1] else (source, target)


class _Variator:
    """Random edits. Each returns the pair unchanged if it does not apply."""

    def __init__(self, name_translations: dict[str, str]) -> None:
        self._name_translations, self._rng = name_translations, random.Random(0)

    def replace_numbers(self, pair: Pair) -> Pair:
        """Give new digits to the numbers that occur on both sides."""
        if not (source_values := set(map(int, _NUMBER.findall(pair[0])))):
            return pair
        shared = sorted(source_values.intersection(map(int, _NUMBER.findall(pair[1]))))
        new_values = {value: self._draw_number(len(str(value))) for value in shared if value > 12}

        def replace_number(match: regex.Match[str]) -> str:
            if (digits := new_values.get(int(match[0]))) is None:
                return match[0]
            zero = ord(match[0][0]) - unicodedata.digit(match[0][0])
            return "".join(chr(zero + int(digit)) for digit in digits)

        return _NUMBER.sub(replace_number, pair[0]), _NUMBER.sub(replace_number, pair[1])

    def replace_names(self, pair: Pair) -> Pair:
        """Replace each name and its translation with a placeholder or with an unseen word."""
        sides, letters = list(pair), iter(self._rng.sample(PLACEHOLDER_LETTERS[:6], 6))
        for side in (0, 1):
            for name in _CAPITALIZED_WORD.findall(pair[side]):
                if name not in self._name_translations or name not in sides[side]:
                    continue
                patterns = {side: name, 1 - side: self._name_translations[name]}
                parts = [_split_at_word(sides[index], patterns[index]) for index in (0, 1)]
                if len(parts[0]) == len(parts[1]) > 1:
                    is_placeholder = self._rng.random() < 0.5
                    word = (is_placeholder and next(letters, "")) or self._draw_word()
                    sides = [word.join(part) for part in parts]
        return sides[0], sides[1]

    def change_source_case(self, pair: Pair) -> Pair:
        """Write the source in lower case or in title case, and keep the target."""
        source, target = pair
        return self._rng.choice([source.lower(), string.capwords(source)]), target

    def _draw_number(self, digit_count: int) -> str:
        return str(self._rng.randrange(max(13, 10 ** (digit_count - 1)), 10**digit_count))

    def _draw_word(self) -> str:
        syllables = (
            self._rng.choice("bcdfghjklmnprstvwyz") + self._rng.choice("aeiou")
            for _ in range(self._rng.randint(2, 3))
        )
        return "".join(syllables).capitalize()


def _split_at_word(text: str, word: str) -> list[str]:
    """Split `text` at each `word`, ignoring case, that is not part of a longer cased word."""
    return regex.split(rf"(?<!\p{{LC}})(?i:{regex.escape(word)})(?!\p{{LC}})", text)
