"""Select the candidates that costly scorers see, by the ranking of the other features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from antiphon.options import Options
from antiphon.reranking.candidates import Candidate, ranked
from antiphon.scorers.base import Scorer
from antiphon.system.candidate_pool import PooledCandidate
from antiphon.system.features import FeatureExtractor


class Pruning(Options):
    candidate_count: int = Field(ge=1)
    """The number of candidates per segment that costly scorers see. The others are discarded."""
    weights: dict[str, float]
    """The weights of the cheap features that select those candidates."""


def list_costly_scorers(scorers: Mapping[str, Scorer]) -> list[str]:
    return [name for name, scorer in scorers.items() if getattr(scorer, "is_costly", False)]


def prune_candidates(
    nbest_lists: Sequence[list[Candidate]], pruning: Pruning, nbest: int | None
) -> list[list[Candidate]]:
    """Keep the best of each list by `pruning.weights`, and at least `nbest` of them."""
    kept_count = max(pruning.candidate_count, nbest or 0)
    return [ranked(candidates, pruning.weights)[:kept_count] for candidates in nbest_lists]


def add_features(
    extractor: FeatureExtractor,
    sources: Sequence[str],
    nbest_lists: Sequence[list[Candidate]],
    names: Sequence[str],
) -> list[list[Candidate]]:
    """Return the candidates with exactly the features `names`, computing those that they lack."""
    pools = [[PooledCandidate(item.text) for item in candidates] for candidates in nbest_lists]
    missing = [name for name in names if name not in nbest_lists[0][0].features]
    scored_lists = extractor.compute_features(sources, pools, missing)

    def merge_features(candidate: Candidate, scored: Candidate) -> Candidate:
        features = candidate.features | scored.features
        return replace(candidate, features={name: features[name] for name in names})

    return [
        list(map(merge_features, candidates, scored))
        for candidates, scored in zip(nbest_lists, scored_lists, strict=True)
    ]
