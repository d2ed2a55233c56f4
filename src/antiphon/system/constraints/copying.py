"""Keep the numbers and foreign words of a source, which a model may replace with others.

The generator first reads them as they are, so that it can inflect and spell them. They become
placeholder tokens only if every candidate loses them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import regex
from babel import Locale, localedata

from antiphon.search.generator import Generation, Generator
from antiphon.search.options import SearchOptions
from antiphon.system.candidate_pool import Pool, PooledCandidate, generate_candidates
from antiphon.system.completion import complete_translations
from antiphon.system.constraints.masking import iterate_placeholder_tokens
from antiphon.system.constraints.matching import Edit, apply_edits, find_unmet_constraints
from antiphon.system.constraints.retry import (
    filter_candidates,
    retry_unmet_constraints,
    rewrite_segment,
)
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.segments import Constraint, Segment
from antiphon.text.languages import Languages, get_primary_subtag, get_scripts
from antiphon.text.numbers.comparison import (
    find_added_numbers,
    find_missing_numbers,
    is_han_quantity,
    localize_number,
)
from antiphon.text.numbers.notation import find_respellings
from antiphon.text.numbers.parsing import Number, find_numbers
from antiphon.text.numbers.signs import find_sign_changes, has_sign
from antiphon.text.spans import SpanKind, mask_spans

_MAX_RETRIES = 3
_NUMERIC_VALUE = re.compile(r"-?\d(?:.*\d)?")
_MONTH_SUFFIX = re.compile(r" ?[月월]")


def has_copied_values(segment: Segment, languages: Languages) -> bool:
    """Return whether `segment` has a number or a foreign word."""
    return bool(find_numbers(segment.text, languages[0]) or _find_foreign_words(segment, languages))


def select_faithful_candidates(segment: Segment, pool: Pool, languages: Languages) -> Pool:
    """Keep the candidates that lose the fewest numbers and foreign words."""
    if len(pool) == 1 or not has_copied_values(segment, languages):
        return pool
    words = _find_foreign_words(segment, languages)
    counts = [
        len(_find_lost_numbers(segment, candidate.text, languages))
        + len(_select_lost_words(words, candidate.text))
        for candidate in pool
    ]
    min_count = min(counts)
    return [candidate for candidate, count in zip(pool, counts, strict=True) if count == min_count]


def retry_lost_values(
    generators: Mapping[str, Generator],
    vocabulary: Vocabulary,
    segments: Sequence[Segment],
    pools: Sequence[Pool],
    options: SearchOptions,
) -> tuple[list[Segment], list[Pool]]:
    """Return each segment as last decoded, and its candidates that keep the most values."""
    languages, segments, pools = vocabulary.languages, list(segments), list(pools)
    rows = [row for row, segment in enumerate(segments) if has_copied_values(segment, languages)]
    for row in rows:
        pool = _convert_notation(segments[row], pools[row], languages)
        pools[row] = select_faithful_candidates(segments[row], pool, languages)
    # A retry may lose a value that the previous translation kept.
    for _ in range(_MAX_RETRIES):
        masked = {
            row: segment
            for row in rows
            if (segment := _mask_lost_values(segments[row], pools[row][0].text, languages))
        }
        if not masked:
            break
        new_segments, rows = list(masked.values()), []
        new_pools = generate_candidates(generators, new_segments, options)
        new_pools = complete_translations(generators, vocabulary, new_segments, new_pools, options)
        retried = retry_unmet_constraints(generators, vocabulary, new_segments, new_pools, options)
        for row, segment, pool in zip(masked, *retried, strict=True):
            if pools[row][0].warnings or not pool[0].warnings:
                repaired = (_repair_number_tokens(segment, item, languages) for item in pool)
                pool = filter_candidates(segment, _convert_notation(segment, repaired, languages))
                segments[row] = segment
                pools[row] = select_faithful_candidates(segment, pool, languages)
                rows.append(row)
    return segments, pools


def _convert_notation(
    segment: Segment, candidates: Iterable[PooledCandidate], languages: Languages
) -> Pool:
    """Return the distinct `candidates`, with copied separators and ordinal suffixes converted."""
    ranges = [(item.start, item.end, None) for item in segment.constraints]
    source, pool = mask_spans(segment.text, ranges), dict[str, PooledCandidate]()
    for candidate in candidates:
        if edits := find_respellings(source, candidate.text, languages):
            candidate = _edit_candidate(candidate, edits)
        pool.setdefault(candidate.text, candidate)
    return list(pool.values())


def _find_lost_numbers(segment: Segment, text: str, languages: Languages) -> list[Number]:
    arguments = segment.text, text, languages
    lost = find_missing_numbers(*arguments) + find_sign_changes(*arguments)
    return [
        number
        for number in dict.fromkeys(lost)
        if not any(
            item.start < number.end and number.start < item.end for item in segment.constraints
        )
    ]


def _select_lost_words(words: list[regex.Match[str]], text: str) -> list[regex.Match[str]]:
    return [word for word in words if word[0].casefold() not in text.casefold()]


def _find_foreign_words(segment: Segment, languages: Languages) -> list[regex.Match[str]]:
    """Return the phrases in a script that the source language does not use, such as `Python`."""
    scripts = get_scripts(languages[0])
    if not scripts or ("Latn" in scripts and segment.text.isascii()):
        return []
    masked = mask_spans(
        segment.text, [(item.start, item.end, None) for item in segment.constraints]
    )
    return list(_compile_foreign_pattern(scripts).finditer(masked))


@cache
def _compile_foreign_pattern(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    native = "".join(rf"\p{{scx={script}}}" for script in (*scripts, "Common", "Inherited"))
    letter = rf"[\p{{L}}--[{native}]]"
    # Letters after a number are a unit, and a single letter is part of a word such as `Tシャツ`.
    return regex.compile(
        rf"(?<!{letter}|\d ?){letter}(?:[ .&'-]?{letter}|[\p{{M}}\d])++", regex.VERSION1
    )


def _mask_lost_values(segment: Segment, text: str, languages: Languages) -> Segment | None:
    """Return `segment` with placeholder tokens for the values that `text` loses, or None."""
    source, words = segment.text, _select_lost_words(_find_foreign_words(segment, languages), text)
    values = [(*word.span(), word[0]) for word in words]
    for number in _find_lost_numbers(segment, text, languages):
        if (number.has_digits or is_han_quantity(number, source)) and not any(
            word.start() <= number.start < word.end() for word in words
        ):
            values.append(_localize_value(source, number, languages[1]))
    if not values:
        return None
    used = " ".join([source, *(item.alternatives[0] for item in segment.constraints)])
    letters, numbers = (
        iterate_placeholder_tokens(used, is_numeric) for is_numeric in (False, True)
    )
    tokens = {}
    for start, end, original in values:
        token = next(numbers if _NUMERIC_VALUE.fullmatch(original) else letters)
        tokens[Constraint(start, end, (token,), original, SpanKind.VALUE)] = token
    constraints = sorted([*segment.constraints, *tokens], key=lambda constraint: constraint.start)
    return rewrite_segment(replace(segment, constraints=tuple(constraints)), tokens)


def _localize_value(source: str, number: Number, language: str) -> Edit:
    """Return the range of `number` with its spelling in `language`. `10月` is a month's name."""
    suffix = _MONTH_SUFFIX.match(source, number.end)
    locale = get_primary_subtag(language)
    if suffix and number.value in range(1, 13) and localedata.exists(locale):
        return (
            number.start,
            suffix.end(),
            Locale(locale).months["format"]["wide"][int(number.value)],
        )
    spelling = localize_number(source, number, language)
    if has_sign(source, number) and source[number.start - 1] in "-－−":
        return number.start - 1, number.end, f"-{spelling}"
    return number.start, number.end, spelling


def _repair_number_tokens(
    segment: Segment, candidate: PooledCandidate, languages: Languages
) -> PooledCandidate:
    """Write each missing number token in place of a number that the source does not have."""
    unmet = find_unmet_constraints(segment, candidate.text)
    tokens = [item.alternatives[0] for item in unmet if item.alternatives[0].isdigit()]
    added = find_added_numbers(segment.text, candidate.text, languages) if tokens else []
    if not added:
        return candidate
    edits = [
        (number.start, number.end, token) for number, token in zip(added, tokens, strict=False)
    ]
    return _edit_candidate(candidate, edits)


def _edit_candidate(candidate: PooledCandidate, edits: list[Edit]) -> PooledCandidate:
    text = apply_edits(candidate.text, edits)
    generations = {name: Generation(text, old.score) for name, old in candidate.generations.items()}
    return PooledCandidate(text, generations, candidate.warnings)
