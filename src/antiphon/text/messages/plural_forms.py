"""Choosing the source text and the sample numbers for each plural form of a target language."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from uuid import uuid4

from antiphon.text.languages import Languages
from antiphon.text.numbers.parsing import find_numbers
from antiphon.text.plurals import get_category_rule, list_plural_categories
from antiphon.text.spans import SpanKind, find_spans

Sample = int | Decimal

# In order of preference. Models tend to write small numbers as words, which cannot be replaced.
_INTEGERS = (*range(23, 100), *range(2, 23), *range(100, 200), 1, 0)
_FRACTIONS = (Decimal("2.5"), Decimal("1.5"), Decimal("0.5"))
_MAX_SAMPLES = 4
_COUNT_NAME = re.compile(r"(?i)count(?!r)|(?<![a-z])(?:n|nb|num|number|quantity)(?![a-z])")
_INTEGER_DIRECTIVE = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-+#0'\d.]*(?:[hlLqjzt]*[diu]|<PRI[diu]\w+>)|%Ln|:d\}"
)


@dataclass(frozen=True, slots=True)
class PluralForm:
    """How to translate one plural form of the target language."""

    source_key: str  # Of the source variant that it is translated from.
    source: str
    samples: tuple[Sample, ...]  # Numbers that select this form, and `source` in its language.
    placeholder: str | None = None  # Displays the number. If None, it is detected.
    # Equal for the forms of a message that have the same source, which only the sample number
    # distinguishes. None if there is no other such form.
    group: int | None = None


def create_plural_forms(
    sources: Mapping[str, str],
    languages: Languages,
    *,
    is_ordinal: bool = False,
    placeholder: str | None = None,
) -> dict[str, PluralForm]:
    """Return a form for each CLDR category of the target language.

    `sources` maps categories of the source language to text. A missing one defaults to `other`,
    or else to the last. `placeholder` displays the number; by default it is detected.
    """
    get_category = get_category_rule(languages[0], is_ordinal)
    default_key = "other" if "other" in sources else list(sources)[-1]

    def get_source_key(sample: Sample) -> str:
        return category if (category := get_category(sample)) in sources else default_key

    samples = list_category_samples(languages[1], is_ordinal)
    return _create_forms(samples, sources, get_source_key, languages[0], placeholder)


def create_gettext_forms(
    singular: str, plural: str, rule: tuple[int, list[int]], source_language: str
) -> list[PluralForm]:
    """Return a form for each index of `rule`, a result of `evaluate_plural_rule`."""
    form_count, indices = rule
    samples = {
        str(index): [sample for sample in _INTEGERS if indices[sample] == index]
        for index in range(form_count)
    }
    forms = _create_forms(
        samples,
        {"one": singular, "other": plural},
        lambda sample: "one" if sample == 1 else "other",
        source_language,
        None,
    )
    return list(forms.values())


@cache
def list_category_samples(language: str, is_ordinal: bool = False) -> dict[str, list[Sample]]:
    """Return each category's integers below 200, or else fractions. French `many` has neither."""
    get_category = get_category_rule(language, is_ordinal)
    return {
        category: [sample for sample in _INTEGERS if get_category(sample) == category]
        or [sample for sample in _FRACTIONS if get_category(sample) == category]
        for category in list_plural_categories(language, is_ordinal)
    }


def find_count_placeholder(text: str, markup: Mapping[str, str] | None = None) -> str | None:
    """Return the placeholder of `text` that displays the number, or None if that is ambiguous.

    `markup` maps characters of `text` that represent inline elements to their source.
    """
    spans = (span for span in find_spans(text) if span.kind == SpanKind.PLACEHOLDER)
    tokens = [text[span.start : span.end] for span in spans if text[span.start : span.end] != "%%"]
    tokens += [character for character in text if character in (markup or ())]
    for pattern in (_COUNT_NAME, _INTEGER_DIRECTIVE):
        matches = [token for token in tokens if pattern.search((markup or {}).get(token, token))]
        if matches:
            is_repeated = pattern is _COUNT_NAME and len(set(matches)) == 1
            return matches[0] if len(matches) == 1 or is_repeated else None
    # A formatted number is passed as a string, as in `%s files`.
    precedes_word = len(tokens) == 1 and re.search(rf"{re.escape(tokens[0])} ?[^\W\d]", text)
    return tokens[0] if precedes_word else None


def _create_forms(
    samples_by_key: Mapping[str, Sequence[Sample]],
    sources: Mapping[str, str],
    get_source_key: Callable[[Sample], str],
    source_language: str,
    placeholder: str | None,
) -> dict[str, PluralForm]:
    count_placeholder = placeholder or find_count_placeholder(sources[get_source_key(_INTEGERS[0])])
    forms = {}
    for key, numbers in samples_by_key.items():
        samples = list(numbers or _INTEGERS)
        if 1 in numbers and len(numbers) < len(_INTEGERS) / 2:
            samples.sort(key=lambda sample: sample != 1)
        source_key = get_source_key(samples[0])
        source = sources[source_key]
        # "One file" is wrong for a form that also covers 0, as in French, or 21, as in Russian.
        if count_placeholder and count_placeholder not in source and len(samples) > 1:
            source = _replace_number(source, samples[0], count_placeholder, source_language)
            if count_placeholder not in source:
                keys = map(get_source_key, samples)
                source_key = next((k for k in keys if count_placeholder in sources[k]), source_key)
                source = sources[source_key]
        matching = (sample for sample in samples if get_source_key(sample) == source_key)
        selected = tuple(sample for sample, _ in zip(matching, range(_MAX_SAMPLES), strict=False))
        forms[key] = PluralForm(source_key, source, selected, placeholder)
    # The forms for fractions and for millions often equal another form, so they are not compared.
    keys_to_compare = [
        key for key, numbers in samples_by_key.items() if numbers and isinstance(numbers[0], int)
    ]
    counts = Counter(forms[key].source for key in keys_to_compare)
    groups = {source: uuid4().int for source, form_count in counts.items() if form_count > 1}
    return forms | {
        key: replace(forms[key], group=groups.get(forms[key].source)) for key in keys_to_compare
    }


def _replace_number(text: str, value: Sample, placeholder: str, language: str) -> str:
    """Replace the only occurrence of `value` in `text`, as a word or digits, with `placeholder`."""
    matches = [match for match in find_numbers(text, language) if match.value == value]
    # Another placeholder might consume an argument by position.
    is_positional = placeholder.startswith(("%", "{}")) and not placeholder.startswith("%{")
    if len(matches) != 1 or (is_positional and find_spans(text)):
        return text
    return text[: matches[0].start] + placeholder + text[matches[0].end :]
