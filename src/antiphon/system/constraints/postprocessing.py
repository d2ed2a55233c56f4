"""Turn a generator's output into the final translation: restore spans, markup and case."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from antiphon.reranking.candidates import Candidate
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.system.constraints.insertion import (
    insert_missing_constraints,
    list_insertion_queries,
    restore_placeholder_order,
)
from antiphon.system.constraints.matching import (
    Edit,
    apply_edits,
    find_added_syntax,
    find_unmet_constraints,
    match_constraints,
)
from antiphon.system.constraints.span_alignment import AlignmentQuery, Alignments, align_spans
from antiphon.system.constraints.tag_projection import TagProjector
from antiphon.system.segments import Constraint, Range, Segment
from antiphon.text.spans import (
    LETTER,
    SYNTAX_ESCAPES,
    SpanKind,
    find_reserved_characters,
    find_spans,
    has_same_spans,
    mask_spans,
)
from antiphon.text.warnings import TranslationWarning

_REORDERED_WARNING = TranslationWarning(
    "placeholder", "positional placeholders were put back in source order, which may swap meanings"
)
_MISMATCH_WARNING = TranslationWarning(
    "placeholder", "the tags, placeholders, code or addresses differ from those of the source"
)
_ESTIMATE_WARNING = TranslationWarning(
    "alignment", "a tag, term or placeholder was positioned by estimate"
)


def restore_markup(
    ensemble: BaseEnsemble | None,
    segments: Sequence[Segment],
    nbest_lists: Sequence[list[Candidate]],
) -> list[list[Candidate]]:
    """Return each segment's final, distinct candidates. `ensemble` aligns words, if provided."""
    pairs = list(zip(segments, nbest_lists, strict=True))
    pending = [
        (segment, candidate)
        for segment, candidates in pairs
        if not segment.is_plain
        for candidate in candidates
    ]
    restored, results = _restore_candidates(ensemble, pending), []
    for segment, candidates in pairs:
        if not segment.is_plain:
            distinct: dict[str, Candidate] = {}
            for _ in candidates:
                candidate = next(restored)
                distinct.setdefault(candidate.text, candidate)
            candidates = list(distinct.values())
        results.append(candidates)
    return results


def _restore_candidates(
    ensemble: BaseEnsemble | None, pending: Sequence[tuple[Segment, Candidate]]
) -> Iterator[Candidate]:
    """Restore all candidates with two batched alignments: one for insertion and one for tags."""
    hypotheses = [(segment, candidate.text) for segment, candidate in pending]
    queries = [query for pair in hypotheses for query in list_insertion_queries(*pair)]
    alignments = align_spans(ensemble, queries)
    completed = [insert_missing_constraints(*pair, alignments) for pair in hypotheses]
    projectors = [
        TagProjector(segment, restore_placeholder_order(segment, text))
        for (segment, _), text in zip(pending, completed, strict=True)
    ]
    queries = [query for projector in projectors for query in projector.list_queries()]
    queries += [query for projector in projectors for query in _list_case_queries(projector)]
    alignments = align_spans(ensemble, queries)
    for (segment, candidate), unordered, projector in zip(
        pending, completed, projectors, strict=True
    ):
        text, warnings = _unmask_text(projector, alignments), list(candidate.warnings)
        if not has_same_spans(segment.source, text, _join_term_targets(segment)):
            warnings.append(_MISMATCH_WARNING)
        elif projector.text != unordered:
            warnings.append(_REORDERED_WARNING)
        inserted = find_unmet_constraints(segment, candidate.text)
        if ensemble is None and (projector.list_queries() or inserted):
            warnings.append(_ESTIMATE_WARNING)
        else:
            # The text is unchanged if a compound that contains the term was kept.
            warnings += _list_term_warnings(
                segment, inserted if unordered != candidate.text else []
            )
        warnings += [
            TranslationWarning(
                "alignment", f"the model omitted {item.original}, so it was inserted"
            )
            for item in inserted
            if item.kind == SpanKind.VALUE
        ]
        yield replace(candidate, text=text, warnings=tuple(warnings))


