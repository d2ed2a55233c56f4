"""Decode again from a rewritten source when every candidate lacks a constraint."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from antiphon.checks.base import CheckInput
from antiphon.checks.untranslated import check_untranslated_text
from antiphon.search.generator import Generator
from antiphon.search.options import SearchOptions
from antiphon.system.candidate_pool import Pool, generate_candidates
from antiphon.system.constraints.insertion import list_compound_queries
from antiphon.system.constraints.matching import (
    apply_edits,
    count_violations,
    find_added_syntax,
    find_forbidden_targets,
    find_unmet_constraints,
)
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.segments import Constraint, Segment, TagSpan
from antiphon.text.languages import get_primary_subtag
from antiphon.text.spans import SpanKind, find_spans, mask_spans

# Small models often mistranslate a sentence that contains a single-letter placeholder token.
# The retry has one of these common nouns in its position, whose translation is easy to align.
_COMMON_NOUNS = {
    "de": "Ball Wagen Hund Baum Tisch",
    "en": "ball car dog book table",
    "es": "libro coche perro árbol barco",
    "fr": "livre ballon chien train bateau",
    "it": "libro cane treno gatto tavolo",
    "ja": "犬 車 猫 箱 机",
    "ko": "책 집 공 꽃 산",
    "pt": "livro carro gato barco trem",
    "ru": "дом стол мяч поезд город",
    "zh": "狗 书 猫 汽车 桌子",
}

_WIDE_BEAM_SIZE = 24

Substitutions = dict[Constraint, str]


def retry_unmet_constraints(
    generators: Mapping[str, Generator],
    vocabulary: Vocabulary,
    segments: Sequence[Segment],
    pools: Sequence[Pool],
    options: SearchOptions,
) -> tuple[list[Segment], list[Pool]]:
    """Return each segment as last decoded, and its candidates with the fewest violations.

    A missing term's target is written into the source, from which a strong model copies it. A
    forbidden target gets a wider beam, and a missing placeholder token is replaced by a noun.
    `insertion` handles what is still missing.
    """
    segments = list(segments)
    pools = [
        filter_candidates(segment, _remove_copies(segment, pool, vocabulary))
        for segment, pool in zip(segments, pools, strict=True)
    ]

    def retry_with(choose: Callable[[Segment, str], Substitutions], must_improve: bool) -> None:
        rewritten = {
            row: rewrite_segment(segment, substitutions)
            for row, segment in enumerate(segments)
            if segment.constraints and (substitutions := choose(segment, pools[row][0].text))
        }
        if not rewritten:
            return
        new_pools = generate_candidates(generators, list(rewritten.values()), options)
        for (row, segment), new_pool in zip(rewritten.items(), new_pools, strict=True):
            pool = filter_candidates(segment, new_pool)
            old, new = pools[row][0], pool[0]
            improves = count_violations(segment, new.text) < count_violations(
                segments[row], old.text
            )
            # A target word in the source can make a model copy the whole sentence.
            if _is_copy(segment, new.text, vocabulary) and not _is_copy(
                segments[row], old.text, vocabulary
            ):
                continue
            if (improves or not must_improve) and (old.warnings or not new.warnings):
                segments[row], pools[row] = segment, pool

    retry_with(_choose_term_targets, must_improve=True)
    _retry_forbidden_targets(generators, vocabulary, segments, pools, options)
    retry_with(partial(_choose_nouns, vocabulary), must_improve=False)
    return segments, pools


def _retry_forbidden_targets(
    generators: Mapping[str, Generator],
    vocabulary: Vocabulary,
    segments: Sequence[Segment],
    pools: list[Pool],
    options: SearchOptions,
) -> None:
    """Search with a wider beam where every candidate has a forbidden target. Update `pools`."""
    rows = [
        row
        for row, segment in enumerate(segments)
        if find_forbidden_targets(segment, pools[row][0].text)
    ]
    if not rows or options.beam_size >= _WIDE_BEAM_SIZE:
        return
    wide_options = options.with_updates(beam_size=_WIDE_BEAM_SIZE)
    new_pools = generate_candidates(generators, [segments[row] for row in rows], wide_options)
    for row, new_pool in zip(rows, new_pools, strict=True):
        segment, old = segments[row], pools[row][0]
        pool = filter_candidates(segment, _remove_copies(segment, new_pool, vocabulary))
        if count_violations(segment, pool[0].text) < count_violations(segment, old.text):
            pools[row] = pool[: options.beam_size]


def filter_candidates(segment: Segment, pool: Pool) -> Pool:
    """Keep the candidates with the fewest violations, and then those that add no syntax."""
    if segment.is_plain:
        # A small model trained on a translation memory may generate a memorized placeholder.
        return [candidate for candidate in pool if not _has_placeholder(candidate.text)] or pool
    texts = [candidate.text for candidate in pool]
    costs = [
        (count_violations(segment, text), bool(find_added_syntax(segment, text))) for text in texts
    ]
    min_cost = min(costs)
    return [candidate for candidate, cost in zip(pool, costs, strict=True) if cost == min_cost]


def _remove_copies(segment: Segment, pool: Pool, vocabulary: Vocabulary) -> Pool:
    """Drop a copy of the source, which would otherwise win by having no forbidden target."""
    if not find_forbidden_targets(segment, pool[0].text):
        return pool
    return [item for item in pool if not _is_copy(segment, item.text, vocabulary)] or pool


def _is_copy(segment: Segment, text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `text` repeats `segment`, which has prose besides its constraints."""
    prose = mask_spans(segment.text, [(item.start, item.end, None) for item in segment.constraints])
    return text == segment.text and any(
        check_untranslated_text(CheckInput(prose, prose, vocabulary.languages))
    )


