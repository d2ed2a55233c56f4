"""Select the candidates that every model scores, in two stages of increasing cost.

1. Estimate each candidate's score from the count features and its generator's log-probability.
   Keep the best, and add the splices that these estimates favor.
2. Score those with the source-to-target models, and keep the best for the target-to-source ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from antiphon.reranking.candidates import Weights
from antiphon.scorers.feature_names import SPLICED, FeatureName
from antiphon.system.candidate_pool import Pool, PooledCandidate
from antiphon.system.features import FeatureExtractor
from antiphon.system.segments import Segment
from antiphon.system.splicing import append_splices

# Without both of these, the estimate is too weak to discard candidates at no loss.
_COUNT_FEATURES = ("ngram", "coverage")
# Each stage keeps this fraction of the generated candidates, and at least the minimum.
_KEPT_FRACTION, _MIN_KEPT_COUNT = 0.2, 4
_MAX_SPLICES = 3


def can_use_cascade(extractor: FeatureExtractor, weights: Weights) -> bool:
    """Return whether `weights` has the count features, and otherwise only several models' scores.

    Any other scorer might compare a candidate with the rest of its list, as `consensus` does.
    """
    models = {FeatureName.parse(name).base for name in weights}
    models -= {*_COUNT_FEATURES, "length", SPLICED}
    return (
        all(weights.get(name, 0) > 0 for name in _COUNT_FEATURES)
        and len(models) > 1
        and set(extractor.generator_names) <= models <= extractor.likelihood_scorers.keys()
    )


@dataclass(frozen=True)
class Cascade:
    """Narrows pools by `weights`, for which `can_use_cascade` must be true."""

    extractor: FeatureExtractor
    weights: Weights

    def get_kept_count(self, beam_size: int) -> int:
        candidate_count = beam_size * len(self.extractor.generator_names)
        return max(_MIN_KEPT_COUNT, round(candidate_count * _KEPT_FRACTION))

    def select_candidates(
        self, segments: Sequence[Segment], pools: Sequence[Pool], kept_count: int
    ) -> list[Pool]:
        """Return the `kept_count` most promising candidates of each pool, including splices."""
        sources = [segment.text for segment in segments]
        selected = []
        for segment, pool, scores in zip(
            segments,
            pools,
            _split_by_pool(self._estimate_scores(sources, pools), pools),
            strict=True,
        ):
            best = _select_best(pool, scores, kept_count)
            if SPLICED in self.weights:
                parents = dict(zip((candidate.text for candidate in pool), scores, strict=True))
                best = append_splices(
                    segment, best, parents, self.extractor.languages, _MAX_SPLICES
                )
            selected.append(best)
        totals = self._sum_features(sources, selected, self._forward_weights)
        return [
            _select_best(pool, scores, kept_count)
            for pool, scores in zip(selected, _split_by_pool(totals, selected), strict=True)
        ]

    @cached_property
    def _forward_weights(self) -> dict[FeatureName, float]:
        """The weights of all features except those of target-to-source models, in load order."""
        features = map(FeatureName.parse, self.extractor.sort_by_load_order(self.weights))
        return {
            feature: self.weights[str(feature)]
            for feature in features
            if feature.base not in self.extractor.reversed_names
        }

    def _estimate_scores(self, sources: Sequence[str], pools: Sequence[Pool]) -> np.ndarray:
        """Assume that every source-to-target model agrees with a candidate's generator."""
        likelihood_weights, exact_weights = {None: 0.0, "mean": 0.0}, {}
        for feature, weight in self._forward_weights.items():
            if feature.base in self.extractor.likelihood_scorers and feature.variant != "proposed":
                likelihood_weights[feature.variant] += weight
            else:
                exact_weights[feature] = weight
        # A retry joins or edits texts, which then have no log-probability.
        unscored = [[item for item in pool if not _list_likelihoods(item)] for pool in pools]
        self.extractor.cache_likelihoods(self.extractor.generator_names[-1], sources, unscored)
        total_weight, mean_weight = likelihood_weights.values()
        estimates = [
            sum(total * (total_weight + mean_weight / count) for total, count in known) / len(known)
            for pool in pools
            for known in map(_list_likelihoods, pool)
        ]
        return self._sum_features(sources, pools, exact_weights) + np.array(estimates)

    def _sum_features(
        self, sources: Sequence[str], pools: Sequence[Pool], weights: dict[FeatureName, float]
    ) -> np.ndarray:
        totals = np.zeros(sum(map(len, pools)))
        for feature, weight in weights.items():
            totals += weight * np.array(self.extractor.compute_column(sources, pools, feature))
        return totals


def _list_likelihoods(candidate: PooledCandidate) -> list[tuple[float, int]]:
    """Return the log-probabilities and token counts that are available without scoring."""
    return [
        (generation.log_probability, len(generation.tokens))
        for generation in candidate.generations.values()
        if generation.log_probability is not None and generation.tokens
    ] or list(candidate.likelihoods.values())


def _split_by_pool(values: np.ndarray, pools: Sequence[Pool]) -> list[list[float]]:
    iterator = iter(values.tolist())
    return [[next(iterator) for _ in pool] for pool in pools]


def _select_best(pool: Pool, scores: list[float], count: int) -> Pool:
    order = sorted(range(len(pool)), key=scores.__getitem__, reverse=True)
    return [pool[index] for index in order[:count]]
