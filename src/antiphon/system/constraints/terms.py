"""Find a line's glossary terms, with their targets in the case that their position needs."""

from collections.abc import Sequence

from antiphon.system.constraints.matching import apply_edits
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.text.glossary import Glossary, TermMatch, lowercase_initial, uppercase_initial
from antiphon.text.spans import Span, SpanKind, mask_spans

MARKUP_KINDS = (SpanKind.TAG, SpanKind.OPENING, SpanKind.CLOSING)


def find_terms(
    line: str, spans: Sequence[Span], glossary: Glossary | None, vocabulary: Vocabulary
) -> tuple[list[TermMatch], list[TermMatch]]:
    """Return the required and the forbidden terms. A term may cross tags, but no other span."""
    if not glossary:
        return [], []
    tags = [span for span in spans if span.kind in MARKUP_KINDS]
    edits = [(start, end, " " * (end - start)) for start, end, _ in tags]
    text = apply_edits(mask_spans(line, spans), edits)
    # `Open %s` is a sentence, so no whole-string term applies to it.
    has_operand = any(
        span.kind not in (*MARKUP_KINDS, SpanKind.CONTROL, SpanKind.EMOJI) for span in spans
    )
    terms = (glossary.terms if has_operand else glossary).find_matches(text)
    return (
        [term._replace(targets=_order_targets(term.targets, vocabulary)) for term in terms],
        glossary.forbidden.find_matches(text),
    )


def find_label_targets(text: str, glossary: Glossary | None) -> tuple[str, ...]:
    """Return the lowercased targets of the capitalized entries that match in lower case."""
    return tuple(
        target
        for match in (glossary.terms.find_matches(text) if glossary else ())
        for target in match.targets
        if target.islower() and target != uppercase_initial(target) in match.targets
    )


def format_label(surface_form: str, target: str, glossary: Glossary) -> str:
    """Return `target` in the case of `surface_form`, a term that is the whole text."""
    # An acronym such as `PDF` does not match in lower case, and its capitals are its spelling.
    if (
        len(surface_form) > 1
        and surface_form.isupper()
        and glossary.find_matches(surface_form.lower())
    ):
        return target.upper()
    return uppercase_initial(target) if surface_form[0].isupper() else target


def _order_targets(targets: tuple[str, ...], vocabulary: Vocabulary) -> tuple[str, ...]:
    """Choose between the two casings that the glossary offers for a capitalized entry."""
    ordered: list[str] = []
    for target in targets:
        lowercase = lowercase_initial(target)
        if lowercase != target and lowercase in targets and not vocabulary.is_capitalized(target):
            target = lowercase
        ordered.append(target)
    return tuple(dict.fromkeys(ordered))