def _has_placeholder(text: str) -> bool:
    is_possible = "%" in text or "{" in text
    return is_possible and any(span.kind is SpanKind.PLACEHOLDER for span in find_spans(text))


def _choose_term_targets(segment: Segment, hypothesis: str) -> Substitutions:
    return {
        term: term.alternatives[0]
        for term in find_unmet_constraints(segment, hypothesis)
        if not term.original
        and segment.text[term.start : term.end] != term.alternatives[0]
        # `insertion` decides whether a compound translates the term and its neighbor.
        and not any(list_compound_queries(segment, term, hypothesis))
    }


def _choose_nouns(vocabulary: Vocabulary, segment: Segment, hypothesis: str) -> Substitutions:
    letter_tokens = (
        constraint
        for constraint in find_unmet_constraints(segment, hypothesis)
        if constraint.original and constraint.alternatives[0][0].isalpha()
    )
    nouns = (
        noun
        for noun in _COMMON_NOUNS.get(get_primary_subtag(vocabulary.source_language), "").split()
        if noun not in segment.text and vocabulary.is_frequent_word(noun)
    )
    return dict(zip(letter_tokens, nouns, strict=False))


def rewrite_segment(segment: Segment, substitutions: Substitutions) -> Segment:
    """Replace the text of some constraints, and shift the offsets of all constraints and tags."""

    def shift_offset(offset: int) -> int:
        return offset + sum(
            len(word) - (min(offset, constraint.end) - constraint.start)
            for constraint, word in substitutions.items()
            if constraint.start < offset
        )

    def shift_tag(tag: TagSpan) -> TagSpan:
        start, end = shift_offset(tag.start), shift_offset(tag.end)
        return replace(tag, start=start, end=end, children=tuple(map(shift_tag, tag.children)))

    edits = [(constraint.start, constraint.end, word) for constraint, word in substitutions.items()]
    constraints = tuple(
        replace(constraint, start=shift_offset(constraint.start), end=shift_offset(constraint.end))
        for constraint in segment.constraints
    )
    text, tags = apply_edits(segment.text, edits), tuple(map(shift_tag, segment.tags))
    ranges = tuple(
        (shift_offset(start), shift_offset(end)) for start, end in segment.uppercase_ranges
    )
    return replace(segment, text=text, constraints=constraints, tags=tags, uppercase_ranges=ranges)
