"""Finding the numbers of a text, as spans with values."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from antiphon.text.numbers.equivalents import find_components, find_equivalents
from antiphon.text.numbers.lexicon import load_lexicon
from antiphon.text.numbers.tokens import Token, TokenKind, split_tokens
from antiphon.text.spans import find_spans, mask_spans

_COMPOSABLE_KINDS = (TokenKind.DIGITS, TokenKind.NUMERAL, TokenKind.SCALE)
_MAX_TOKENS_PER_NUMBER = 24
_MAX_SHORT_TEXT_LENGTH = 1000
# What may separate two tokens of one number. `多` and `余` mean "more than": `20多万`.
_TOKEN_GAP = re.compile(r"[\s-]?|\s?[多余餘个]")
# What separates the bounds of a range: a dash or one short word.
_RANGE_GAP = re.compile(r"\s?(?:[-–—~〜～]|[^\W\d]{1,4})\s?[$€£¥]?")
# A Chinese multiplier that starts a unit: `兆瓦` is megawatt, and `百分点` is percentage point.
_UNIT_PREFIX = re.compile("[千兆][瓦米克卡赫帕字焦伏]|百[分帕]")


@dataclass(frozen=True, slots=True)
class Number:
    """A number in a text. `text[start:end]` includes multipliers, but no sign or unit."""

    start: int
    end: int
    value: Decimal
    kind: TokenKind
    """That of the first token: `DIGITS` for `3万`, `NUMERAL` for `三万`."""
    equivalents: frozenset[Decimal] = frozenset()
    """Other values that express the same in this context, such as 20 for the 8 of `8 pm`."""
    components: tuple[frozenset[Decimal], ...] = ()
    """A reading as several numbers, each with its equivalents: 8 and 30 for `8.30`."""

    @property
    def has_digits(self) -> bool:
        return self.kind is TokenKind.DIGITS

    @property
    def readings(self) -> frozenset[Decimal]:
        return self.equivalents | {self.value}


def find_numbers(text: str, language: str) -> tuple[Number, ...]:
    """Return the numbers of `text` in order, except those in placeholders, tags and addresses."""
    # A source is compared with many candidates, and by several checks.
    parse = _parse_short_text if len(text) <= _MAX_SHORT_TEXT_LENGTH else _parse_long_text
    return parse(text, language)


def _parse_numbers(text: str, language: str) -> tuple[Number, ...]:
    if spans := find_spans(text):
        text = mask_spans(text, spans)
    numbers: list[Number] = []
    for tokens in _group_tokens(text, split_tokens(text, load_lexicon(language))):
        start, end, kind = tokens[0].start, tokens[-1].end, tokens[0].kind
        if kind is TokenKind.MONTH and text[start:end] in ("may", "march", "mar"):
            continue
        value = _compute_value(tokens)
        equivalents = find_equivalents(text, start, end, value)
        for reading in tokens[0].values[1:]:
            equivalents |= {_compute_value([tokens[0]._replace(values=(reading,)), *tokens[1:]])}
        if len(tokens) > 1 and _UNIT_PREFIX.match(text, tokens[-1].start):
            equivalents |= {_compute_value(tokens[:-1])}
        # The lower bound of `2 to 3 million` shares the multiplier.
        is_scaled = len(tokens) > 1 and tokens[-1].kind is TokenKind.SCALE
        if is_scaled and numbers and _RANGE_GAP.fullmatch(text, numbers[-1].end, start):
            lower = numbers[-1]
            scaled = {
                lower.value * tokens[-1].values[0],
                lower.value * value / (tokens[0].values[0] or 1),
            }
            numbers[-1] = replace(lower, equivalents=lower.equivalents | scaled)
        components = find_components(text, start, end)
        numbers.append(Number(start, end, value, kind, equivalents, components))
    return tuple(numbers)


_parse_short_text = lru_cache(maxsize=2048)(_parse_numbers)
_parse_long_text = lru_cache(maxsize=2)(_parse_numbers)  # one source and its translation


def _group_tokens(text: str, tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """Group consecutive `tokens` that form one number."""
    group: list[Token] = []
    previous_end = 0
    for token in tokens:
        is_adjacent = token.start < previous_end or _TOKEN_GAP.fullmatch(
            text, previous_end, token.start
        )
        is_after_connector = bool(group) and previous_end > group[-1].end
        previous_end = token.end
        if token.kind is TokenKind.CONNECTOR and is_adjacent:
            continue
        is_joinable = is_adjacent and (not is_after_connector or token.kind is TokenKind.NUMERAL)
        if group and not (is_joinable and _continues_number(text, group, token)):
            yield group
            group = []
        if token.kind is not TokenKind.CONNECTOR:
            group.append(token)
    if group:
        yield group


def _continues_number(text: str, group: list[Token], token: Token) -> bool:
    last = group[-1]
    if last.kind not in _COMPOSABLE_KINDS or len(group) >= _MAX_TOKENS_PER_NUMBER:
        return False
    if token.kind is TokenKind.SCALE:
        return last.kind is not TokenKind.SCALE or last.values != token.values
    if token.kind is TokenKind.DIGITS:  # `3万5000`, but not `5 million 20-year-olds`
        is_east_asian_scale = last.kind is TokenKind.SCALE and text[last.start] >= "\u2e80"
        return is_east_asian_scale and token.values[0] < last.values[0]
    if token.kind is not TokenKind.NUMERAL or last.kind is TokenKind.DIGITS:
        return False
    if last.kind is TokenKind.SCALE:
        return token.values[0] < last.values[0]
    is_after_zero = len(group) > 1 and last.values[0] == 0  # `一百零五`
    return is_after_zero or (last.values[0] in range(100, 1000, 100) and token.values[0] < 100)


def _compute_value(tokens: list[Token]) -> Decimal:
    """Add up `tokens`. A scale multiplies the smaller terms before it."""
    if len(tokens) == 1:
        return tokens[0].values[0]
    terms: list[Decimal] = []
    for index, token in enumerate(tokens):
        value = token.values[0]
        if token.kind is TokenKind.SCALE:
            factors = [terms.pop()] if index and tokens[index - 1].kind is not token.kind else []
            while terms and terms[-1] < value:
                factors.append(terms.pop())
            value *= sum(factors) if factors else 1
        terms.append(value)
    return sum(terms, Decimal(0))
