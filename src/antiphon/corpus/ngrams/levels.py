"""Storage of the n-grams of one order, and key computation for estimation and queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from antiphon.corpus.ngrams.hash_table import ABSENT, HashTable
from antiphon.corpus.ngrams.vocabulary import BOS_ID
from antiphon.runtime.prefetch import prefetch

LOG_ZERO = -99.0  # The ARPA convention for log10(0).
MAX_NGRAMS = 1_000_000_000  # Per order, since n-gram IDs are int32.
_PREFETCH_DISTANCE = 32


@dataclass
class Level:
    """The n-grams of one order. `index` maps the key `context_id << 32 | word_id` to an n-gram ID.

    `context_id` is an n-gram ID of the next lower order. For unigrams, `index` is the vocabulary's.
    """

    index: HashTable
    log_probabilities: np.ndarray  # float32 [n-grams], base 10
    backoffs: np.ndarray  # float32 [n-grams], base 10; empty for the highest order


def pack_keys(context_ids: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return the key of each context followed by its word, or `ABSENT` for an absent context."""
    keys = np.empty(len(word_ids), np.int64)
    _fill_keys(context_ids, word_ids, keys)
    return keys


@njit(cache=True, nogil=True)
def _fill_keys(context_ids: np.ndarray, word_ids: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(word_ids)):
        keys[i] = ABSENT if context_ids[i] == ABSENT else context_ids[i] << 32 | word_ids[i]


def unpack_ngrams(indexes: Sequence[HashTable], ngram_ids: np.ndarray) -> np.ndarray:
    """Return the word IDs [n-grams, order] of `ngram_ids`. `indexes` has orders 1 to `order`."""
    ngrams = np.empty((len(ngram_ids), len(indexes)), np.int32)
    for position in range(len(indexes) - 1, 0, -1):
        keys = indexes[position].keys.take(ngram_ids)
        ngrams[:, position], ngram_ids = keys, keys >> 32  # The cast keeps the low 32 bits.
    ngrams[:, 0] = ngram_ids
    return ngrams


def compute_ngram_keys(lower_ids: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return the key of the n-gram ending at each token. `lower_ids` are the (n-1)-grams' IDs."""
    context_ids = np.roll(lower_ids, 1)
    context_ids[word_ids == BOS_ID] = ABSENT
    return pack_keys(context_ids, word_ids)


def score_tokens(levels: Sequence[Level], word_ids: np.ndarray) -> np.ndarray:
    """Return log10 p(token | preceding tokens in its sentence) for `word_ids`; 0 for `<s>`."""
    lower_ids, scores = word_ids, levels[0].log_probabilities.take(word_ids)
    for lower_level, level in pairwise(levels):
        ngram_ids = level.index.find_ids(compute_ngram_keys(lower_ids, word_ids))
        _update_scores(scores, lower_ids, ngram_ids, lower_level.backoffs, level.log_probabilities)
        lower_ids = ngram_ids
    scores[word_ids == BOS_ID] = 0.0
    return scores


@njit(cache=True, nogil=True)
def _update_scores(
    scores: np.ndarray,
    lower_ids: np.ndarray,
    ngram_ids: np.ndarray,
    backoffs: np.ndarray,
    log_probabilities: np.ndarray,
) -> None:
    """Use the higher-order probability if the n-gram exists, or else add its context's backoff."""
    for token in range(1, len(scores)):
        if token + _PREFETCH_DISTANCE < len(scores):
            prefetch(log_probabilities, ngram_ids[token + _PREFETCH_DISTANCE])
            prefetch(backoffs, lower_ids[token + _PREFETCH_DISTANCE])
        if ngram_ids[token] != ABSENT:
            scores[token] = log_probabilities[ngram_ids[token]]
        elif lower_ids[token - 1] != ABSENT:
            scores[token] += backoffs[lower_ids[token - 1]]
