"""Pass a segment's context and notes to a system with its sentences."""

from collections.abc import Iterator, Mapping

from antiphon.documents.segments import Segment
from antiphon.reranking.candidates import Candidate
from antiphon.text.annotated_text import AnnotatedText


def get_prompt_context(segment: Segment, is_catalog: bool) -> str | None:
    """Return the `AnnotatedText.context` of the segment's sentences, or None for plain strings.

    In a catalog it is never None, because a plain string equals its text in every context.
    """
    context = "; ".join(filter(None, [segment.context, *segment.notes]))
    return context if context or is_catalog else None


class ContextCandidates(Mapping[str, Candidate]):
    """A view of the `candidates` whose keys are equal to a `AnnotatedText` with `context`."""

    def __init__(self, candidates: Mapping[str, Candidate], context: str) -> None:
        self._candidates, self._context = candidates, context

    def __getitem__(self, text: str) -> Candidate:
        return self._candidates[AnnotatedText(text, self._context)]

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and AnnotatedText(text, self._context) in self._candidates

    def __iter__(self) -> Iterator[str]:
        return (text for text in self._candidates if text == AnnotatedText(text, self._context))

    def __len__(self) -> int:
        return sum(1 for _ in self)
