"""Translating a message variant with sample numbers, so that the model inflects its words."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from antiphon.text.messages.plural_forms import Sample
from antiphon.text.spans import find_spans, mask_spans, preserves_spans
from antiphon.text.warnings import TranslationWarning

PLURAL_WARNING = TranslationWarning(
    "plural",
    "the target language has plural forms that the source lacks, and the model did not "
    "distinguish them",
)
_NUMBER = re.compile(r"\d++(?:[.,]\d++)*+")


class Variant:
    """One wording of a message: `text`, and `sampled_text` with numbers for its placeholders.

    `samples` pairs each placeholder with its possible numbers. Variants that share one of their
    `groups` have the same source text, but are different plural forms.
    """

    def __init__(
        self,
        text: str,
        samples: Iterable[tuple[str | None, Sequence[Sample]]] = (),
        groups: Iterable[Hashable] = (),
    ) -> None:
        self.text = self.sampled_text = text
        self.groups = tuple(groups)
        self._placeholders: dict[Decimal | None, str] = {}
        for placeholder, numbers in samples:
            used = {value for value, _ in _find_values(self.sampled_text)}
            sample = next((sample for sample in numbers if sample not in used), None)
            if placeholder and placeholder in self.sampled_text and sample is not None:
                self.sampled_text = self.sampled_text.replace(placeholder, str(sample))
                self._placeholders[Decimal(sample)] = placeholder
        # A sample can merge with adjacent text, as in `%d.%s` or `v2%d`.
        if self._placeholders and self.restore_placeholders(self.sampled_text) != text:
            self.sampled_text, self._placeholders = text, {}

    def restore_placeholders(self, translation: str) -> str | None:
        """Convert a translation of `sampled_text`. Return None if it lost or repeated a sample."""
        if not self._placeholders:
            return translation
        for value, (start, end) in reversed(_find_values(translation)):
            if value in self._placeholders:
                translation = translation[:start] + self._placeholders[value] + translation[end:]
        has_same_counts = all(
            translation.count(placeholder) == self.text.count(placeholder)
            for placeholder in self._placeholders.values()
        )
        return translation if has_same_counts and preserves_spans(self.text, translation) else None


class VariantResult(NamedTuple):
    groups: Sequence[Hashable]
    translation: Hashable
    is_sampled: bool  # Whether the model saw a sample number.


def find_unreliable_results(results: Sequence[VariantResult]) -> set[int]:
    """Return the indices of `results` that the model did not distinguish from their groups."""
    indices_by_translation: defaultdict[Hashable, list[int]] = defaultdict(list)
    unreliable = set()
    for index, result in enumerate(results):
        for group in result.groups:
            indices_by_translation[group, result.translation].append(index)
            if not result.is_sampled:
                unreliable.add(index)
    return unreliable.union(*(same for same in indices_by_translation.values() if len(same) > 1))


def _find_values(text: str) -> list[tuple[Decimal | None, tuple[int, int]]]:
    """Return the value and range of each number outside protected spans. `1,5` equals `1.5`."""
    matches = _NUMBER.finditer(mask_spans(text, find_spans(text)))
    digits = ((match[0].replace(",", "."), match.span()) for match in matches)
    return [(Decimal(text) if text.count(".") < 2 else None, span) for text, span in digits]
