"""A language's numerals, month names and separators, from CLDR's data."""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from antiphon.text.languages import get_primary_subtag, get_script_code

# Letters, with the combining marks of Indic scripts, Hebrew and Arabic. Han is matched separately.
WORD_PATTERN = (
    r"(?:[^\W\d_\u2e80-\u9fff\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u209f]++"
    r"|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff](?<!\d))++"
)
_POWERS_OF_TEN = (100, 1000, 10**6, 10**9, 10**12)

# Words that imply a value and that CLDR lacks. A translation may use them, but need not keep them.
_IMPLIED_VALUES = {
    "en": {
        0: "nil no none goalless midnight",
        1: "a an once single alone",
        2: "both twice double doubled couple pair twin twins fortnight again",
        3: "thrice triple tripled trio thirds",
        4: "quarter quarters quadruple quartet",
        10: "decade teens",
        12: "dozen noon midday midnight",
        15: "quarter",
        20: "twenties",
        30: "thirties half",
        40: "forties",
        50: "fifties half",
        60: "sixties",
        70: "seventies",
        80: "eighties",
        90: "nineties",
        100: "century centenary",
    },
    "de": {
        2: "beide beiden beides doppelt doppelte paar",
        3: "drittel",
        10: "jahrzehnt jahrzehnts",
        12: "dutzend mittag mittags mitternacht",
        15: "viertel viertelstunde",
        30: "halb halbe halben",
        50: "hälfte",
        100: "jahrhundert",
    },
}
# Common spellings that CLDR lacks.
_EXTRA_SCALES = {
    "en": {"bn": 10**9, "mn": 10**6, "mln": 10**6, "tn": 10**12, "lakh": 10**5, "crore": 10**7},
    "es": {"ciento": 100},
    "pt": {"cento": 100},
    "ko": {"십": 10, "백": 100},
}


@dataclass(frozen=True, eq=False)
class NumberLexicon:
    """Keys are case-folded. The words of a phrase are joined by single spaces."""

    decimal_separator: str = ""  # empty if the language is unknown
    group_separator: str = ""
    cardinals: dict[str, int] = field(default_factory=dict)
    scales: dict[str, int] = field(default_factory=dict)  # multipliers: `hundred`, `Mio`
    ordinals: dict[str, int] = field(default_factory=dict)
    months: dict[str, int] = field(default_factory=dict)
    implied_values: dict[str, list[int]] = field(default_factory=dict)
    connectors: set[str] = field(default_factory=set)  # `and` in `two hundred and five`
    phrase_prefixes: set[str] = field(default_factory=set)


@cache
def load_locale(language: str) -> Any:
    """Return Babel's locale for the code `language`, or None if CLDR has none."""
    from babel import Locale, localedata

    primary, script = get_primary_subtag(language), get_script_code(language)
    region = re.split("[-_]", language)[-1].upper()
    names = (f"{primary}_{region}", f"{primary}_{script}", primary)
    return next((Locale.parse(name) for name in names if localedata.exists(name)), None)


@cache
def load_lexicon(language: str) -> NumberLexicon:
    """Build the lexicon of `language`. It is empty if CLDR does not have the language."""
    if (locale := load_locale(language)) is None:
        return NumberLexicon()
    symbols = locale.number_symbols["latn"]
    lexicon = NumberLexicon(symbols["decimal"], symbols["group"])
    _add_scales(lexicon, locale)
    _add_numerals(lexicon, language)
    for widths in locale.months.values():
        for month, name in [*widths["wide"].items(), *widths["abbreviated"].items()]:
            if re.fullmatch(WORD_PATTERN, name := name.rstrip(".").casefold()):
                lexicon.months[name] = month
    for value, words in _IMPLIED_VALUES.get(locale.language, {}).items():
        for word in words.split():
            lexicon.implied_values.setdefault(word, []).append(value)
    if locale.language == "en":
        lexicon.months["sept"] = 9
    return lexicon


@lru_cache(maxsize=4096)
def spell_number(value: int, language: str, is_ordinal: bool = False) -> tuple[str, ...]:
    """Return the case-folded spellings of `value`, in every gender and grammatical case."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if (engine := _load_spelling_engine(language)) is None:
        return ()
    purpose = FormatPurpose.ORDINAL if is_ordinal else FormatPurpose.CARDINAL
    try:
        spellings = engine.format_number(value, purpose).text_by_ruleset.values()
    except (RbnfError, ValueError):  # The language has no rule for this purpose or value.
        return ()
    return tuple(dict.fromkeys(map(str.casefold, spellings)))


@cache
def _load_spelling_engine(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    primary = get_primary_subtag(language)
    supported = RbnfEngine.get_supported_languages()
    names = (f"{primary}_{get_script_code(language)}", primary)
    return next((RbnfEngine.for_language(name) for name in names if name in supported), None)


def _add_scales(lexicon: NumberLexicon, locale: Any) -> None:
    """Read multipliers from the compact decimal patterns, such as `00 million` for 10⁷."""
    for width in ("long", "short"):
        for patterns in locale.compact_decimal_formats.get(width, {}).values():
            for magnitude, pattern in patterns.items():
                words = re.findall(WORD_PATTERN, pattern.pattern.casefold())
                zero_count = pattern.pattern.count("0")
                # A single Latin letter is more often a unit: `5 m`.
                if len(words) == 1 and zero_count and not re.fullmatch("[a-z]", words[0]):
                    lexicon.scales.setdefault(words[0], int(magnitude) // 10 ** (zero_count - 1))
    lexicon.scales.update(_EXTRA_SCALES.get(locale.language, {}))


def _add_numerals(lexicon: NumberLexicon, language: str) -> None:
    def split_spellings(value: int, is_ordinal: bool = False) -> list[list[str]]:
        spellings = spell_number(value, language, is_ordinal)
        spellings = tuple(text for text in spellings if not re.search(r"\d", text))
        return [words for text in spellings if (words := re.findall(WORD_PATTERN, text))]

    def add_phrase(table: dict[str, int], words: list[str], value: int) -> None:
        table.setdefault(" ".join(words), value)
        lexicon.phrase_prefixes.update(" ".join(words[:end]) for end in range(1, len(words)))

    for value in range(100):
        for words in split_spellings(value):
            add_phrase(lexicon.cardinals, words, value)
        for words in split_spellings(value, is_ordinal=True):
            add_phrase(lexicon.ordinals, words, value)
    for power in _POWERS_OF_TEN:
        for multiplier in (1, 2, 5):
            for words in split_spellings(multiplier * power):
                # Remove the multiplier: `two hundred`, `zweihundert`, or none in `cent`.
                for prefix in (*spell_number(multiplier, language), *[""] * (multiplier == 1)):
                    phrase = " ".join(words)
                    scale = phrase.removeprefix(prefix).strip()
                    if phrase.startswith(prefix) and scale and " " not in scale:
                        lexicon.scales.setdefault(scale, power)
                        break
    for value in range(200, 1000, 100):  # Irregular in many languages: `quinientos`.
        for words in split_spellings(value):
            if len(words) == 1:
                add_phrase(lexicon.cardinals, words, value)
    for phrase in lexicon.cardinals:
        lexicon.connectors.update(set(phrase.split()) - lexicon.cardinals.keys())
    lexicon.connectors.update({"en": ["and"], "de": ["und"]}.get(get_primary_subtag(language), []))
