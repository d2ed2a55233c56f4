"""The `score` column: a logistic model of whether a pair is a correct translation.

docs/benchmarks/cleaning.md describes how the weights were chosen.
"""

import math
import re
from collections.abc import Iterable

import numpy as np

from antiphon.text.languages import Pair

_DIGITS = re.compile(r"\d{1,18}")
_RATIO_SMOOTHING_CHARACTERS = 10
_WEIGHTS = {"language": -3.0, "length_ratio": -3.5, "numbers": -3.0, "invalid": -8.0}
_SCORER_WEIGHTS = _WEIGHTS | {"similarity": 7.0, "alignment": 0.05, "bias": -5.5}
_NO_SCORER_WEIGHTS = _WEIGHTS | {"alignment": 0.7, "bias": -1.0}


def compute_quality_scores(
    pairs: Iterable[Pair],
    measures: np.ndarray,
    alignment: np.ndarray,
    similarity: np.ndarray | None,
) -> np.ndarray:
    """Return [pairs], from 0 to 1. `similarity` is 0 for unrelated pairs and 1 for correct ones."""
    if len(measures) == 0:
        return np.empty(0)
    length_ratios, number_mismatches = np.fromiter(map(_compare_sides, pairs), (np.float32, 2)).T
    # A duplicate has no alignment score of its own, so it gets that of its first occurrence.
    _, first_indices, inverse = np.unique(
        measures["fingerprint"], return_index=True, return_inverse=True
    )
    is_invalid = measures["is_copy"] | (measures["words"].min(axis=1) == 0)
    features = {
        "language": np.tanh(measures["language_doubt"].max(axis=1) / 10),
        "length_ratio": np.abs(length_ratios - np.median(length_ratios)),
        "numbers": number_mismatches,
        "invalid": is_invalid,
        "alignment": np.nan_to_num(alignment[first_indices[inverse]].clip(-3, 3)),
        "similarity": similarity,
        "bias": 1.0,
    }
    weights = _NO_SCORER_WEIGHTS if similarity is None else _SCORER_WEIGHTS
    logits = sum(weight * np.asarray(features[name], float) for name, weight in weights.items())
    return np.asarray(1 / (1 + np.exp(-logits)))


def _compare_sides(pair: Pair) -> tuple[float, float]:
    """Return the log ratio of the lengths, and the smoothed fraction of one-sided numbers."""
    source_length, target_length = (len(text) + _RATIO_SMOOTHING_CHARACTERS for text in pair)
    source_numbers, target_numbers = (set(map(int, _DIGITS.findall(text))) for text in pair)
    mismatch = len(source_numbers ^ target_numbers) / (len(source_numbers | target_numbers) + 1)
    return math.log(source_length / target_length), mismatch
