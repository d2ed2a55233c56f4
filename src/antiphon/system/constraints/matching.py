"""Locate a segment's constraints in a hypothesis."""

from collections.abc import Sequence

from antiphon.system.segments import Constraint, Range, Segment
from antiphon.text.spans import SpanKind, has_positional_placeholder
from antiphon.text.term_matching import find_occurrences

Edit = tuple[int, int, str]  # start offset, end offset and replacement

_SYNTAX_CHARACTERS = frozenset("%{}<>&`*$\\")


def match_constraints(
    segment: Segment, text: str
) -> tuple[list[tuple[Constraint, Range]], list[Range]]:
    """Return the satisfied constraints with their ranges, and duplicate placeholder tokens."""
    ranges: dict[Constraint, Range] = {}
    duplicates: list[Range] = []
    # Longer terms match first, so that `card` does not match inside `credit card`.
    for constraint in sorted(segment.constraints, key=lambda item: -len(item.alternatives[0])):
        available = [
            (start, end)
            for word in constraint.alternatives
            for start, end in find_occurrences(word, text, is_term=not constraint.original)
            if not any(start < used[1] and used[0] < end for used in ranges.values())
        ]
        if available:
            ranges[constraint] = available[0]
            duplicates += available[1:] if constraint.original else []
    return [(item, ranges[item]) for item in segment.constraints if item in ranges], duplicates


def find_unmet_constraints(segment: Segment, text: str) -> list[Constraint]:
    """Return the constraints of `segment` that `text` lacks."""
    matches = dict(match_constraints(segment, text)[0])
    return [constraint for constraint in segment.constraints if constraint not in matches]


def find_forbidden_targets(segment: Segment, text: str) -> list[str]:
    """Return the forbidden targets that `text` contains outside the required terms."""
    if not segment.forbidden_targets:
        return []
    required = [(*range_, " ") for _, range_ in match_constraints(segment, text)[0]]
    rest = apply_edits(text, required).lower()
    targets = segment.forbidden_targets
    return [target for target in targets if find_occurrences(target.lower(), rest, is_term=True)]


def is_positional(constraint: Constraint) -> bool:
    """Return whether `constraint` must keep its order among other positional placeholders."""
    is_placeholder = constraint.kind == SpanKind.PLACEHOLDER
    return is_placeholder and has_positional_placeholder(constraint.original)


def count_violations(segment: Segment, text: str) -> int:
    """Count missing and duplicate constraints in `text`, forbidden targets, and a wrong order."""
    matches, duplicates = match_constraints(segment, text)
    order = [range_ for constraint, range_ in matches if is_positional(constraint)]
    error_count = len(duplicates) + len(find_forbidden_targets(segment, text))
    return len(segment.constraints) - len(matches) + error_count + (order != sorted(order))


def find_added_syntax(segment: Segment, text: str) -> set[str]:
    """Return the characters that `text` adds and that are syntax in the segment's spans."""
    return {
        symbol
        for symbol in _SYNTAX_CHARACTERS.intersection(text)
        if segment.text.count(symbol) < min(segment.source.count(symbol), text.count(symbol))
    }


def apply_edits(text: str, edits: list[Edit], uppercase_ranges: Sequence[Range] = ()) -> str:
    """Apply `edits`, in order where they start together. Uppercase only unedited text."""
    characters: Sequence[str] = text
    if uppercase_ranges:
        characters = list(text)
        for start, end in uppercase_ranges:
            characters[start:end] = map(str.upper, text[start:end])
    chunks, offset = [], 0
    sentinel = len(text), len(text), ""
    for start, end, replacement in [*sorted(edits, key=lambda edit: edit[0]), sentinel]:
        chunk = characters[offset:start]
        chunks += [chunk if isinstance(chunk, str) else "".join(chunk), replacement]
        offset = max(offset, end)
    return "".join(chunks)
