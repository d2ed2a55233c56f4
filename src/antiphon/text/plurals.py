"""Plural rules: gettext's expressions and CLDR's categories."""

import gettext
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from antiphon.text.languages import get_primary_subtag

PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")


class PluralForms(NamedTuple):
    """Form indices, which vary by language: Arabic has a zero form, and Slovenian a dual."""

    form_count: int
    singular_index: int  # The form for n = 1.
    plural_index: int  # The form for n = 3.
    is_singular_shared: bool  # Whether other n use the singular, as 21 does in Russian.


def parse_plural_forms(rule: str) -> PluralForms | None:
    """Parse a `Plural-Forms` value. Return None if it is a template placeholder or malformed."""
    if (parsed := evaluate_plural_rule(rule)) is None:
        return None
    form_count, indices = parsed
    return PluralForms(form_count, indices[1], indices[3], indices.count(indices[1]) > 1)


def evaluate_plural_rule(rule: str) -> tuple[int, list[int]] | None:
    """Return the form count of a `Plural-Forms` value, and the form for each n below 200."""
    match = re.search(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;\n]+)", rule)
    if match is None:
        return None
    try:
        return int(match[1]), list(map(gettext.c2py(match[2].strip()), range(200)))
    except (ValueError, ArithmeticError):
        return None


@cache
def get_category_rule(language: str, is_ordinal: bool = False) -> Callable[[int | Decimal], str]:
    """Return CLDR's function from a number to its category, or English's for an unknown code."""
    from babel import Locale, UnknownLocaleError

    for code in (language.replace("-", "_"), get_primary_subtag(language), "en"):
        try:
            locale = Locale.parse(code)
            break
        except (ValueError, UnknownLocaleError):
            continue
    return locale.ordinal_form if is_ordinal else locale.plural_form


def list_plural_categories(language: str, is_ordinal: bool = False) -> list[str]:
    """Return the CLDR categories of `language`, in the order of `PLURAL_CATEGORIES`."""
    tags = get_category_rule(language, is_ordinal).tags  # type: ignore[attr-defined]
    return [category for category in PLURAL_CATEGORIES if category in tags or category == "other"]


def get_default_plural_rule(language: str) -> str:
    """Return the `Plural-Forms` value for `language`, or for English if it is unknown."""
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    for code in (language.replace("-", "_"), get_primary_subtag(language)):
        try:
            return get_plural(code).plural_forms
        except (ValueError, UnknownLocaleError):
            continue
    return get_plural("en").plural_forms
