"""Insert a missing constraint into a hypothesis, in place of the model's translation of it."""

import re
from collections.abc import Iterator

from antiphon.system.constraints.matching import (
    Edit,
    apply_edits,
    find_unmet_constraints,
    is_positional,
    match_constraints,
)
from antiphon.system.constraints.span_alignment import (
    AlignmentQuery,
    Alignments,
    AlignmentScores,
    subtract_ranges,
)
from antiphon.system.segments import Constraint, Range, Segment
from antiphon.text.spans import LETTER

# If no word has at least this alignment weight, the model omitted the constraint's source words.
_MIN_ALIGNMENT_WEIGHT = -0.35
_MIN_COMPOUND_STEM_LENGTH = 4
_LONG_WORD = re.compile(f"{LETTER}{{3,}}")


def list_insertion_queries(segment: Segment, text: str) -> Iterator[AlignmentQuery]:
    """Yield the alignments that `insert_missing_constraints` needs."""
    for constraint in find_unmet_constraints(segment, text):
        yield from _create_queries(segment, constraint, text)
        yield from (query for query, _ in list_compound_queries(segment, constraint, text))


def insert_missing_constraints(segment: Segment, text: str, alignments: Alignments) -> str:
    """Return `text` with every term, and with every placeholder token exactly once."""
    matches, duplicates = match_constraints(segment, text)
    used = [range_ for _, range_ in matches] + duplicates
    edits = [(start - text[:start].endswith(" "), end, "") for start, end in duplicates]
    for constraint in find_unmet_constraints(segment, text):
        compounds = list_compound_queries(segment, constraint, text)
        if any(_is_aligned(alignments[query], range_) for query, range_ in compounds):
            continue
        direct, neighbor = (
            alignments[query] for query in _create_queries(segment, constraint, text)
        )
        # An estimated alignment could delete the wrong word, so it only positions an insertion.
        available = [] if direct.is_estimate else subtract_ranges((0, len(text)), used)
        target = direct.find_best_range(available)
        if not target or direct.get_max_weight(target) < _MIN_ALIGNMENT_WEIGHT:
            neighbor_start, neighbor_end = neighbor.find_best_range([(0, len(text))]) or (0, 0)
            offset = neighbor_end if neighbor.query.end <= constraint.start else neighbor_start
            offset = next((end for start, end in used if start < offset < end), offset)
            target = offset, offset
        edits.append(_create_edit(constraint, target, text, used))
        used.append(target)
    return apply_edits(text, sorted(edits))


def restore_placeholder_order(segment: Segment, text: str) -> str:
    """Permute the positional placeholder tokens in `text` into source order."""
    matches, _ = match_constraints(segment, text)
    ranges = [range_ for constraint, range_ in matches if is_positional(constraint)]
    tokens = [text[start:end] for start, end in ranges]
    edits = [(*range_, token) for range_, token in zip(sorted(ranges), tokens, strict=True)]
    return apply_edits(text, edits)


def _create_queries(
    segment: Segment, constraint: Constraint, text: str
) -> tuple[AlignmentQuery, AlignmentQuery]:
    """Query the constraint's words, and the preceding word or else the following one."""
    letters = [offset for offset, character in enumerate(segment.text) if character.isalnum()]
    preceding = [offset for offset in letters if offset < constraint.start]
    following = (offset for offset in letters if offset >= constraint.end)
    neighbor = preceding[-1] if preceding else next(following, constraint.start)
    return (
        AlignmentQuery(segment.text, constraint.start, constraint.end, text),
        AlignmentQuery(segment.text, neighbor, neighbor + 1, text),
    )


def list_compound_queries(
    segment: Segment, term: Constraint, text: str
) -> Iterator[tuple[AlignmentQuery, Range]]:
    """Pair each compound that contains `term` with a query for each adjacent source word.

    `Kreditkartennummer` translates `credit card number`, so replacing it would lose a word.
    """
    stem = term.alternatives[0]
    if term.original or len(stem) < _MIN_COMPOUND_STEM_LENGTH:
        return
    neighbors = [
        word.span()
        for word in _LONG_WORD.finditer(segment.text)
        if word.end() + 1 == term.start or word.start() - 1 == term.end
    ]
    for word in _LONG_WORD.finditer(text):
        if stem.lower() in word[0].lower():
            yield from (
                (AlignmentQuery(segment.text, *neighbor, text), word.span())
                for neighbor in neighbors
            )


def _is_aligned(alignment: AlignmentScores, range_: Range) -> bool:
    """Return whether the unit with the highest weight starts in `range_`."""
    start, _ = alignment.units[int(alignment.weights.argmax())]
    return range_[0] <= start < range_[1]


def _create_edit(constraint: Constraint, target: Range, text: str, used: list[Range]) -> Edit:
    (start, end), word = target, constraint.alternatives[0]
    if start == 0 and text[:1].isupper() and word.islower():
        word = word[0].upper() + word[1:]
    # Next to another edit, the neighboring character is not final, so a space is always added.
    space_before = re.match(LETTER, text[:start][-1:]) or any(start == other[1] for other in used)
    space_after = re.match(LETTER, text[end:]) or any(end == other[0] for other in used)
    return start, end, " " * bool(space_before) + word + " " * bool(space_after)
