"""Comparing the numbers of a source and its translation by value."""

import re
from collections.abc import Sequence
from decimal import Decimal

from antiphon.text.languages import Languages, get_primary_subtag
from antiphon.text.numbers.calendars import find_converted_numbers
from antiphon.text.numbers.lexicon import load_lexicon, spell_number
from antiphon.text.numbers.parsing import Number, find_numbers
from antiphon.text.numbers.tokens import TokenKind

# Numerals that are also common words: French `neuf` (new), Italian `sei` (you are).
_HOMOGRAPHS = frozenset(["neuf", "sei", "acht", "on", "yüz", "tre", "fire", "to", "ni"])
_MAX_SPELLED_VALUE = 10**12
_MAX_SPELLED_COUNT = 100  # Each spelling is searched for in the whole text.
_MAX_GLOSS_LENGTH = 200
_HAN_QUANTITY = re.compile(
    "(?=.*[二三四五六七八九])(?=.*[十百千万])[一二三四五六七八九十百千万]{2,}[人歳才岁円元個个枚冊名件]"
)
# In Japanese, one Han digit before a kanji that is no counter is part of a word: `四条`, `九州`.
_JAPANESE_WORD = re.compile(
    "[一二三四五六七八九百千万](?![人年月日時分秒回度個本枚匹台歳才円階番週倍割冊名件点軒杯頭羽箇一二三四五六七八九十百千万億])[一-鿿]"
)


def find_missing_numbers(source: str, translation: str, languages: Languages) -> list[Number]:
    """Return the numbers of `source` whose value `translation` lacks in every spelling.

    A number that translators often paraphrase, such as `one`, `second`, a month or a Han numeral,
    is reported only if `translation` has a different number instead.
    """
    if not (expected := find_numbers(source, languages[0])):
        return []
    actual = find_numbers(translation, languages[1])
    unmatched = _find_unmatched(expected, actual, translation, languages[1])
    missing = [number for number in unmatched if _is_required(number, source, languages[0])]
    # A value that occurs twice may be written once, unless another value replaces it.
    optional = [number for number in unmatched if _is_replaceable(number)]
    optional += _find_surplus(expected, actual)
    if missing or optional:
        converted = _find_converted(source, translation, languages)
        missing = [number for number in missing if number not in converted]
        optional = [number for number in optional if number not in converted]
    if optional:
        added = find_added_numbers(source, translation, languages)
        added = [other for other in added if not _is_word_part(other, translation, languages[1])]
        missing += [
            number
            for number in optional
            if not _is_word_part(number, source, languages[0])
            and any(_can_replace(other, number, source, translation) for other in added)
        ]
    return sorted(set(missing), key=lambda number: number.start)


def find_added_numbers(source: str, translation: str, languages: Languages) -> list[Number]:
    """Return the numbers of `translation` whose value `source` lacks, except articles."""
    actual, expected = find_numbers(translation, languages[1]), find_numbers(source, languages[0])
    unmatched = _find_unmatched(actual, expected, source, languages[0])
    converted = _find_converted(translation, source, languages[::-1]) if unmatched else set()
    return [number for number in unmatched if _is_replaceable(number) and number not in converted]


def localize_number(text: str, number: Number, language: str) -> str:
    """Write `number`, which was found in `text`, in ASCII digits with `language`'s separators.

    Plain digits stay ungrouped and keep leading zeros, since they may be a year or an identifier.
    """
    written, lexicon = text[number.start : number.end], load_lexicon(language)
    if written.isdecimal():
        return "".join(str(int(digit)) for digit in written)
    is_scaled = any(map(str.isalpha, written))
    value = number.value.normalize() if is_scaled else number.value
    separators = {",": lexicon.group_separator, ".": lexicon.decimal_separator or "."}
    is_grouped = value >= 10_000 if is_scaled else not re.fullmatch(r"\d+\D\d{1,2}", written)
    return format(value, ",f" if is_grouped else "f").translate(str.maketrans(separators))


def is_han_quantity(number: Number, text: str) -> bool:
    """Return whether `number` is a compound Han numeral with a counter, as in `二十五歳`."""
    return bool(_HAN_QUANTITY.fullmatch(text, number.start, number.end + 1))


def _find_unmatched(
    numbers: Sequence[Number], others: Sequence[Number], other_text: str, other_language: str
) -> list[Number]:
    """Return the `numbers` that match neither `others` nor a part of a word in `other_text`."""
    values = {value for other in others for value in other.readings.union(*other.components)}
    unmatched = [
        number
        for number in numbers
        if values.isdisjoint(number.readings)
        and not (number.components and all(values & part for part in number.components))
    ]
    folded_text = other_text.casefold()
    if len(unmatched) > _MAX_SPELLED_COUNT or not _may_have_compound(folded_text, other_language):
        return unmatched
    return [
        number
        for number in unmatched
        if not _starts_compound(number.value, folded_text, other_language)
    ]


