"""The tasks that batchers run: translating sentences directly or through a pivot language."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from antiphon.reranking.candidates import Candidate
from antiphon.server.language_pairs import LanguagePair
from antiphon.system.pivoting import join_legs
from antiphon.system.segments import TagSpan
from antiphon.text.glossary import Glossary, TermMatch
from antiphon.text.spans import preserves_spans

Terms = tuple[tuple[str, str], ...]  # The (source, target) pairs of a request's glossary.
NbestLists = list[list[Candidate]]


@dataclass(frozen=True)
class TranslateTask:
    """Returns each sentence's best translation, as an n-best list of length 1."""

    pair: LanguagePair
    terms: Terms = ()

    def __call__(self, sentences: list[str]) -> NbestLists:
        if len(self.pair.legs) == 1:
            return self._generate_candidates(sentences)
        first, second = self.pair.legs

        def translate_to_pivot(texts: list[str]) -> NbestLists:
            return _find_best(first, texts, self._glossaries[0])

        pivots = [best for best, *_ in _translate_leg(first, sentences, translate_to_pivot)]
        results = _translate_leg(second, [best.text for best in pivots], self._generate_candidates)
        return [
            [join_legs(pivot, candidate) for candidate in candidates]
            for pivot, candidates in zip(pivots, results, strict=True)
        ]

    def estimate_cost(self, sentence: str) -> int:
        """Estimate the time to translate `sentence`, in bytes of plain text.

        Each placeholder, term or tag that the output lacks is placed by scoring the whole segment.
        """
        preprocessor = self.pair.legs[0].system.preprocessor
        return 1 + sum(
            len(segment.source.encode())
            * (2 + len(segment.constraints) + _count_tags(segment.tags))
            // 2
            for segment in preprocessor.split_segments(sentence, self._glossaries[0])
        )

    def _generate_candidates(self, sentences: list[str]) -> NbestLists:
        """Translate `sentences` with the pair's last system."""
        return _find_best(self.pair, sentences, self._glossaries[-1])

    @cached_property
    def _glossaries(self) -> list[Glossary | None]:
        """Each leg's glossary. The first leg writes the target terms, and the second keeps them."""
        kept_terms = tuple((target, target) for _, target in self.terms)
        return [
            _RequestGlossary(terms, leg.glossary) if terms else leg.glossary
            for leg, terms in zip(self.pair.legs, (self.terms, kept_terms), strict=False)
        ]


@dataclass(frozen=True)
class CandidatesTask(TranslateTask):
    """Returns each sentence's n-best list. With `nbest=None`, `TranslateTask` ranks the same."""

    nbest: int | None = None

    def _generate_candidates(self, sentences: list[str]) -> NbestLists:
        system = self.pair.system
        nbest = self.nbest or (system.default_nbest if system.cascade_size else None)
        return system.candidates(sentences, nbest, glossary=self._glossaries[-1])


class _RequestGlossary(Glossary):
    """A request's `terms`, which take precedence over the server's `base` glossary."""

    def __init__(self, terms: Terms, base: Glossary | None) -> None:
        super().__init__(terms)
        self._base = base or Glossary()
        self.forbidden = self._base.forbidden

    def find_matches(self, text: str) -> list[TermMatch]:
        matches = super().find_matches(text)
        covered = {offset for match in matches for offset in range(match.start, match.end)}
        base_matches = self._base.find_matches(text)
        return sorted(
            matches + [item for item in base_matches if covered.isdisjoint(range(*item[:2]))]
        )


def _find_best(pair: LanguagePair, sentences: list[str], glossary: Glossary | None) -> NbestLists:
    return [[best] for best in pair.system.find_best_candidates(sentences, glossary=glossary)]


def _translate_leg(
    leg: LanguagePair, sentences: list[str], translate: Callable[[list[str]], NbestLists]
) -> NbestLists:
    """Take `sentences` from the memory of `leg` where possible, and `translate` the others."""
    results = {
        sentence: [Candidate(target, confidence=1.0)]
        for sentence in sentences
        if (target := leg.corrected_memory.get(sentence)) and preserves_spans(sentence, target)
    }
    if missing := [sentence for sentence in sentences if sentence not in results]:
        results.update(zip(missing, translate(missing), strict=True))
    return [results[sentence] for sentence in sentences]


def _count_tags(tags: tuple[TagSpan, ...]) -> int:
    return sum(1 + _count_tags(tag.children) for tag in tags)
