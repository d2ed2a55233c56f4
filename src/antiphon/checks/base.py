"""The input of every check."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from antiphon.text.glossary import Glossary
from antiphon.text.identifiers import find_pattern_spans
from antiphon.text.languages import Languages
from antiphon.text.spans import find_spans, mask_spans
from antiphon.text.units import units


@dataclass(frozen=True)
class CheckInput:
    """A source and its translation, with cached values that several checks use."""

    source: str
    translation: str
    languages: Languages
    glossary: Glossary | None = None
    max_length: int | None = None  # of the translation, in characters
    protected_patterns: Sequence[re.Pattern[str]] = ()
    # A model's evidence that a capitalized source word is not a name.
    is_common_word: Callable[[str], bool] = lambda _: False

    @cached_property
    def source_prose(self) -> str:
        """The source, with its protected spans masked."""
        return mask_protected_spans(self.source, self.protected_patterns)

    @cached_property
    def translation_prose(self) -> str:
        return mask_protected_spans(self.translation, self.protected_patterns)

    @cached_property
    def source_words(self) -> list[str]:
        """The lowercased word-like units of `source_prose`, without numbers and punctuation."""
        return _split_words(self.source_prose)

    @cached_property
    def translation_words(self) -> list[str]:
        return _split_words(self.translation_prose)


# A check yields one message for each problem.
Check = Callable[[CheckInput], Iterable[str]]


def mask_protected_spans(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    spans = find_spans(text) + find_pattern_spans(text, patterns)
    return mask_spans(text, spans) if spans else text


def _split_words(text: str) -> list[str]:
    return [unit for unit in units(text) if unit[0].isalpha()]
