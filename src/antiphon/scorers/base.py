"""The text-level interfaces of anything that scores translations."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from antiphon.search.generator import Generation


@runtime_checkable
class Scorer(Protocol):
    """The source of a reranking feature. It must be thread-safe."""

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> Sequence[float]:
        """Return one number for each pair `(sources[i], hypotheses[i])`.

        Consecutive pairs with the same source are one complete n-best list.
        """


@runtime_checkable
class LikelihoodScorer(Scorer, Protocol):
    """A scorer whose score is a sum over tokens, so that it also has the feature `NAME-mean`."""

    def compute_likelihoods(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        generations: Sequence[Generation | None],
    ) -> list[tuple[float, int]]:
        """Return each pair's summed log-probability and token count.

        `generations[i]` is this model's own generation of `hypotheses[i]`, if it produced one.
        """


def group_by_source(
    sources: Sequence[str], hypotheses: Sequence[str]
) -> list[tuple[str, list[str]]]:
    """Return the source and hypotheses of each n-best list in the arguments of `Scorer.score`."""
    groups: list[tuple[str, list[str]]] = []
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        if not groups or groups[-1][0] != source:
            groups.append((source, []))
        groups[-1][1].append(hypothesis)
    return groups
