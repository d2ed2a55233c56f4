"""Other values that a number can take in a correct translation: times, decades, eras and ratios."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

_CONTEXT_LENGTH = 16

_CLOCK_SUFFIX = re.compile(
    r"[:：]\d\d|\s?(?:[ap]\.?\s?m\b|o['’]clock|uhr\b|h(?:\b|\d)|heures?\b|horas\b|[時时点點시])",
    re.IGNORECASE,
)
_RANGE_SUFFIX = re.compile(r"\s?(?:[-–~〜～]|to|and|bis|und)\s?\d{1,2}(?:[.:]\d\d)?")
_DECADE_SUFFIX = re.compile(r"['’]?s\b|-?er|\s?年代|년대|-?[хе]\b")
_DECADE_PREFIX = re.compile(r"(?:années|años|anni|anos|jaren|década del?)\s$", re.IGNORECASE)
_YEAR_RANGE_PREFIX = re.compile(r"(?<!\d)(\d\d)\d\d\s?[-–/~〜～]\s?$")
# The Gregorian year before the first year of each era.
_ERA_OFFSETS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERA_OFFSETS |= {"民国": 1911, "民國": 1911}
_ERA_BEFORE_YEAR = re.compile(r"年\s?[(（](\d{3,4})年?[)）]")  # `慶長5年（1600年）`
_YEAR_BEFORE_ERA = re.compile(r"(\d{3,4})年\s?[(（]\D{2,4}$")  # `1600年（慶長5年）`
# Suffixes that may multiply the value.
_MULTIPLIERS = [
    (re.compile(pattern), factor)
    for pattern, factor in (
        (r"\s?[kK]\b", 10**3),
        (r"\s?[mM]\b", 10**6),
        (r"\s?[bB]\b", 10**9),
        (r"[割成]|[\s-](?:decades?|Jahrzehnt)", 10),
        (r"\s(?:dozen|Dutzend)", 12),
        (r"\s(?:centuries|Jahrhunderte)|\s?(?:个世纪|世紀)", 100),
    )
]
_AND_A_HALF = re.compile(r"[\s-]and[\s-]a[\s-]half|\s?(?:½|1/2)|\s?[^\W\d]{0,2}半")
_HAN_DIGITS = "一二三四五六七八九"
_DOTTED_PAIR = re.compile(r"(\d\d?)\.(\d\d?)")


def find_equivalents(text: str, start: int, end: int, value: Decimal) -> frozenset[Decimal]:
    """Return the other values of the number at `text[start:end]`, given the text around it."""
    before, after = text[max(0, start - _CONTEXT_LENGTH) : start], text[end : end + _CONTEXT_LENGTH]
    return _collect_equivalents(before, after, value)


@lru_cache(maxsize=1024)  # The candidates of one source mostly agree around a number.
def _collect_equivalents(before: str, after: str, value: Decimal) -> frozenset[Decimal]:
    return frozenset(_iterate_equivalents(before, after, value))


def _iterate_equivalents(before: str, after: str, value: Decimal) -> Iterator[Decimal]:
    if value <= 24 and _is_clock_time(after):
        yield _switch_clock(value)
    is_round = value < 2100 and value % 10 == 0
    if is_round and (_DECADE_SUFFIX.match(after) or _DECADE_PREFIX.search(before)):
        yield from (value % 100,) if value >= 1000 else (value + 1900, value + 2000)
    if value < 2100 and value % 100 == 0 and _DECADE_SUFFIX.match(after):
        yield value / 100 + 1  # `the 1800s` is the 19th century.
    if value < 100:
        if match := _YEAR_RANGE_PREFIX.search(before):
            yield Decimal(match[1]) * 100 + value
        if before.endswith(("'", "’")) or after.startswith("后"):  # `95后` is born after 1995.
            yield from (value + 1900, value + 2000)
        if match := _ERA_BEFORE_YEAR.match(after) or _YEAR_BEFORE_ERA.search(before):
            yield Decimal(match[1])
        elif before[-2:] in _ERA_OFFSETS:
            yield value + _ERA_OFFSETS[before[-2:]]
        if re.match(r"\s?世[纪紀]\s?\w{1,2}\s?年代", after):  # `20世纪80年代` is the 1980s.
            yield from ((value - 1) * 100 + decade for decade in range(0, 100, 10))
        if _AND_A_HALF.match(after):
            yield value + Decimal("0.5")
    for suffix, factor in _MULTIPLIERS:
        if suffix.match(after):
            yield value * factor


def find_components(text: str, start: int, end: int) -> tuple[frozenset[Decimal], ...]:
    """Return a reading of the digits `text[start:end]` as a time, a date or a list, if any."""
    digits, after = text[start:end], text[end : end + _CONTEXT_LENGTH]
    if len(digits) < 3 or digits.isdecimal():
        return ()
    if match := _DOTTED_PAIR.fullmatch(digits):
        first, second = Decimal(match[1]), Decimal(match[2])
        if len(match[2]) == 2 and first <= 24 and second < 60:  # `8.30`
            hours = frozenset([first, _switch_clock(first)])
            return (hours, frozenset([second])) if second else (hours,)
        if re.match(r"\.\s[a-zäöü]", after) and first <= 31 and second <= 12:  # `am 3.5. um`
            return frozenset([first]), frozenset([second])
    if re.fullmatch(r"\d+(?:[ ，]\d+)+", digits):
        return tuple(frozenset([Decimal(part)]) for part in re.findall(r"\d+", digits))
    if re.fullmatch(f"[{_HAN_DIGITS}]{{3,}}", digits):  # `三四五年级` is grades 3, 4 and 5.
        return tuple(frozenset([Decimal(_HAN_DIGITS.index(digit) + 1)]) for digit in digits)
    return ()


def _is_clock_time(suffix: str) -> bool:
    range_end = _RANGE_SUFFIX.match(suffix)
    return bool(_CLOCK_SUFFIX.match(suffix, range_end.end() if range_end else 0))


def _switch_clock(hour: Decimal) -> Decimal:
    """Convert `hour` between the 12-hour and the 24-hour clock."""
    return hour - 12 if hour >= 12 else hour + 12
