"""Compute features: the named numbers by which a system ranks a segment's candidates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.scorers.base import LikelihoodScorer, Scorer
from antiphon.scorers.feature_names import SPLICED, FeatureName, check_base_name
from antiphon.scorers.registry import create_builtin_scorer
from antiphon.search.generator import Generator
from antiphon.system.candidate_pool import Pool
from antiphon.text.languages import compare_language_pairs


def is_reversed(scorer: Scorer, languages: tuple[str, str]) -> bool:
    """Return whether `scorer` is a translation model for the opposite direction of `languages`."""
    return (
        isinstance(scorer, Generator)
        and compare_language_pairs(scorer.languages, languages) == "reversed"
    )


@dataclass(frozen=True)
class FeatureExtractor:
    """Computes features for the direction `languages` from named and built-in scorers."""

    languages: tuple[str, str]
    scorers: Mapping[str, Scorer]
    generator_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, scorer in self.scorers.items():
            check_base_name(name)
            if (
                isinstance(scorer, Generator)
                and compare_language_pairs(scorer.languages, self.languages) == "unrelated"
            ):
                raise AntiphonError(
                    f"{name} translates {' to '.join(scorer.languages)}, so it cannot score "
                    f"{' to '.join(self.languages)}."
                )

    @cached_property
    def likelihood_scorers(self) -> dict[str, LikelihoodScorer]:
        scorers = self.scorers.items()
        return {name: scorer for name, scorer in scorers if isinstance(scorer, LikelihoodScorer)}

    @cached_property
    def reversed_names(self) -> set[str]:
        scorers = self.scorers.items()
        return {name for name, scorer in scorers if is_reversed(scorer, self.languages)}

    def compute_features(
        self, sources: Sequence[str], pools: Sequence[Pool], names: Sequence[str]
    ) -> list[list[Candidate]]:
        """Return the candidates of each source's pool, with the features `names`."""
        columns = {
            name: iter(self.compute_column(sources, pools, FeatureName.parse(name)))
            for name in self.sort_by_load_order(names)
        }
        return [
            [
                Candidate(
                    pooled.text,
                    {name: next(columns[name]) for name in names},
                    pooled.score,
                    pooled.warnings,
                )
                for pooled in pool
            ]
            for pool in pools
        ]

    def compute_column(
        self, sources: Sequence[str], pools: Sequence[Pool], feature: FeatureName
    ) -> list[float]:
        """Return one feature of every candidate, with the pools concatenated."""
        name, candidates = feature.base, chain.from_iterable(pools)
        if name == SPLICED:
            return [float(not candidate.generations) for candidate in candidates]
        if feature.variant == "proposed":
            return [float(name in candidate.generations) for candidate in candidates]
        if name not in self.likelihood_scorers:
            return self._run_scorer(name, sources, pools)
        self.cache_likelihoods(name, sources, pools)
        likelihoods = (candidate.likelihoods[name] for candidate in candidates)
        if feature.variant == "mean":
            return [total / token_count for total, token_count in likelihoods]
        return [total for total, _ in likelihoods]

    def sort_by_load_order(self, names: Iterable[str]) -> list[str]:
        """Sort the features `names` to minimize reloads when offloading.

        The last generator is still loaded, and restoring markup needs the first one next.
        """
        first, last = self.generator_names[:1], self.generator_names[-1:]

        def get_rank(name: str) -> int:
            base = FeatureName.parse(name).base
            return -1 if base in last else int(base in first)

        return sorted(names, key=get_rank)

    def cache_likelihoods(self, name: str, sources: Sequence[str], pools: Sequence[Pool]) -> None:
        """Fill in the missing `likelihoods[name]` of every candidate."""
        pending = [
            (source, candidate)
            for source, pool in zip(sources, pools, strict=True)
            for candidate in pool
            if name not in candidate.likelihoods
        ]
        inputs = [source for source, _ in pending]
        outputs = [candidate.text for _, candidate in pending]
        if name in self.reversed_names:
            inputs, outputs = outputs, inputs
        generations = [candidate.generations.get(name) for _, candidate in pending]
        scorer = self.likelihood_scorers[name]
        likelihoods = scorer.compute_likelihoods(inputs, outputs, generations) if pending else []
        for (_, candidate), likelihood in zip(pending, likelihoods, strict=True):
            candidate.likelihoods[name] = likelihood

    def _run_scorer(self, name: str, sources: Sequence[str], pools: Sequence[Pool]) -> list[float]:
        scorer = self.scorers[name] if name in self.scorers else create_builtin_scorer(name)
        # Segments that differ only in markup have equal sources. A scorer would take adjacent ones
        # for one n-best list, so they go into separate calls.
        repeats = [row for row in range(1, len(sources)) if sources[row] == sources[row - 1]]
        column: list[float] = []
        for start, end in pairwise([0, *repeats, len(sources)]):
            inputs = [sources[row] for row in range(start, end) for _ in pools[row]]
            outputs = [candidate.text for pool in pools[start:end] for candidate in pool]
            if name in self.reversed_names:
                inputs, outputs = outputs, inputs
            if len(scores := scorer.score(inputs, outputs)) != len(inputs):
                raise AntiphonError(
                    f"Scorer {name} returned {len(scores):,} scores for {len(inputs):,} pairs."
                )
            column += map(float, scores)
        return column
