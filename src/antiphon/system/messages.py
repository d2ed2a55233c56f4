"""Translating lines that are ICU messages, one whole sentence per branch."""

from collections.abc import Callable
from dataclasses import replace

from antiphon.reranking.candidates import Candidate
from antiphon.text.languages import Languages
from antiphon.text.messages.icu import IcuMessage, create_syntax_warning, has_icu_selector
from antiphon.text.messages.icu_parser import IcuSyntaxError
from antiphon.text.messages.variants import (
    PLURAL_WARNING,
    Variant,
    VariantResult,
    find_unreliable_results,
)
from antiphon.text.warnings import TranslationWarning

_TranslateLines = Callable[[list[str]], list[list[Candidate]]]


def translate_with_messages(
    lines: list[str], languages: Languages, translate_lines: _TranslateLines
) -> list[list[Candidate]]:
    """Return an n-best list for each of `lines`. That of an ICU message has one candidate."""
    messages: dict[str, IcuMessage] = {}
    syntax_warnings: dict[str, TranslationWarning] = {}
    for line in filter(has_icu_selector, lines):
        try:
            messages[line] = IcuMessage(line, languages)
        except IcuSyntaxError as error:
            syntax_warnings[line] = create_syntax_warning(error)
    if not messages and not syntax_warnings:
        return translate_lines(lines)
    variants = [variant for message in messages.values() for variant in message.variants]
    inputs = [line for line in lines if line not in messages]
    inputs += [variant.sampled_text for variant in variants]
    results = dict(zip(inputs, translate_lines(inputs), strict=True))
    if retries := [item.text for item in variants if not _restore_sampled(item, results)]:
        results.update(zip(retries, translate_lines(retries), strict=True))
    for line, warning in syntax_warnings.items():
        results[line] = [
            replace(item, warnings=(*item.warnings, warning)) for item in results[line]
        ]
    return [
        [_join_variants(messages[line], results)] if line in messages else results[line]
        for line in lines
    ]


def _restore_sampled(variant: Variant, results: dict[str, list[Candidate]]) -> Candidate | None:
    best = results[variant.sampled_text][0]
    text = variant.restore_placeholders(best.text)
    return None if text is None else replace(best, text=text)


def _join_variants(message: IcuMessage, results: dict[str, list[Candidate]]) -> Candidate:
    """Build the message's candidate, which has the scores of its least confident branch."""
    candidates, variant_results = [], []
    for variant in message.variants:
        sampled = _restore_sampled(variant, results)
        candidates.append(sampled or results[variant.text][0])
        is_sampled = sampled is not None and variant.sampled_text != variant.text
        variant_results.append(VariantResult(variant.groups, candidates[-1].text, is_sampled))
    warnings = [warning for candidate in candidates for warning in candidate.warnings]
    if find_unreliable_results(variant_results):
        warnings.append(PLURAL_WARNING)
    return replace(
        min(candidates, key=lambda candidate: candidate.confidence or 0.0),
        text=message.render_message([candidate.text for candidate in candidates]),
        warnings=tuple(dict.fromkeys(warnings)),
    )
