"""Parsing and matching language codes, with CLDR data."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, Literal

from antiphon.errors import AntiphonError

Pair = tuple[str, str]  # A source sentence and its target sentence.
Languages = tuple[str, str]  # The source and target language codes.

# Country codes that are often used as language codes, the two codes for Bokmål, and OPUS's
# code for Brazilian Portuguese.
_LANGUAGE_ALIASES = {
    "jp": "ja",
    "cn": "zh",
    "cz": "cs",
    "dk": "da",
    "gr": "el",
    "ua": "uk",
    "nb": "no",
    "pob": "pt",
}
# Codes of pretrained models that CLDR lacks or merges with another language.
_CHECKPOINT_CODES = {"ns": "nso", "pob": "pt_BR", "twi": "tw"}
# Placeholders for an unnamed language, some of which are also ISO 639-3 codes.
_PLACEHOLDER_CODES = ("src", "tgt", "trg", "und")
# CLDR's codes for mixed writing systems, as Unicode scripts.
_COMPOSITE_SCRIPTS = {
    "Hans": ("Hani", "Bopo"),
    "Hant": ("Hani", "Bopo"),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
}
# Languages that are also widely written in a script other than CLDR's likely script.
_SECONDARY_SCRIPTS = {
    **dict.fromkeys(("sr", "kk", "tt"), "Latn"),
    **dict.fromkeys(("az", "bs", "uz"), "Cyrl"),
    **dict.fromkeys(("ku", "pa"), "Arab"),
}
_CODE = re.compile(r"[a-z]{2,3}(?:[-_](?:[a-z]{4}|[a-z]{2}|\d{3})){0,2}", re.IGNORECASE)

PairRelation = Literal["same", "reversed", "unrelated"]


@lru_cache(maxsize=4096)
def get_primary_subtag(code: str) -> str:
    """Return the language without region or script: `zh` for `zh_CN`, `ZH-Hans` or `zho`."""
    language = _split_subtags(code)[0]
    if len(language) == 3 or language in ("iw", "tl"):
        language = _load_cldr_table("language_aliases").get(language, language).split("_")[0]
    return _LANGUAGE_ALIASES.get(language, language)


def to_language_tag(code: str) -> str:
    """Convert `code` to BCP 47: `pt-BR` for `pt_br` or `pob`, and `fa` for `pes_Arab`."""
    original, *subtags = _split_subtags(code)
    if not _CODE.fullmatch(code) or original in _PLACEHOLDER_CODES:
        return code.replace("_", "-")
    aliases = _load_cldr_table("language_aliases") if len(original) == 3 else {}
    language, *implied = _split_subtags(
        _CHECKPOINT_CODES.get(original) or aliases.get(original, original)
    )
    script = next((subtag.title() for subtag in subtags + implied if len(subtag) == 4), "")
    region = next((subtag.upper() for subtag in subtags + implied if len(subtag) < 4), "")
    # NLLB names every language's script, and mBART-50 has the region XX.
    if len(original) == 3 and language != "zh" and script == get_script_code(language):
        script = ""
    return "-".join(subtag for subtag in (language, script, region) if subtag not in ("", "XX"))


def check_language(code: str) -> str:
    """Return `code` if it is safe in file names: only letters, digits, `-` and `_`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{1,34}", code):
        raise AntiphonError(f"{code!r} is not a language code; use a code such as en, ja or pt-BR.")
    return code


@lru_cache(maxsize=4096)
def get_scripts(code: str) -> tuple[str, ...]:
    """Return the ISO 15924 scripts of a language, or an empty tuple if it is unknown."""
    script = get_script_code(code)
    if len(_split_subtags(code)) == 1 and get_primary_subtag(code) in _SECONDARY_SCRIPTS:
        return script, _SECONDARY_SCRIPTS[get_primary_subtag(code)]
    return _COMPOSITE_SCRIPTS.get(script, (script,)) if script else ()


@lru_cache(maxsize=4096)
def score_language_match(requested: str, label: str) -> int:
    """Score how well `label` matches `requested`, from 0 (no match) to 4 (the same code)."""
    requested_subtags, label_subtags = _split_subtags(requested), _split_subtags(label)
    if requested_subtags == label_subtags:
        return 4
    if not _CODE.fullmatch(label.strip()) or get_primary_subtag(requested) != get_primary_subtag(
        label
    ):
        return 0
    if requested_subtags[1:] == label_subtags[1:]:
        return 3
    if len(requested_subtags) == 1 or len(label_subtags) == 1:
        return 2
    # A different region matches, but a different script does not: zh-TW is not zh-CN.
    return int(get_script_code(requested) == get_script_code(label))


def compare_language_pairs(actual: tuple[str, str], expected: tuple[str, str]) -> PairRelation:
    """Return how `actual` relates to `expected`. Regions count, as in en-US to en-GB."""

    def score_pair(pair: tuple[str, ...]) -> int:
        return score_language_match(expected[0], pair[0]) * score_language_match(
            expected[1], pair[1]
        )

    if score_pair(actual[::-1]) > score_pair(actual):
        return "reversed"
    return "same" if score_pair(actual) else "unrelated"


def find_best_labels(requested: str, labels: Iterable[str], other: str) -> list[str]:
    """Return the best `labels` for `requested`, excluding those that match `other` better."""
    scores = {
        label: score
        for label in labels
        if (score := score_language_match(requested, label))
        and score >= score_language_match(other, label)
    }
    return [label for label, score in scores.items() if score == max(scores.values())]


def get_language_names(code: str, locales: Iterable[str] = ()) -> set[str]:
    """Return the case-folded names of a language in English, in itself and in `locales`."""
    from babel import localedata

    language = get_primary_subtag(code)
    return {
        name.casefold()
        for locale in {"en", language, *map(get_primary_subtag, locales)}
        if localedata.exists(locale)
        and (name := localedata.load(locale)["languages"].get(language))
    }


def _split_subtags(code: str) -> list[str]:
    return re.split("[-_]", code.strip().lower())


def get_script_code(code: str) -> str:
    """Return the explicit or likely script of `code`: Hans for zh, Hant for zh-TW."""
    language, other_subtags = get_primary_subtag(code), _split_subtags(code)[1:]
    likely_subtags = _load_cldr_table("likely_subtags")
    if language not in likely_subtags or _split_subtags(code)[0] in _PLACEHOLDER_CODES:
        return ""
    if script_subtags := [
        subtag for subtag in other_subtags if len(subtag) == 4 and subtag.isalpha()
    ]:
        return script_subtags[0].title()
    regional_code = "_".join([language, *map(str.upper, other_subtags[:1])])
    return likely_subtags.get(regional_code, likely_subtags[language]).split("_")[1]


@cache
def _load_cldr_table(table: Any) -> Any:
    from babel.core import get_global

    return get_global(table)
