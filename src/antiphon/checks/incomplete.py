"""The `incomplete` check: the translation is much shorter than its source predicts."""

import math
import re
from collections.abc import Iterator

from antiphon.checks.base import CheckInput
from antiphon.text.languages import get_primary_subtag

_HAN = re.compile("[\u3400-\u9fff]")
# The number of English letters that one character of a script corresponds to.
_HAN_WEIGHT = 3.2
_SCRIPT_WEIGHTS = [
    (re.compile(characters), weight)
    for characters, weight in (
        ("[\u3041-\u30ff\uff66-\uff9f]", 1.4),  # kana
        ("[\uac00-\ud7a3]", 2.2),  # Hangul
        ("[\u0590-\u06ff]", 1.25),  # Hebrew and Arabic, which omit short vowels
        ("[\u1200-\u137f]", 1.7),  # Ethiopic
    )
]
_IGNORED = re.compile(r"[\x00-/:-@\[-`{-¿\u2000-\u206f\u3000-\u3004\u3008-\u303f！-／：-？]+")
_IGNORED_ASCII = bytes(code for code in range(128) if _IGNORED.match(chr(code)))
# The typical weighted length of a text, relative to its English translation.
_LANGUAGE_FACTORS = {"de": 1.2}
_PARENTHETICAL = re.compile(r"[(（\[][^()（）\[\]]*[)）\]]")
_SENTENCE_END = re.compile(r"[.!?。！？؟।][\s\"'”’»」』)）\0]*$")
_UNFINISHED_END = re.compile(r"(?:[^\W_]|[,、，]|\s[\"„«(])\s*$")
_CLAUSE_END = re.compile(r"[,;:.!?](?=\s)|[，、；：。！？](?=.)")

# The limit on the logarithm of the length ratio is -(constant + slope / √source length).
_LIMIT_CONSTANT, _LIMIT_SLOPE = 0.5, 0.6
_UNFINISHED_LIMIT_FACTOR = 0.6
_MIN_SOURCE_LENGTH = 8
# Chinese and Japanese can be much more concise than a long source, so their limits are constant.
_CONCISE_LANGUAGES = ("ja", "zh")
_CONCISE_LIMIT = 0.6
_ALL_CLAUSES_LIMIT = 0.75  # for a translation with as many clauses as its source
_HEADLINE_LIMIT, _MIN_HEADLINE_LENGTH = 0.42, 50  # A headline has no final period.


def check_completeness(pair: CheckInput) -> Iterator[str]:
    if not pair.translation_words:
        # A date or a numeral may be written without letters.
        if pair.source_words and not any(map(str.isalnum, pair.translation_prose)):
            yield "the translation has no text"
        return
    # A translation may omit a gloss or a reading in parentheses.
    source = _PARENTHETICAL.sub("", _PARENTHETICAL.sub("", pair.source_prose))  # They may nest.
    expected = measure_length(source, pair.languages[0])
    if expected < _MIN_SOURCE_LENGTH or len(pair.source_words) < 2:
        return
    ratio = (measure_length(pair.translation_prose, pair.languages[1]) + 1) / (expected + 1)
    if math.log(ratio) < -_compute_limit(pair, source, expected):
        yield f"the translation has only {ratio:.0%} of the expected length"


def _compute_limit(pair: CheckInput, source: str, expected_length: float) -> float:
    """Return the largest acceptable deficit in log length. `source` has no parentheticals."""
    limit = _LIMIT_CONSTANT + _LIMIT_SLOPE / math.sqrt(expected_length)
    is_concise = get_primary_subtag(pair.languages[1]) in _CONCISE_LANGUAGES
    if is_unfinished(pair.source, pair.translation):
        may_be_headline = is_concise and expected_length >= _MIN_HEADLINE_LENGTH
        return _HEADLINE_LIMIT if may_be_headline else limit * _UNFINISHED_LIMIT_FACTOR
    if not is_concise:
        return limit
    has_all_clauses = _count_clauses(pair.translation_prose) >= max(_count_clauses(source), 2)
    return _ALL_CLAUSES_LIMIT if has_all_clauses else _CONCISE_LIMIT


def _count_clauses(text: str) -> int:
    return len(_CLAUSE_END.findall(text)) + 1


def is_unfinished(source: str, translation: str) -> bool:
    """Return whether `source` ends a sentence and `translation` ends in the middle of one."""
    return bool(_SENTENCE_END.search(source[-20:]) and _UNFINISHED_END.search(translation[-20:]))


def compute_length_ratio(pair: CheckInput) -> float:
    """Return the length of the translation, relative to the length that the source predicts."""
    actual = measure_length(pair.translation_prose, pair.languages[1])
    return (actual + 1) / (measure_length(pair.source_prose, pair.languages[0]) + 1)


def measure_length(text: str, language: str) -> float:
    """Return the length of `text` without spaces and punctuation, in English letters."""
    language = get_primary_subtag(language)
    if text.isascii():
        length = float(len(text.encode().translate(None, _IGNORED_ASCII)))
    else:
        text = _IGNORED.sub("", text)
        length = len(text) + sum(
            len(script.findall(text)) * (weight - 1) for script, weight in _SCRIPT_WEIGHTS
        )
        han_count = len(_HAN.findall(text))
        # Formal Japanese has more kanji, and each needs more English letters.
        han_weight = 3 + 2 * han_count / (len(text) + 3) if language == "ja" else _HAN_WEIGHT
        length += han_count * (han_weight - 1)
    return length / _LANGUAGE_FACTORS.get(language, 1.0)
