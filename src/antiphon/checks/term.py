"""The `term` check: a glossary term is not translated as the glossary requires."""

from collections.abc import Iterator

from antiphon.checks.base import CheckInput
from antiphon.text.term_matching import find_occurrences


def check_terms(pair: CheckInput) -> Iterator[str]:
    if not pair.glossary:
        return
    for start, end, targets in pair.glossary.find_matches(pair.source_prose):
        if not any(_contains_term(pair.translation, target) for target in targets):
            yield f'"{pair.source[start:end]}" must be translated as "{targets[0]}"'
    for start, end, targets in pair.glossary.forbidden.find_matches(pair.source_prose):
        for target in targets:
            if _contains_term(pair.translation, target):
                yield f'"{pair.source[start:end]}" must not be translated as "{target}"'


def _contains_term(text: str, term: str) -> bool:
    """Match inflected forms, and any case, since a term's case follows its position."""
    variants = (term, text), (term.lower(), text.lower())
    return any(find_occurrences(word, variant, is_term=True) for word, variant in variants)