def _list_term_warnings(segment: Segment, inserted: list[Constraint]) -> list[TranslationWarning]:
    """Report the terms that were `inserted`, and labels' targets that a retry forced into prose.

    The target of the button `Close` is a verb, so it does not fit in `close to the station`.
    """
    warnings = []
    for term in segment.constraints:
        target = term.alternatives[0]
        is_forced = (
            target in segment.label_targets and segment.text[term.start : term.end] == target
        )
        if not term.original and (is_forced or term in inserted):
            message = f'the model did not choose the term "{target}", so it may not fit'
            warnings.append(TranslationWarning("alignment", message))
    return warnings


def _unmask_text(projector: TagProjector, alignments: Alignments) -> str:
    segment, text = projector.segment, projector.text
    edits = projector.create_edits(alignments) + _escape_added_syntax(segment, text)
    edits += _escape_quotes(segment, text)
    for constraint, range_ in match_constraints(segment, text)[0]:
        if constraint.original:
            edits.append(_restore_span(constraint, range_, text))
    whole = [(0, len(text))]
    aligned = (alignments[query].find_best_range(whole) for query in _list_case_queries(projector))
    uppercase_ranges = whole if segment.is_uppercase else list(filter(None, aligned))
    return apply_edits(text, edits, uppercase_ranges).strip(" ")


def _list_case_queries(projector: TagProjector) -> list[AlignmentQuery]:
    segment = projector.segment
    return [
        AlignmentQuery(segment.text, *range_, projector.text) for range_ in segment.uppercase_ranges
    ]


def _join_term_targets(segment: Segment) -> str:
    """Return the terms' targets, which may add spans to a translation, as `Acme™` does."""
    terms = (constraint for constraint in segment.constraints if constraint.kind is None)
    return " ".join(term.original or " ".join(term.alternatives) for term in terms)


def _restore_span(constraint: Constraint, range_: Range, text: str) -> Edit:
    """Replace a placeholder token with its span, spaced so that no neighbor merges with it."""
    (start, end), span = range_, constraint.original
    before, after = text[:start], text[end:]
    if constraint.kind in (SpanKind.ADDRESS, SpanKind.CODE):
        span = " " * before[-1:].isalnum() + span + " " * after[:1].isalnum()
    elif re.match(LETTER, after) and constraint.kind == SpanKind.IDENTIFIER:
        end += after[0] == "s"  # the plural of a letter token
    elif re.match(LETTER, after) and span[-1].isalnum() and span[0] in "$:@":
        span += " "
    if constraint.kind == SpanKind.ADDRESS:
        if re.search(r"\w[-/.:]$", before):
            start, span = start - (before[-1] == "-"), " " + span
        if re.match(r"[-/'][^\s]|[.,:;]\w", after):
            end, span = end + (after[0] == "-"), span + " "
    prefix, suffix = constraint.adjacent_text
    if prefix and before.endswith(f"{prefix} "):
        start -= 1
    if suffix and after.startswith(f" {suffix}"):
        end += 1
    return start, end, span


def _escape_quotes(segment: Segment, text: str) -> list[Edit]:
    """Escape generated quotes if the source escapes all of its own, as Android's strings do."""
    prose = mask_spans(segment.source, find_spans(segment.source)) if "\\" in segment.source else ""
    if not re.search(r"\\['\"]", prose):
        return []
    bare_quotes = re.findall(r"(?<!\\)['\"]", prose)
    matches = (match for match in re.finditer("['\"]", text) if match[0] not in bare_quotes)
    return [(*match.span(), f"\\{match[0]}") for match in matches]


def _escape_added_syntax(segment: Segment, text: str) -> list[Edit]:
    """Escape a generated `%`, which would crash printf, or `&`, `<` and `>`, which break XML."""
    symbols = find_added_syntax(segment, text) & SYNTAX_ESCAPES.keys() - set(segment.text)
    if symbols:
        symbols &= find_reserved_characters(segment.source)
    return [
        (offset, offset + 1, SYNTAX_ESCAPES[character])
        for offset, character in enumerate(text)
        if character in symbols
    ]
