"""Language-independent splitting into word-like units, without a segmenter or dictionary."""

import re
import unicodedata
from itertools import pairwise

import regex

_HAN = r"\p{Han}"
_HIRAGANA = r"\p{Hiragana}"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
# Thai, Lao, Khmer, Burmese and related scripts, which have no spaces between words.
_UNSPACED = r"[\p{Line_Break=Complex_Context}&&\p{L}]"
_VOWEL_AFTER = r"[\p{M}ะาำๅະາຳຽ]"
_STACKING_SIGN = r"[\u17d2\u1039]"  # Khmer and Burmese: subjoins the next consonant.
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_HAN}{_HIRAGANA}{_KATAKANA}{_UNSPACED}]]"

_UNIT = regex.compile(
    "|".join(
        [
            rf"{_HAN}\p{{M}}*",
            rf"{_LETTER}+(?:[\p{{M}}\u00ad\u200c\u200d]+{_LETTER}*)*",
            # Inflections and particles are adjacent in hiragana; most have one or two characters.
            rf"(?:{_HIRAGANA}[\p{{M}}ー]*){{1,2}}",
            rf"[{_KATAKANA}][{_KATAKANA}\p{{M}}]*",
            # Approximately a syllable: an onset, its vowels, and an optional final consonant.
            rf"\p{{Logical_Order_Exception}}?{_UNSPACED}(?:{_STACKING_SIGN}{_UNSPACED}|{_VOWEL_AFTER})*"
            rf"(?:(?!\p{{Logical_Order_Exception}}){_UNSPACED}"
            rf"(?:\u103a\p{{M}}*|(?!{_VOWEL_AFTER})))?",
            # Any other visible grapheme cluster. The Tibetan syllable separator counts as a space.
            r"(?![\s\p{Cc}\p{Cf}\u0f0b])\X",
        ]
    ),
    regex.VERSION1,
)
# The same rule for Latin letters and common punctuation, where `re` is several times faster.
_LATIN_UNIT = re.compile(r"[0-9a-zß-öø-ɏ]+|[^\x00-\x20\x7f\xa0]")
_SPACED_ASCII_UNIT = re.compile(" *+(?:[0-9A-Za-z]++|.)")
_NOT_LATIN = re.compile(r"[^\x00-\x7f\xa0-©«»°¿×-ɏ‐-‧€]")


def units(text: str) -> list[str]:
    """Split `text` into lowercased words and punctuation marks.

    In a script without spaces, a unit is a Han character, one or two hiragana, a run of katakana,
    or approximately a syllable of Thai and related scripts.
    """
    text = unicodedata.normalize("NFC", text.lower())
    is_latin = text.isascii() or not _NOT_LATIN.search(text)
    return (_LATIN_UNIT if is_latin else _UNIT).findall(text)


def find_unit_spans(text: str) -> list[tuple[int, int]]:
    """Return the (start, end) character offsets in `text` of each of `units(text)`."""
    return [match.span() for match in _UNIT.finditer(text)]


def split_on_spaces(text: str) -> list[str]:
    """Split pre-tokenized text on ASCII spaces only, since segmenters emit U+3000 as a token."""
    return list(filter(None, text.split(" ")))


def split_with_whitespace(text: str) -> tuple[str, ...]:
    """Split `text` into units that keep their leading whitespace, so that they can be rejoined."""
    if text.isascii() and text.isprintable():
        return tuple(_SPACED_ASCII_UNIT.findall(text))
    ends = [0, *(end for _, end in find_unit_spans(text))]
    return tuple(text[start:end] for start, end in pairwise(ends))
