"""Splitting text into numeric tokens: digit strings, numerals and multipliers."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from antiphon.text.numbers.lexicon import WORD_PATTERN, NumberLexicon


class TokenKind(Enum):
    DIGITS = auto()
    NUMERAL = auto()
    SCALE = auto()  # a multiplier, such as `million` or `万`
    ORDINAL = auto()
    MONTH = auto()
    IMPLIED = auto()  # a word that only implies a value, such as `dozen`
    CONNECTOR = auto()


class Token(NamedTuple):
    start: int
    end: int
    kind: TokenKind
    values: tuple[Decimal, ...]  # the possible readings, the most probable first


_HAN_DIGITS = {
    character: value
    for value, characters in enumerate(
        ["〇零", "一壱壹", "二两兩弐贰貳", "三叁", "四", "五", "六", "七", "八", "九"]
    )
    for character in characters
}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4}
_HAN_SCALES |= {"億": 10**8, "亿": 10**8, "兆": 10**12}
_HAN_IMPLIED = {"半": (30, 50), "双": (2,), "雙": (2,), "両": (2,), "俩": (2,), "首": (1,)}
_HAN_IMPLIED |= {"初": (1,), "元": (1,), "廿": (20,)}
_KANA_NUMERALS = {"ひとつ": 1, "ひとり": 1, "ふたつ": 2, "ふたり": 2, "みっつ": 3, "ゼロ": 0}
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10}
_MAX_WORD_LENGTH = 80

# Commas and periods are decimal or group separators, depending on the language.
_DIGITS_PATTERN = (
    r"\d{1,3}(?P<group>[,.，'’٬ \u00a0\u2009\u202f])(?:\d\d,){0,6}\d{3}(?:(?P=group)\d{3})*+(?!\d)"
    r"(?:(?!(?P=group))[.,．٫]\d++)?(?![.,]\d)"
    r"|(?<!\d[.,])\d++[.,．٫]\d++(?![.,．]\d)"
    r"|(?<![\w.,)])\.\d++(?![.,]\d)"
    r"|\d++"
)


def split_tokens(text: str, lexicon: NumberLexicon) -> Iterator[Token]:
    """Yield the numeric tokens of `text` in order."""
    matches = list(_compile_token_pattern().finditer(text))
    phrase_end = 0
    for index, match in enumerate(matches):
        token, group = match[0], match.lastgroup
        if group == "word" and _is_ordinary_word(token, lexicon):
            continue
        start, end = match.span()
        if start < phrase_end:
            continue
        if group == "digits":
            yield Token(start, end, TokenKind.DIGITS, _parse_digits(token, lexicon))
        elif group == "han":
            yield from _read_han(token, start)
        elif group == "fraction":
            yield Token(start, end, TokenKind.IMPLIED, (Decimal(str(unicodedata.numeric(token))),))
        else:
            word = token.casefold()
            if word in lexicon.phrase_prefixes:
                word, end = _match_phrase(text, matches[index : index + 5], lexicon)
                phrase_end = end
            for kind, values in _read_word(word, token.isupper(), lexicon):
                yield Token(start, end, kind, values)


@lru_cache(maxsize=1 << 16)
def _is_ordinary_word(token: str, lexicon: NumberLexicon) -> bool:
    word = token.casefold()
    return word not in lexicon.phrase_prefixes and not _read_word(word, token.isupper(), lexicon)


def _parse_digits(digits: str, lexicon: NumberLexicon) -> tuple[Decimal, ...]:
    """Return the readings of `digits`. `2,500` has two if the language does not decide."""
    if digits.isdecimal():
        return (Decimal(digits),)
    digits = unicodedata.normalize("NFKC", digits)
    separators = re.findall(r"\D", digits)
    as_integer = Decimal(re.sub(r"\D", "", digits))
    if not separators or separators[-1] not in ".,٫" or separators.count(separators[-1]) > 1:
        return (as_integer,)
    whole, separator, fraction = digits.rpartition(separators[-1])
    as_decimal = Decimal(re.sub(r"\D", "", whole) + "." + fraction)
    may_be_grouped = len(fraction) == 3 and len(whole) <= 3 and as_decimal >= 1
    if not may_be_grouped or separator in (lexicon.decimal_separator, "٫"):
        is_indian_grouping = separator == "," and "," in whole
        return (as_integer if is_indian_grouping else as_decimal,)
    return (as_integer,) if separator == lexicon.group_separator else (as_integer, as_decimal)


def _read_han(token: str, start: int) -> Iterator[Token]:
    end = start + len(token)
    if token in _HAN_SCALES:
        yield Token(start, end, TokenKind.SCALE, (Decimal(_HAN_SCALES[token]),))
    elif token in _HAN_IMPLIED:
        yield Token(start, end, TokenKind.IMPLIED, tuple(map(Decimal, _HAN_IMPLIED[token])))
    elif token in _KANA_NUMERALS:
        yield Token(start, end, TokenKind.IMPLIED, (Decimal(_KANA_NUMERALS[token]),))
    elif len(token) == 2 and "〇" not in token:  # `两三` is two or three, not 23.
        yield from _read_han(token[0], start)
        yield from _read_han(token[1], start + 1)
    else:
        digits = "".join(str(_HAN_DIGITS[character]) for character in token)
        yield Token(start, end, TokenKind.NUMERAL, (Decimal(digits),))


def _match_phrase(
    text: str, matches: list[re.Match[str]], lexicon: NumberLexicon
) -> tuple[str, int]:
    """Return the longest numeral phrase that starts at `matches[0]`, and its end offset."""
    longest = phrase, end = matches[0][0].casefold(), matches[0].end()
    for match in matches[1:]:
        if phrase not in lexicon.phrase_prefixes or text[end : match.start()] not in (" ", "-"):
            break
        phrase, end = f"{phrase} {match[0].casefold()}", match.end()
        if phrase in lexicon.cardinals or phrase in lexicon.ordinals:
            longest = phrase, end
    return longest


@lru_cache(maxsize=4096)
def _read_word(
    word: str, is_uppercase: bool, lexicon: NumberLexicon
) -> tuple[tuple[TokenKind, tuple[Decimal, ...]], ...]:
    """Return the kind and values of each token in `word`. A compound has several tokens."""
    for kind, table in (
        (TokenKind.NUMERAL, lexicon.cardinals if word not in lexicon.scales else {}),
        (TokenKind.SCALE, lexicon.scales),
        (TokenKind.ORDINAL, lexicon.ordinals),
        (TokenKind.MONTH, lexicon.months),
    ):
        if word in table:
            return ((kind, (Decimal(table[word]),)),)
    if word in lexicon.implied_values:
        return ((TokenKind.IMPLIED, tuple(map(Decimal, lexicon.implied_values[word]))),)
    if word in lexicon.connectors:
        return ((TokenKind.CONNECTOR, ()),)
    if is_uppercase and re.fullmatch("x{0,3}(?:ix|iv|v?i{0,3})", word):
        digits = [_ROMAN_DIGITS[letter] for letter in word.upper()]
        value = sum(-left if left < right else left for left, right in pairwise([*digits, 0]))
        return ((TokenKind.IMPLIED, (Decimal(value),)),)
    parts = _split_compound(word, lexicon)
    return tuple(token for part in parts for token in _read_word(part, False, lexicon))


def _split_compound(word: str, lexicon: NumberLexicon) -> list[str]:
    """Split `zweitausendfünf` into numerals by longest match. Return [] for any other word."""
    if len(word) > _MAX_WORD_LENGTH or not any(scale in word for scale in lexicon.scales):
        return []
    parts: list[str] = []
    tables = lexicon.cardinals, lexicon.scales, lexicon.connectors
    while word:
        prefixes = (word[:end] for end in range(len(word), 0, -1))
        part = next((prefix for prefix in prefixes if any(prefix in t for t in tables)), None)
        if part is None:
            # Korean attaches counters and particles: `3만원`.
            is_hangul = "가" <= word[0] <= "힣"
            return parts if is_hangul else []
        parts.append(part)
        word = word.removeprefix(part)
    return parts


@cache
def _compile_token_pattern() -> re.Pattern[str]:
    han = f"[{''.join(_HAN_DIGITS)}]+|[{''.join([*_HAN_SCALES, *_HAN_IMPLIED])}]"
    return re.compile(
        rf"(?=[\d.])(?P<digits>{_DIGITS_PATTERN})|(?P<han>{han}|{'|'.join(_KANA_NUMERALS)})"
        rf"|(?P<fraction>[¼-¾⅐-⅞])|(?P<word>{WORD_PATTERN})"
    )
