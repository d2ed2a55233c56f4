"""Translate through an intermediate language, with two systems in sequence."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from antiphon.checks.base import CheckInput
from antiphon.checks.registry import run_checks
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.search.options import SearchOptions
from antiphon.system.system import System
from antiphon.text.annotated_text import AnnotatedText
from antiphon.text.glossary import Glossary
from antiphon.text.languages import Languages, score_language_match
from antiphon.text.lines import to_single_line, validate_sentences
from antiphon.text.translation_memory import TranslationMemory
from antiphon.type_checks import check_argument_types


def join_legs(pivot: Candidate, final: Candidate) -> Candidate:
    """Return `final`, a translation of `pivot.text`, with the warnings of both legs.

    Its confidence is the product of theirs, since either leg can introduce an error.
    """
    confidence = None
    if pivot.confidence is not None and final.confidence is not None:
        confidence = pivot.confidence * final.confidence
    warnings = tuple(dict.fromkeys(pivot.warnings + final.warnings))
    return replace(final, warnings=warnings, confidence=confidence)


class PivotSystem:
    """`first` and then `second`, with the translation methods of `System`. Thread-safe.

    A glossary or memory is for the outer languages. The first leg writes the terms' targets into
    the intermediate text, and the second leg keeps them.
    """

    @check_argument_types
    def __init__(self, first: System, second: System) -> None:
        if not score_language_match(first.languages[1], second.languages[0]):
            raise AntiphonError(
                f"The first system translates {' to '.join(first.languages)}, so the second must "
                f"translate from {first.languages[1]}, but it translates "
                f"{' to '.join(second.languages)}."
            )
        self.first, self.second = first, second

    @property
    def languages(self) -> Languages:
        return self.first.languages[0], self.second.languages[1]

    @property
    def search(self) -> SearchOptions:
        return self.second.search

    @property
    def is_offloaded(self) -> bool:
        return self.first.is_offloaded or self.second.is_offloaded

    def get_chunk_size(self, beam_size: int | None = None) -> int:
        return min(self.first.get_chunk_size(beam_size), self.second.get_chunk_size(beam_size))

    @check_argument_types
    def translate(
        self,
        sources: Iterable[str],
        *,
        glossary: Glossary | None = None,
        memory: TranslationMemory | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[str]:
        """Return one translation for each source."""
        search = _select_search_keywords(locals())
        results = self.find_best_candidates(sources, glossary=glossary, memory=memory, **search)
        return [best.text for best in results]

    @check_argument_types
    def find_best_candidates(
        self,
        sources: Iterable[str],
        *,
        glossary: Glossary | None = None,
        memory: TranslationMemory | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[Candidate]:
        """Return the results of `translate` with their `.warnings` and `.confidence`."""
        search = _select_search_keywords(locals())
        lines = validate_sentences(sources)
        matches = [memory.get(line) if memory else None for line in lines]
        unmatched = [line for line, match in zip(lines, matches, strict=True) if match is None]
        results = iter(self.candidates(unmatched, 1, glossary=glossary, **search))
        return [
            next(results)[0] if match is None else Candidate(to_single_line(match), confidence=1.0)
            for match in matches
        ]

    @check_argument_types
    def candidates(
        self,
        sources: Iterable[str],
        nbest: int | None = None,
        *,
        glossary: Glossary | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[list[Candidate]]:
        """Return up to `nbest` translations of each source's best intermediate translation."""
        search = _select_search_keywords(locals())
        # A memory's examples are in the wrong languages for either leg.
        lines = [_copy_context(line, line) for line in validate_sentences(sources)]
        pivots = self.first.find_best_candidates(lines, glossary=glossary, **search)
        texts = [_copy_context(line, best.text) for line, best in zip(lines, pivots, strict=True)]
        target_terms = _protect_targets(glossary) if glossary else None
        if nbest == 1:
            finals = self.second.find_best_candidates(texts, glossary=target_terms, **search)
            nbest_lists = [[final] for final in finals]
        else:
            nbest_lists = self.second.candidates(texts, nbest, glossary=target_terms, **search)
        return [
            [self._check_terms(line, join_legs(pivot, final), glossary) for final in finals]
            for line, pivot, finals in zip(lines, pivots, nbest_lists, strict=True)
        ]

    def _check_terms(self, source: str, result: Candidate, glossary: Glossary | None) -> Candidate:
        """Add a warning for a forbidden target, whose source term the second leg cannot see."""
        if not glossary:
            return result
        warnings = run_checks(CheckInput(source, result.text, self.languages, glossary), ["term"])
        return replace(result, warnings=tuple(dict.fromkeys(result.warnings + warnings)))


def _select_search_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the `arguments` that override the search of both legs."""
    return {name: arguments[name] for name in SearchOptions().to_keywords()}


def _copy_context(source: str, text: str) -> str:
    return AnnotatedText(text, source.context) if isinstance(source, AnnotatedText) else text


@lru_cache(maxsize=1)
def _protect_targets(glossary: Glossary) -> Glossary:
    """Return a glossary in which each target of `glossary` is its own translation."""
    return Glossary(
        [(target, target) for _, target in glossary.terms],
        whole_string=[(target, target) for _, target in glossary.whole_string],
    )
