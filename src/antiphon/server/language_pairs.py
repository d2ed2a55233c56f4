"""The served language pairs: their API codes and names, lookup, and language detection."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from babel import Locale, UnknownLocaleError

from antiphon.errors import AntiphonError
from antiphon.server.corrections import CorrectedMemory
from antiphon.server.protocol import Detection, Language
from antiphon.text.language_id import identify_language
from antiphon.text.languages import (
    Languages,
    get_primary_subtag,
    get_scripts,
    score_language_match,
    to_language_tag,
)
from antiphon.text.translation_memory import TranslationMemory

if TYPE_CHECKING:
    from antiphon.system.system import System
    from antiphon.text.glossary import Glossary

AUTO = "auto"
_LIBRETRANSLATE_ALIASES = {"zh": "zh-Hans", "zt": "zh-Hant", "pb": "pt-BR"}
_CONFIDENCE_THRESHOLD = 90  # out of 100


@dataclass(frozen=True, eq=False)
class LanguagePair:
    """A served system with its glossary and translation memory."""

    system: "System"
    glossary: "Glossary | None" = None
    memory: TranslationMemory | None = None
    # For a pair that pivots: the two served pairs. `system` is then that of the second.
    pivot_legs: "tuple[LanguagePair, ...]" = ()
    corrected_memory: CorrectedMemory = field(init=False)  # `memory` and the pair's suggestions.

    def __post_init__(self) -> None:
        object.__setattr__(self, "corrected_memory", CorrectedMemory(self.memory))

    @property
    def legs(self) -> "tuple[LanguagePair, ...]":
        return self.pivot_legs or (self,)

    @property
    def languages(self) -> Languages:
        return self.legs[0].system.languages[0], self.system.languages[1]

    @cached_property
    def source(self) -> str:
        return _to_api_code(self.languages[0])

    @cached_property
    def target(self) -> str:
        return _to_api_code(self.languages[1])


class UnsupportedLanguageError(AntiphonError):
    """No served pair has the language `code`. LibreTranslate's clients expect this message."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"{code} is not supported")
        self.detail = detail


