"""k-best batch MIRA (Cherry and Foster, 2012)."""

import math

import numpy as np
from numba import njit

from antiphon.metrics.bleu_statistics import (
    COLUMN_COUNT,
    MATCHES,
    MAX_ORDER,
    REFERENCE_LENGTH,
    TOTALS,
)
from antiphon.reranking.nbest_arrays import NbestArrays
from antiphon.reranking.objectives import Objective

# kbmira uses 60 epochs and a step size of 0.01. With whitened features, these values give a higher
# held-out BLEU.
EPOCH_COUNT = 30
MAX_STEP_SIZE = 0.04
BACKGROUND_DECAY = 0.999


def run_mira(
    arrays: NbestArrays,
    features: np.ndarray,
    sentence_indices: np.ndarray,
    initial_weights: np.ndarray,
    rng: np.random.Generator,
    objective: Objective | None = None,
) -> np.ndarray:
    """Return the averaged weights [feature] of the epoch with the best score on `sentence_indices`.

    `features` is [candidate, feature], with the same rows as `arrays`. The score is BLEU unless
    `objective` is set.
    """
    gains = _scale_gains(objective.gains, arrays) if objective else np.empty(0)
    compute_score = objective.compute_score if objective else arrays.compute_bleu
    statistics = arrays.statistics.astype(float)
    weights, weight_sum, background = (
        initial_weights.copy(),
        np.zeros_like(initial_weights),
        np.ones(COLUMN_COUNT),
    )
    best_weights, best_score = initial_weights, -math.inf
    for epoch in range(1, EPOCH_COUNT + 1):
        order = rng.permutation(sentence_indices)
        _run_epoch(
            features, statistics, gains, arrays.offsets, order, weights, weight_sum, background
        )
        average = weight_sum / (epoch * len(sentence_indices))
        score = compute_score(arrays.select_best_rows(features @ average)[sentence_indices])
        if score > best_score:
            best_weights, best_score = average, score
    return best_weights


def _scale_gains(gains: np.ndarray, arrays: NbestArrays) -> np.ndarray:
    """Give `gains` unit variance within sentences, so that one step size suits every metric."""
    means = np.add.reduceat(gains, arrays.offsets[:-1]) / arrays.list_sizes
    centered = gains - means.repeat(arrays.list_sizes)
    return np.asarray(centered / (centered.std() or 1))


@njit(cache=True, nogil=True)
def _run_epoch(
    features: np.ndarray,
    statistics: np.ndarray,
    gains: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    weight_sum: np.ndarray,
    background: np.ndarray,
) -> None:
    """Update `weights`, `weight_sum` and `background` in place for each sentence in `order`.

    If `gains` is empty, a candidate's gain is its BLEU in the context of `background`.
    """
    for sentence in order:
        # Hope maximizes model score + gain, and fear maximizes model score - gain.
        hope = fear = offsets[sentence]
        hope_value = fear_value = -math.inf
        hope_gain = fear_gain = 0.0
        for row in range(offsets[sentence], offsets[sentence + 1]):
            score = 0.0
            for column in range(len(weights)):
                score += weights[column] * features[row, column]
            gain = gains[row] if len(gains) else _compute_scaled_bleu(statistics, row, background)
            if score + gain > hope_value:
                hope, hope_value, hope_gain = row, score + gain, gain
            if score - gain > fear_value:
                fear, fear_value, fear_gain = row, score - gain, gain
        loss = hope_gain - fear_gain
        squared_norm = 0.0
        for column in range(len(weights)):
            difference = features[hope, column] - features[fear, column]
            loss -= weights[column] * difference
            squared_norm += difference * difference
        step = min(MAX_STEP_SIZE, loss / squared_norm) if loss > 0 and squared_norm > 0 else 0.0
        for column in range(len(weights)):
            weights[column] += step * (features[hope, column] - features[fear, column])
            weight_sum[column] += weights[column]
        for column in range(COLUMN_COUNT):
            background[column] = BACKGROUND_DECAY * background[column] + statistics[hope, column]


@njit(cache=True, inline="always")
def _compute_scaled_bleu(statistics: np.ndarray, row: int, background: np.ndarray) -> float:
    """Return the BLEU of `row` plus the `background` statistics, times their reference length."""
    matches = ngram_counts = 1.0
    for order in range(MAX_ORDER):
        matches *= background[MATCHES + order] + statistics[row, MATCHES + order]
        ngram_counts *= background[TOTALS + order] + statistics[row, TOTALS + order]
    length = background[TOTALS] + statistics[row, TOTALS]
    reference_length = background[REFERENCE_LENGTH] + statistics[row, REFERENCE_LENGTH]
    brevity_penalty = math.exp(1 - reference_length / length) if length < reference_length else 1.0
    return reference_length * brevity_penalty * math.sqrt(math.sqrt(matches / ngram_counts))
