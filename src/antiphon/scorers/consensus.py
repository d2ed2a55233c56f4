"""The `consensus` feature: minimum Bayes risk with chrF as the utility."""

from collections.abc import Sequence

from antiphon.reranking.consensus import consensus
from antiphon.scorers.base import group_by_source


class ConsensusScorer:
    """A hypothesis's mean chrF against its n-best list."""

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        groups = group_by_source(sources, hypotheses)
        return [utility for _, nbest in groups for utility in consensus(nbest)]
