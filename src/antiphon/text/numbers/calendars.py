"""Dates in the lunisolar calendar and the eras that Japan used until 1872.

A translator converts them, so their numbers differ from those of a correct translation.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from antiphon.text.numbers.parsing import Number
from antiphon.text.numbers.tokens import TokenKind

_HISTORICAL_YEARS = range(400, 1873)
# A lunisolar date falls this many days after the Western date with the same numbers.
_MIN_OFFSET_DAYS, _MAX_OFFSET_DAYS = 12, 80
_MAX_NUMBER_COUNT = 100  # Dates are compared pairwise.

# An era's name has two kanji, and may be followed by a qualifier. `同` repeats the last one.
_ERA_YEAR = re.compile(
    r"(?:[一-鿿]{2}(?<!明治|大正|昭和|平成|令和)(?:[ _]?[(（]\D{2}[)）])?|同)(\d\d?)年(?![間前後])"
)
_MONTH_AND_DAY = re.compile(r"(?<!\d)(?<!\d{3}年)(?P<month>\d\d?|正)月(?:(?P<day>\d\d?)日)?")
_LUNISOLAR_MARKER = re.compile(r"旧暦|閏\d")
# The same date in the Western calendar, in parentheses after it or before its parentheses.
_WESTERN_DATE_AFTER = re.compile(r"(?: ?[(（]旧暦[)）])? ?[(（]\D{0,5}\d{3,4}年\d\d?月")
_WESTERN_DATE_BEFORE = re.compile(r"\d{3,4}年\d\d?月\d\d?日[(（]\D{2,8}\d{0,2}年閏?$")
_WESTERN_YEAR_AFTER = re.compile(r"[^、。]{0,16}?[(（]\D{0,5}\d{3,4}年")
_WESTERN_YEAR_BEFORE = re.compile(r"\d{3,4}年[\d月日]{0,6}[(（]$")
_DATE_GAP = re.compile(r"(?:st|nd|rd|th|er|\.)?,?\s?(?:of |de |in )?")


class _Date(NamedTuple):
    month: int
    day: int | None
    numbers: tuple[Number, ...]


def find_converted_numbers(
    japanese: str, numbers: Sequence[Number], other_text: str, other_numbers: Sequence[Number]
) -> tuple[set[Number], set[Number]]:
    """Return the `numbers` of `japanese`, and the `other_numbers`, that a conversion explains."""
    converted: set[Number] = set()
    other_converted: set[Number] = set()
    years = [number for number in numbers if _is_year(japanese, number)]
    other_years = [number for number in other_numbers if _is_year(other_text, number)]
    is_historical = years or other_years or _LUNISOLAR_MARKER.search(japanese)
    if not is_historical or len(numbers) + len(other_numbers) > _MAX_NUMBER_COUNT:
        return converted, other_converted
    values = {number.value for number in numbers}
    unmatched_years = [year for year in other_years if year.value not in values]
    for match in _ERA_YEAR.finditer(japanese):
        era_year = _select_numbers(numbers, *match.span(1))
        if _WESTERN_YEAR_AFTER.match(japanese, match.end()) or _WESTERN_YEAR_BEFORE.search(
            japanese, 0, match.start()
        ):
            converted.update(era_year)
        elif unmatched_years:
            converted.update(era_year)
            other_converted.add(unmatched_years.pop(0))
    dates = []
    for match in _MONTH_AND_DAY.finditer(japanese):
        parts = _select_numbers(numbers, *match.span())
        if _WESTERN_DATE_AFTER.match(japanese, match.end()) or _WESTERN_DATE_BEFORE.search(
            japanese, 0, match.start()
        ):
            converted.update(parts)
        else:
            month = 1 if match["month"] == "正" else int(match["month"])
            dates.append(_Date(month, int(match["day"]) if match["day"] else None, parts))
    for date, western in product(dates, _find_western_dates(other_text, other_numbers)):
        if _is_conversion(date, western):
            converted.update(date.numbers)
            other_converted.update(western.numbers)
            if not years:  # `同年`, the same year, may be written out.
                other_converted.update(unmatched_years[:1])
            # The last lunisolar months fall in the next Western year.
            for year, other_year in product(years, other_years):
                if western.month < date.month and other_year.value == year.value + 1:
                    converted.add(year)
                    other_converted.add(other_year)
    return converted, other_converted


def _is_year(text: str, number: Number) -> bool:
    return text[number.start : number.end].isdecimal() and int(number.value) in _HISTORICAL_YEARS


def _select_numbers(numbers: Sequence[Number], start: int, end: int) -> tuple[Number, ...]:
    return tuple(number for number in numbers if start <= number.start < end)


def _find_western_dates(text: str, numbers: Sequence[Number]) -> Iterator[_Date]:
    """Yield each month name of `text`, with the day next to it if there is one."""
    for index, month in enumerate(numbers):
        if month.kind is TokenKind.MONTH:
            days = [
                day
                for day in numbers[max(0, index - 1) : index + 2]
                if day.has_digits
                and day.value <= 31
                and _DATE_GAP.fullmatch(text, min(day.end, month.end), max(day.start, month.start))
            ]
            yield _Date(int(month.value), int(days[-1].value) if days else None, (month, *days))


def _is_conversion(lunisolar: _Date, western: _Date) -> bool:
    month_offset = (western.month - lunisolar.month) % 12
    if lunisolar.day is None or western.day is None:
        return month_offset in (1, 2)
    offset_days = 30 * month_offset + western.day - lunisolar.day
    return _MIN_OFFSET_DAYS <= offset_days <= _MAX_OFFSET_DAYS
