"""Comparing the signs of numbers whose absolute value a translation keeps."""

import re
from collections.abc import Sequence
from decimal import Decimal

from antiphon.text.languages import Languages
from antiphon.text.numbers.lexicon import spell_number
from antiphon.text.numbers.parsing import Number, find_numbers

_CONTEXT_LENGTH = 24
# A hyphen is a sign only if it cannot be a bullet, or join words or the bounds of a range.
_SIGN = re.compile(r"(?:(?<![\d\s])\s?−|^−|(?:[^\d\s%]\s|[(（=はが为為])[-－])[$€£¥]?$")
_POSSIBLE_SIGN = re.compile(r"[-－−–‐‑△▲]\s?[$€£¥]?$")
# Words other than CLDR's word for the minus sign.
_NEGATIVE_WORD = re.compile(r"negativ|below|unter null|sous zéro|bajo cero|零下|氷点下|영하")


def find_sign_changes(source: str, translation: str, languages: Languages) -> list[Number]:
    """Return the numbers of `source` that are negative in only one of the two texts."""
    if not re.search(r"[-－−][$€£¥]?\d", f"{source}\n{translation}"):
        return []
    expected, actual = find_numbers(source, languages[0]), find_numbers(translation, languages[1])
    negative = {number.value for number in expected if has_sign(source, number)}
    translated_negative = {number.value for number in actual if has_sign(translation, number)}
    if not (negative or translated_negative):
        return []
    changed = negative & _find_positive_values(translation, actual, languages[1])
    changed |= translated_negative & _find_positive_values(source, expected, languages[0])
    return [number for number in expected if number.value in changed]


def has_sign(text: str, number: Number) -> bool:
    """Return whether a minus sign precedes `number` in `text`."""
    prefix = text[max(0, number.start - 4) : number.start]
    return number.has_digits and number.value != 0 and bool(_SIGN.search(prefix))


def _find_positive_values(text: str, numbers: Sequence[Number], language: str) -> set[Decimal]:
    """Return the values of `numbers` that `text` never marks as negative, by sign or by word."""
    minus_words = {
        negative.replace(positive, "").strip()
        for negative in spell_number(-5, language)[:1]
        for positive in spell_number(5, language)[:1]
    }
    values = {number.value for number in numbers}
    for number in numbers:
        start = max(0, number.start - _CONTEXT_LENGTH)
        context = text[start : number.end + _CONTEXT_LENGTH].casefold()
        if (
            _POSSIBLE_SIGN.search(text, start, number.start)
            or _NEGATIVE_WORD.search(context)
            or any(word and word in context for word in minus_words)
        ):
            values.discard(number.value)
    return values