class LanguagePairRegistry:
    """Resolves the language codes of a request to one of `pairs`, or to a pivot through two."""

    def __init__(self, pairs: Sequence[LanguagePair]) -> None:
        directions = [(pair.source, pair.target) for pair in pairs]
        for source, target in directions:
            if directions.count((source, target)) > 1:
                raise AntiphonError(
                    f"Two of the systems translate {source} to {target}. Serve one system per "
                    "language pair. `antiphon combine` merges several models into one system."
                )
        self.pairs = [*pairs, *_create_pivot_pairs(pairs)]
        self.languages = [
            Language(
                code=code,
                name=get_language_name(code),
                targets=[pair.target for pair in self.pairs if pair.source == code],
            )
            for code in dict.fromkeys(code for direction in directions for code in direction)
        ]

    def match_pair(self, source: str, target: str) -> LanguagePair | None:
        """Return the best match for the codes, if any."""
        for pair in self.pairs:
            if (pair.source, pair.target) == (source, target):
                return pair

        def score_pair(pair: LanguagePair) -> int:
            return _score_match(source, pair.source) * _score_match(target, pair.target)

        best_pair = max(self.pairs, key=score_pair)
        return best_pair if score_pair(best_pair) else None

    def find_pair(self, source: str, target: str) -> LanguagePair | None:
        """Return the best match for the codes, or None if both denote the same served language."""
        if pair := self.match_pair(source, target):
            return pair
        codes = [language.code for language in self.languages]
        if any(_score_match(source, code) and _score_match(target, code) for code in codes):
            return None
        raise self._create_unsupported_error(f"{source} to {target}", source, target)

    def find_pair_for_source(self, source: str, preferred_target: str) -> LanguagePair:
        """Return the pair into `preferred_target` or, if there is none, the first from `source`."""
        pairs = [pair for pair in self.pairs if _score_match(source, pair.source)]
        if not pairs:
            raise self._create_unsupported_error(f"from {get_language_name(source)}", source)
        return (preferred_target and self.match_pair(source, preferred_target)) or pairs[0]

    def get_pairs_for_target(self, target: str) -> list[LanguagePair]:
        """Return the pairs into `target`, or all for "auto". Raise an error if there is none."""
        pairs = [pair for pair in self.pairs if target == AUTO or _score_match(target, pair.target)]
        if not pairs:
            raise self._create_unsupported_error(f"into {target}", target)
        return pairs

    def detect_language(self, text: str) -> Detection:
        """Return the most probable of the served languages for `text`."""
        codes = [language.code for language in self.languages]
        return _detect_language(text, codes) or Detection(confidence=0, language="en")

    def detect_source_languages(self, texts: Sequence[str], target: str) -> list[Detection]:
        """Detect each text's language among the served ones, for translation into `target`."""
        sources = list(dict.fromkeys(pair.source for pair in self.get_pairs_for_target(target)))

        def detect_above_threshold(text: str) -> Detection | None:
            detection = self.detect_language(text)
            return detection if detection.confidence >= _CONFIDENCE_THRESHOLD else None

        # Detection is unreliable on short texts, so below the threshold a text gets the language
        # of the entire list.
        joined_text = "\n".join(texts)
        default = detect_above_threshold(joined_text) or self._guess_source(joined_text, sources)
        if len(texts) == 1:
            return [default]
        return [detect_above_threshold(text) or default for text in texts]

    def _guess_source(self, text: str, sources: Sequence[str]) -> Detection:
        """Choose among `sources`, unless `text` is in a script that the choice does not use."""
        guess = _detect_language(text, sources)
        if guess is None:
            return Detection(confidence=0, language=sources[0])
        detection = self.detect_language(text)
        scripts, guess_scripts = get_scripts(detection.language), get_scripts(guess.language)
        is_other_script = scripts and guess_scripts and set(scripts).isdisjoint(guess_scripts)
        return detection if is_other_script else guess

    def _create_unsupported_error(self, direction: str, *codes: str) -> AntiphonError:
        directions = ", ".join(f"{pair.source} to {pair.target}" for pair in self.pairs)
        available = f"Available: {directions}."
        for code in codes:
            if not any(_score_match(code, language.code) for language in self.languages):
                return UnsupportedLanguageError(code, available)
        return AntiphonError(f"Translating {direction} is not supported. {available}")


def _create_pivot_pairs(pairs: Sequence[LanguagePair]) -> list[LanguagePair]:
    """Chain each two of `pairs` that connect, preferably in English, unless a pair is direct."""
    pivots: dict[tuple[str, str], LanguagePair] = {}
    for first in sorted(pairs, key=lambda pair: get_primary_subtag(pair.target) != "en"):
        for second in pairs:
            source, target = first.source, second.target
            has_direct_pair = any(
                _score_match(source, pair.source) and _score_match(target, pair.target)
                for pair in pairs
            )
            is_connected = _score_match(first.target, second.source)
            if is_connected and not has_direct_pair and not _score_match(source, target):
                pivot = LanguagePair(second.system, pivot_legs=(first, second))
                pivots.setdefault((source, target), pivot)
    return list(pivots.values())


def get_language_name(code: str) -> str:
    """Return the English name of the language `code`, or `code` itself if CLDR has none."""
    try:
        return Locale.parse(code, sep="-", resolve_likely_subtags=False).english_name or code
    except (UnknownLocaleError, ValueError):
        return Locale("en").languages.get(get_primary_subtag(code), code)


def _to_api_code(code: str) -> str:
    tag = to_language_tag(code.strip())
    return _LIBRETRANSLATE_ALIASES.get(tag.lower(), tag)


def _score_match(requested: str, available: str) -> int:
    return score_language_match(available, _to_api_code(requested))


def _detect_language(text: str, codes: Sequence[str]) -> Detection | None:
    """Return the most probable of `codes`, discounted if another language is more probable."""
    restricted, unrestricted = identify_language(text, codes), identify_language(text)
    if not restricted or not unrestricted:
        return None
    code, probability = restricted
    if get_primary_subtag(unrestricted[0]) != get_primary_subtag(code):
        probability *= 1 - unrestricted[1]
    return Detection(confidence=round(100 * probability), language=code)
