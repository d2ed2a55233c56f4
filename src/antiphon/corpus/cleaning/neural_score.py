"""A neural scorer's values for a corpus, and for shuffled pairs that calibrate its threshold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from antiphon.corpus.cleaning.alignment_score import CorpusScores
from antiphon.corpus.reading import chunk_pairs
from antiphon.progress import log
from antiphon.text.languages import Pair

_SHUFFLED_PAIRS = 2000


@dataclass(frozen=True)
class CorpusScorer:
    score_pairs: Callable[[Sequence[str], Sequence[str]], Sequence[float]]
    """Takes sources and targets. Higher values are better."""
    score_range: tuple[float, float]
    """The typical values of an unrelated pair and of a correct pair."""
    threshold: float | None = None
    """Pairs with a lower value are dropped. By default it is estimated."""

    def normalize_scores(self, scores: np.ndarray) -> np.ndarray:
        """Map `score_range` linearly to 0 and 1."""
        low, high = self.score_range
        return (scores - low) / (high - low)


def compute_neural_scores(
    scorer: CorpusScorer, pairs: Iterable[Pair], kept: np.ndarray
) -> CorpusScores:
    """Score all `pairs`, and a shuffled sample of those in the boolean mask `kept`.

    Shuffled pairs are scored in the same call as their originals, so that a sentence encoder
    reuses the embeddings.
    """
    rng, scores = np.random.default_rng(0), np.empty(len(kept), np.float32)
    sample_size = _SHUFFLED_PAIRS if scorer.threshold is None else 0
    is_sampled = kept & (rng.random(len(kept)) * kept.sum() < sample_size)
    shuffled_scores: list[float] = []
    start, previous = 0, list[Pair]()
    for chunk in chunk_pairs(pairs):
        end = start + len(chunk)
        indices = rng.permutation(np.flatnonzero(is_sampled[start:end]))
        # In a large corpus a chunk has few sampled pairs, so the chain continues across chunks.
        sample = [*previous, *(chunk[index] for index in indices)]
        shuffled = [(first[0], second[1]) for first, second in pairwise(sample)]
        values = scorer.score_pairs(*zip(*chunk, *shuffled, strict=True))
        scores[start:end] = values[: len(chunk)]
        shuffled_scores.extend(values[len(chunk) :])
        start, previous = end, sample[-1:]
        log.info(f"Scored {end:,} of {len(kept):,} pairs.")
    return CorpusScores(scores, np.array(shuffled_scores))
