"""Numba kernels for one alignment direction: `context` words e generate `predicted` words f.

The kernels iterate over predicted word types instead of sentences. All occurrences of f need only
the column t(f | ·), which is expanded into a dense array that stays in the CPU cache. So there are
no hash lookups, and columns can be assigned to threads without changing any sum.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from antiphon.ragged import Sentences
from antiphon.runtime.prefetch import prefetch

NULL = 0  # ID of the empty word, which is implicitly in every context sentence.
NULL_PROBABILITY = 0.08
CONCENTRATION = 0.01  # Of the Dirichlet prior on each t(· | e).
# Variational Bayes maps a smaller count to a probability below 1e-21, which never recovers.
MIN_COUNT = 0.01


class TranslationTable(NamedTuple):
    """A compressed sparse column matrix. Column f has the entries offsets[f] : offsets[f + 1]."""

    offsets: np.ndarray  # int64 [predicted vocabulary + 1]
    context_ids: np.ndarray  # int32 [entries]
    values: np.ndarray  # float32 [entries]


class InvertedIndex(NamedTuple):
    """The occurrences of each predicted word. Word f has those at offsets[f] : offsets[f + 1]."""

    offsets: np.ndarray  # int64 [predicted vocabulary + 1]
    pair_indices: np.ndarray  # int32 [tokens]
    positions: np.ndarray  # int16 [tokens]


@njit(cache=True, nogil=True)
def fill_inverted_index(predicted: Sentences, cursors: np.ndarray, index: InvertedIndex) -> None:
    """Fill `index` by counting sort. `cursors` must be a copy of `index.offsets`."""
    tokens, offsets = predicted
    for pair in range(len(offsets) - 1):
        for token in range(offsets[pair], offsets[pair + 1]):
            slot = cursors[tokens[token]]
            cursors[tokens[token]] += 1
            index.pair_indices[slot] = pair
            index.positions[slot] = token - offsets[pair]


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def _locate_occurrence(
    context: Sentences, predicted_offsets: np.ndarray, index: InvertedIndex, slot: int
) -> tuple[int, int, float]:
    """Return the context sentence's start and length, and the occurrence's relative position."""
    tokens, offsets = context
    # Occurrences are scattered over the corpus, so prefetch the data of the next ones.
    last = len(index.pair_indices) - 1
    far, near = index.pair_indices[min(slot + 8, last)], index.pair_indices[min(slot + 3, last)]
    prefetch(offsets, far)
    prefetch(predicted_offsets, far)
    for cache_line in range(4):
        prefetch(tokens, offsets[near] + 16 * cache_line)
    pair = index.pair_indices[slot]
    position = (index.positions[slot] + 1) / (predicted_offsets[pair + 1] - predicted_offsets[pair])
    return offsets[pair], offsets[pair + 1] - offsets[pair], position


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})
def _compute_link_weights(
    tokens: np.ndarray,
    start: int,
    length: int,
    position: float,
    tension: float,
    column: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float, float, float]:
    """Set `weights[i]` proportional to p(i) t(f | e_i), for f at the relative `position`.

    Return the factor that converts the weights to probabilities, their sum, and the mean and
    variance of the distance from the diagonal under the prior.
    """
    # exp(-tension * |offset|) is the minimum of two geometric series, so the loop needs no exp.
    step = 1.0 / length
    growth, rising = math.exp(tension * step), math.exp(-tension * position)
    decay, falling = 1.0 / growth, 1.0 / rising
    offset, mass, total, distance, square = -position, 0.0, 0.0, 0.0, 0.0
    for i in range(length):
        offset += step
        rising *= growth
        falling *= decay
        prior = rising if rising < falling else falling
        weight = prior * column[np.uint32(tokens[np.uint64(start + i)])]
        weights[i] = weight
        mass += prior
        total += weight
        distance += prior * abs(offset)
        square += prior * offset * offset
    mean = distance / mass
    return (1.0 - NULL_PROBABILITY) / mass, total, mean, square / mass - mean * mean


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def run_e_step(
    context: Sentences,
    predicted_offsets: np.ndarray,
    index: InvertedIndex,
    table: TranslationTable,
    tension: float,
    column: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    touched_ids: np.ndarray,
    result: TranslationTable,
    totals: np.ndarray,
    type_counts: np.ndarray,
) -> tuple[float, float]:
    """Write to `result` the expected counts of the predicted words in `index` and `table`.

    `column`, `weights`, `counts` and `touched_ids` are scratch space. `column` must be filled with
    the probability of entries missing from `table`, and `counts` with zeros. For each context word,
    add its total count to `totals` and its number of distinct predicted words to `type_counts`.
    Return the gradient and curvature of the expected log-likelihood with respect to `tension`.
    """
    tokens, default_probability = context.tokens, column[NULL]
    gradient, curvature, entry_count = 0.0, 0.0, 0
    for word in range(len(index.offsets) - 1):
        for entry in range(table.offsets[word], table.offsets[word + 1]):
            column[table.context_ids[entry]] = table.values[entry]
        null_weight = NULL_PROBABILITY * column[NULL]
        touched_ids[0], touched_count = NULL, 1
        for slot in range(index.offsets[word], index.offsets[word + 1]):
            start, length, position = _locate_occurrence(context, predicted_offsets, index, slot)
            scale, total, mean, variance = _compute_link_weights(
                tokens, start, length, position, tension, column, weights
            )
            likelihood = null_weight + scale * total
            counts[NULL] += null_weight / likelihood
            scale /= likelihood
            offset, step, distance = -position, 1.0 / length, 0.0
            for i in range(length):
                context_id = np.uint32(tokens[np.uint64(start + i)])
                # Always store, but advance only for a new ID: a branch would be mispredicted.
                touched_ids[np.uint64(touched_count)] = context_id
                touched_count += counts[context_id] == 0.0
                counts[context_id] += scale * weights[i]
                offset += step
                distance += weights[i] * abs(offset)
            gradient += scale * (total * mean - distance)
            curvature += scale * total * variance
        for context_id in touched_ids[:touched_count]:
            totals[context_id] += counts[context_id]
            type_counts[context_id] += counts[context_id] > 0.0
            if counts[context_id] >= MIN_COUNT:
                result.context_ids[entry_count] = context_id
                result.values[entry_count] = counts[context_id]
                entry_count += 1
            counts[context_id], column[context_id] = 0.0, default_probability
        result.offsets[word + 1] = entry_count
    return gradient, curvature


@njit(cache=True, nogil=True, error_model="numpy")
def _exp_digamma(x: float) -> float:
    shift = 0.0
    while x < 4.0:
        shift += 1.0 / x
        x += 1.0
    # Asymptotic series around x - 1/2, accurate to 1e-7 for x >= 4.
    x -= 0.5
    inverse = 1.0 / (x * x)
    series = 1 + inverse * (1 / 24 - inverse * (37 / 5760 - inverse * 10313 / 2903040))
    return x * series * math.exp(-shift)


@njit(cache=True, nogil=True, error_model="numpy")
def run_m_step(counts: TranslationTable, totals: np.ndarray) -> None:
    """Convert `counts` to probabilities in place. `totals` include the prior, and are modified."""
    for word in range(len(totals)):
        if totals[word] > 0.0:
            totals[word] = 1.0 / _exp_digamma(totals[word])
    for entry in range(len(counts.values)):
        numerator = _exp_digamma(counts.values[entry] + CONCENTRATION)
        counts.values[entry] = numerator * totals[counts.context_ids[entry]]


@njit(cache=True, nogil=True, error_model="numpy")
def find_best_links(
    context: Sentences,
    predicted_offsets: np.ndarray,
    index: InvertedIndex,
    table: TranslationTable,
    tension: float,
    column: np.ndarray,
    weights: np.ndarray,
    best_positions: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """Fill `best_positions` (-1 for NULL) and `likelihoods` for each predicted token in `index`.

    `column` and `weights` are scratch space, as in `run_e_step`.
    """
    tokens, default_probability = context.tokens, column[NULL]
    for word in range(len(index.offsets) - 1):
        if index.offsets[word] == index.offsets[word + 1]:
            continue
        for entry in range(table.offsets[word], table.offsets[word + 1]):
            column[table.context_ids[entry]] = table.values[entry]
        null_weight = NULL_PROBABILITY * column[NULL]
        for slot in range(index.offsets[word], index.offsets[word + 1]):
            start, length, position = _locate_occurrence(context, predicted_offsets, index, slot)
            scale, total, _, _ = _compute_link_weights(
                tokens, start, length, position, tension, column, weights
            )
            best_position, best_weight = -1, null_weight / scale
            for i in range(length):
                if weights[i] > best_weight:
                    best_position, best_weight = i, weights[i]
            token = predicted_offsets[index.pair_indices[slot]] + index.positions[slot]
            best_positions[token], likelihoods[token] = best_position, null_weight + scale * total
        for entry in range(table.offsets[word], table.offsets[word + 1]):
            column[table.context_ids[entry]] = default_probability
