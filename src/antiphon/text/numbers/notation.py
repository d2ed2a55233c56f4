"""Numbers that a translation copies in the source language's notation."""

import re
import unicodedata
from collections.abc import Iterator

from antiphon.text.languages import Languages, get_primary_subtag
from antiphon.text.numbers.comparison import localize_number
from antiphon.text.numbers.lexicon import load_lexicon
from antiphon.text.numbers.parsing import find_numbers

Respelling = tuple[int, int, str]  # A range of the translation and its replacement.

# The suffix may follow a masked placeholder or tag: `{n}th`, `1<sup>st</sup>`.
_ORDINAL = re.compile(r"(?:\d\0*|\0)(st|nd|rd|th)\b(?=(?:[\0 -]+(\w+))?)")
_PERIOD_LANGUAGES = "bs cs da de et fi hr hu is lv nb nn no pl sk sl sr tr"
# Only the suffixes that do not depend on the gender or case of the noun.
_ORDINAL_SUFFIXES = dict.fromkeys(_PERIOD_LANGUAGES.split(), ".") | {"fr": "e", "nl": "e"}
_DECIMAL = re.compile(r"\d{1,3}(?:([.,])\d{3}(?:\1\d{3})*+)(?:(?!\1)[.,]\d++)?|\d++[.,]\d++")


def find_copied_separators(source: str, translation: str, languages: Languages) -> list[Respelling]:
    """Find the numbers that keep the separators of `source`, such as `1,299.50` in German.

    One separator counts only in a price or percentage, since `3.5` may be a version or a time.
    """
    separators = {load_lexicon(language).decimal_separator for language in languages}
    if separators != {".", ","}:
        return []
    spellings = {
        written: localize_number(source, number, languages[1])
        for number in find_numbers(source, languages[0])
        if _DECIMAL.fullmatch(written := source[number.start : number.end])
        and (len(re.findall("[.,]", written)) > 1 or _is_amount(source, number.start, number.end))
    }
    return [
        (number.start, number.end, spellings[written])
        for number in (find_numbers(translation, languages[1]) if spellings else ())
        if spellings.get(written := translation[number.start : number.end], written) != written
    ]


def find_copied_ordinals(
    source: str, translation: str, languages: Languages
) -> Iterator[re.Match[str]]:
    """Yield each English suffix that `translation` keeps, as group 1, except in `5th Avenue`."""
    source_language, target_language = map(get_primary_subtag, languages)
    if source_language != "en" or target_language in ("en", "ja"):  # Japanese borrows `1st`.
        return
    suffixes = {match[1] for match in _ORDINAL.finditer(source)}
    for match in _ORDINAL.finditer(translation) if suffixes else ():
        is_name = match[2] and match[2].istitle() and match[2] in source
        if match[1] in suffixes and not is_name:
            yield match


def find_respellings(source: str, translation: str, languages: Languages) -> list[Respelling]:
    """Return the edits that convert copied separators and ordinal suffixes, in order."""
    edits = find_copied_separators(source, translation, languages)
    language = get_primary_subtag(languages[1])
    suffix = _ORDINAL_SUFFIXES.get(language)
    for match in find_copied_ordinals(source, translation, languages) if suffix else ():
        start, end = match.span(1)
        # French has `1er` and `1re`.
        is_gendered = language == "fr" and re.search(r"(?<!\d)1\Z", translation[:start][-2:])
        if suffix and not is_gendered and not translation.startswith("-", end):
            edits.append((start, end, "" if translation.startswith(suffix, end) else suffix))
    return sorted(edits)


def _is_amount(text: str, start: int, end: int) -> bool:
    """Check for a currency or percent sign next to the number at `text[start:end]`."""
    neighbors = text[max(start - 2, 0) : start].strip()[-1:] + text[end : end + 2].strip()[:1]
    return any(symbol == "%" or unicodedata.category(symbol) == "Sc" for symbol in neighbors)
