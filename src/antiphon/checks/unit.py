"""The `unit` check: a value is kept, but its unit or currency has changed."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from antiphon.checks.base import CheckInput
from antiphon.text.numbers.lexicon import load_locale
from antiphon.text.numbers.parsing import find_numbers

_UNITS_BY_CATEGORY = {
    "length": "kilometer meter centimeter millimeter mile yard foot inch nautical-mile",
    "area": "square-kilometer square-meter square-mile square-foot hectare acre",
    "volume": "liter milliliter gallon pint cubic-meter",
    "mass": "kilogram gram milligram pound ounce stone",
    "speed": "kilometer-per-hour mile-per-hour",
    "temperature": "celsius fahrenheit",
    "duration": "year month week day hour minute second millisecond",
    "digital": "terabyte gigabyte megabyte kilobyte byte gigabit megabit bit",
    "concentr": "percent",
}
# `70 mph` may become `時速70マイル`, where the unit after the number is the distance.
_SPEED_DISTANCES = {"kilometer-per-hour": "kilometer", "mile-per-hour": "mile"}
# Currencies by ISO 4217 code, with the names and symbols that CLDR qualifies with a country.
_CURRENCY_ALIASES = {
    "USD": ("$", "ドル", "美金"),
    "EUR": ("€",),
    "GBP": ("£", "ポンド", "镑"),
    "JPY": ("¥", "￥", "円", "日圓"),
    "CNY": ("¥", "￥", "元", "RMB"),
    "CHF": (),
    "INR": ("₹",),
    "RUB": ("₽",),
}
# These follow numbers in other senses: `5m`, `the 1990s`, `1st`, `2016 in Berlin`, `64周岁`.
_AMBIGUOUS_NAME = re.compile("[a-z′″]?|in|st|周")
_MIN_INFLECTED_LENGTH = 3
_MAX_NAME_LENGTH = 40

_UnitNames = dict[str, set[str]]  # the units that each case-folded name can denote


class _Quantity(NamedTuple):
    text: str
    units: set[str]  # empty if the number has no known unit


def check_units(pair: CheckInput) -> Iterator[str]:
    expected = _find_quantities(pair.source, pair.languages[0])
    if not any(quantity.units for group in expected.values() for quantity in group):
        return
    actual = _find_quantities(pair.translation, pair.languages[1])
    for value, quantities in expected.items():
        matches = actual.get(value, [])
        if matches and all(match.units for match in matches):
            units = set.union(*(match.units for match in matches))
            for quantity in quantities:
                if quantity.units and quantity.units.isdisjoint(units):
                    yield f"the unit differs: {quantity.text} became {matches[0].text}"


def _find_quantities(text: str, language: str) -> dict[Decimal, list[_Quantity]]:
    """Return the numbers of `text` by value, each with the units before and after it."""
    quantities: dict[Decimal, list[_Quantity]] = {}
    for number in find_numbers(text, language):
        if not number.has_digits and number.value < 2:
            continue
        names, pattern = _load_unit_names(language)
        start, end, units = number.start, number.end, set()
        if symbol := re.search(r"([$€£¥￥₹₽])\s?$", text[max(0, start - 2) : start]):
            start, units = start - len(symbol[0]), set(names[symbol[1]])
        elif match := pattern.match(text[end : end + _MAX_NAME_LENGTH]):
            end += match.end()
            units = set(names.get(_fold_name(match[1] or match[2]), ()))
        quantities.setdefault(number.value, []).append(_Quantity(text[start:end], units))
    return quantities


@cache
def _load_unit_names(language: str) -> tuple[_UnitNames, re.Pattern[str]]:
    """Return the names of units in `language`, and a pattern for a name that follows a number."""
    names: _UnitNames = {}
    for name, unit in _iterate_unit_names(language):
        if not _AMBIGUOUS_NAME.fullmatch(name := _fold_name(name)):
            names.setdefault(name, set()).update([unit, _SPEED_DISTANCES.get(unit, unit)])
    escaped = {name: re.escape(name) for name in sorted(names, key=len, reverse=True)}
    inflected = [escaped[name] for name in escaped if len(name) >= _MIN_INFLECTED_LENGTH]
    stems, whole = "|".join(inflected) or "(?!)", "|".join(escaped.values())
    pattern = rf"[\s-]?(?:({stems})[a-z]{{0,2}}|({whole}))(?![a-zà-öø-ԯ])"
    return names, re.compile(pattern.replace(r"\ ", r"\s"), re.IGNORECASE)


def _iterate_unit_names(language: str) -> Iterator[tuple[str, str]]:
    """Yield (name, unit) pairs from CLDR's unit patterns and currency names."""
    from babel.numbers import get_currency_name
    from babel.units import format_unit

    locale = load_locale(language)
    for code, aliases in _CURRENCY_ALIASES.items():
        yield from ((alias, code) for alias in (code, *aliases))
        for sample_value in (1, 2, 5) if locale else ():
            name = get_currency_name(code, sample_value, locale)
            yield from ((name, code), (re.split(r"[\s-]", name)[-1], code))
    for category, units in _UNITS_BY_CATEGORY.items() if locale else ():
        for unit in units.split():
            for sample_value in (1, 2, 5):
                for width in ("long", "short", "narrow"):
                    text = format_unit(sample_value, f"{category}-{unit}", width, locale=locale)
                    if text.startswith(str(sample_value)):
                        yield text[1:], unit
                        yield text[1:].replace("meter", "metre").replace("liter", "litre"), unit


def _fold_name(name: str) -> str:
    return " ".join(name.lower().split()).rstrip(".")
