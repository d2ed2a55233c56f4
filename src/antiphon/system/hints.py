"""Collect what a prompted generator is told about a segment, besides its text."""

from dataclasses import replace

from antiphon.search.generator import Hints
from antiphon.system.segments import Segment
from antiphon.text.annotated_text import AnnotatedText
from antiphon.text.lines import to_single_line

_MAX_EXAMPLES, _MAX_CONTEXT_CHARACTERS = 3, 500


def add_source_hints(segment: Segment, line: str) -> Segment:
    """Return `segment`, a part of `line`, with the line's context and similar memory entries."""
    if not isinstance(line, AnnotatedText):
        return segment
    matches = line.memory.find_near_matches(segment.source, _MAX_EXAMPLES) if line.memory else ()
    examples = tuple((to_single_line(m.source), to_single_line(m.target)) for m in matches)
    context = to_single_line(line.context)[:_MAX_CONTEXT_CHARACTERS]
    return replace(segment, hints=Hints(examples=examples, context=context))


def get_hints(segment: Segment) -> Hints:
    """Return the hints of `segment`, with its terms and placeholder tokens as they are now."""
    terms, placeholders = [], []
    for constraint in segment.constraints:
        text = segment.text[constraint.start : constraint.end]
        if not constraint.original:
            terms.append((text, constraint.alternatives[0]))
        elif text in constraint.alternatives:
            placeholders.append(text)
    return replace(
        segment.hints, terms=tuple(dict.fromkeys(terms)), placeholders=tuple(placeholders)
    )