def _may_have_compound(folded_text: str, language: str) -> bool:
    """Rule out `_starts_compound` for all values, since spelling each of them is slow."""
    subtag = get_primary_subtag(language)
    return "fold" in folded_text if subtag == "en" else subtag not in ("ja", "zh")


def _find_converted(text: str, other_text: str, languages: Languages) -> set[Number]:
    """Return the numbers of `text` that `other_text` has in another calendar."""
    subtags = list(map(get_primary_subtag, languages))
    if "ja" not in subtags or not re.search("[年月]", text + other_text):
        return set()
    numbers, others = find_numbers(text, languages[0]), find_numbers(other_text, languages[1])
    if subtags[0] == "ja":
        return find_converted_numbers(text, numbers, other_text, others)[0]
    return find_converted_numbers(other_text, others, text, numbers)[1]


def _starts_compound(value: Decimal, folded_text: str, language: str) -> bool:
    """Return whether a word that is no numeral starts with `value`: `dreijährig`, `tenfold`."""
    if value >= _MAX_SPELLED_VALUE or value % 1:
        return False
    spellings = spell_number(int(value), language) + spell_number(int(value), language, True)
    lexicon = load_lexicon(language)
    for spelling in spellings:
        if spelling not in folded_text or "\u2e80" <= spelling[0] <= "\u9fff":
            continue
        # Thai and related scripts have no word boundaries.
        if "\u0e00" <= spelling[0] <= "\u17ff":
            return True
        for match in re.finditer(rf"\b{re.escape(spelling)}\w+", folded_text):
            is_ordinal = match[0] in lexicon.ordinals
            # English has few such compounds, and many false ones: `tent`, `tennis`.
            is_suffix = get_primary_subtag(language) != "en" or match[0] == f"{spelling}fold"
            if is_suffix and not is_ordinal and not find_numbers(match[0], language):
                return True
    return False


def _find_surplus(expected: Sequence[Number], actual: Sequence[Number]) -> list[Number]:
    """Return the digit strings of `expected` that occur there more often than in `actual`."""
    remaining: dict[Decimal, int] = {}
    for number in actual:
        for value in number.readings.union(*number.components):
            remaining[value] = remaining.get(value, 0) + 1
    surplus = []
    for number in expected:
        if number.has_digits and number.value in remaining:
            remaining[number.value] -= 1
            if remaining[number.value] < 0:
                surplus.append(number)
    return surplus


def _is_required(number: Number, text: str, language: str) -> bool:
    if is_han_quantity(number, text):
        return True
    if not number.has_digits:
        written = text[number.start : number.end].casefold()
        is_unambiguous = written[0] < "\u2e80" and written not in _HOMOGRAPHS
        is_numeral = number.kind is TokenKind.NUMERAL and number.value > 2 and is_unambiguous
        return is_numeral and not _is_in_parentheses(number, text)
    if text[max(0, number.start - 6) : number.start].upper() == "COVID-":
        return False  # The disease has other names: `Corona`, `新冠`.
    if number.value == 0:  # The minutes of `8:00`.
        return text[number.start - 1 : number.start] not in (":", "：")
    # These languages write 1 where others use an article: `1人の男`.
    return number.value != 1 or get_primary_subtag(language) not in ("ja", "zh", "ko")


def _is_in_parentheses(number: Number, text: str) -> bool:
    """Return whether `number` is in parentheses, as in a gloss that a translation may omit."""
    prefix = text[max(0, number.start - _MAX_GLOSS_LENGTH) : number.start]
    return prefix.count("(") > prefix.count(")")


def _is_word_part(number: Number, text: str, language: str) -> bool:
    return get_primary_subtag(language) == "ja" and bool(_JAPANESE_WORD.match(text, number.start))


def _is_replaceable(number: Number) -> bool:
    if number.has_digits:
        return number.value != 0
    is_month = number.kind is TokenKind.MONTH
    return number.kind is not TokenKind.IMPLIED and (number.value > 1 or is_month)


def _can_replace(added: Number, missing: Number, source: str, translation: str) -> bool:
    """Return whether `added` indicates that the optional number `missing` was mistranslated."""
    if missing.has_digits:
        return added.has_digits

    def is_quantity(number: Number, text: str) -> bool:
        # A bare multiplier is vague or part of a name: `hundreds`, `千葉`.
        is_bare_scale = number.kind is TokenKind.SCALE and number.value > 10
        return not is_bare_scale or text[number.start : number.end][1:2] >= "\u2e80"

    return is_quantity(added, translation) and is_quantity(missing, source)
