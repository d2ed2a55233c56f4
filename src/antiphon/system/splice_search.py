"""Find the splices with the highest estimated scores, on arrays of word ids.

Ridge regression from the parents' unigram and bigram counts to their scores gives each word
occurrence a gain. A splice's estimate is the sum over its prefix and suffix, so it takes O(1).
"""

import numpy as np
from numba import njit

from antiphon.ragged import Indices

# The start and end of the prefix, and of the suffix, as indices into the parents' words.
Splice = tuple[int, int, int, int]


def find_best_splices(
    words: Indices, offsets: Indices, scores: np.ndarray, max_count: int
) -> list[Splice]:
    """Return up to `max_count` distinct splices that are not parents, best first.

    Parent `i` has the score `scores[i]` and the ids `words[offsets[i] : offsets[i + 1]]`, of which
    the last is an end marker. Ids are consecutive from 0.
    """
    ngrams, counts = _count_ngrams(words, offsets)
    centered = counts - counts.sum(axis=0) / len(scores)
    gram = centered @ centered.T + np.eye(len(scores))
    weights = np.linalg.solve(gram, scores - scores.sum() / len(scores)) @ centered
    return _search_splices(ngrams, offsets, weights, counts.max(axis=0), max_count)


@njit(cache=True, nogil=True)
def _count_ngrams(words: Indices, offsets: Indices) -> tuple[Indices, Indices]:
    """Return the ids [words, 2] of the unigram and bigram that end at each word, and their counts
    [parents, ids]."""
    word_count = int(words.max()) + 1
    ngrams = np.empty((len(words), 2), np.int64)
    bigram_ids = {-1: -1}
    for index, word in enumerate(words):
        # The previous parent's end marker also marks the start of this one.
        bigram = int(words[index - 1] * word_count + word)
        if bigram not in bigram_ids:
            bigram_ids[bigram] = word_count + len(bigram_ids) - 1
        ngrams[index, 0], ngrams[index, 1] = word, bigram_ids[bigram]
    counts = np.zeros((len(offsets) - 1, word_count + len(bigram_ids) - 1), np.int64)
    for parent in range(len(counts)):
        for ngram in ngrams[offsets[parent] : offsets[parent + 1]].flat:
            counts[parent, ngram] += 1
    return ngrams, counts


@njit(cache=True, nogil=True)
def _search_splices(
    ngrams: Indices, offsets: Indices, weights: np.ndarray, max_counts: Indices, max_count: int
) -> list[Splice]:
    """Keep the best splices of about a parent's length in which no n-gram exceeds `max_counts`."""
    lengths = offsets[1:] - offsets[:-1]
    min_length, max_length = lengths.min() - 1, lengths.max() + 1
    words, parents = ngrams[:, 0].copy(), np.repeat(np.arange(len(lengths)), lengths)
    totals = np.zeros(len(words) + 1)  # the cumulative gain
    last_indices, previous_indices = np.full(len(weights), -1), np.empty(len(words), np.int64)
    for index, word in enumerate(words):
        totals[index + 1] = totals[index] + weights[word] + weights[ngrams[index, 1]]
        previous_indices[index], last_indices[word] = last_indices[word], index
    # The parents and then the splices, best first.
    known = [(offsets[row], offsets[row + 1], 0, 0) for row in range(len(lengths))]
    estimates = [np.inf] * len(known)
    capacity = len(known) + max_count
    for left, word in enumerate(words):
        right = last_indices[word]
        while right >= 0:
            # If the preceding words are equal too, a junction there gives the same splice.
            if parents[left] != parents[right] and ngrams[left, 1] != ngrams[right, 1]:
                start, end = offsets[parents[left]], offsets[parents[right] + 1]
                splice = start, left + 1, right + 1, end
                estimate = totals[left + 1] - totals[start] + totals[end] - totals[right + 1]
                if (
                    min_length <= _get_length(splice) <= max_length
                    and (len(known) < capacity or estimate > estimates[-1])
                    and _is_new_splice(splice, known, words)
                    and not _has_excess_ngram(splice, ngrams, max_counts)
                ):
                    rank = len(known)
                    while estimates[rank - 1] < estimate:
                        rank -= 1
                    known.insert(rank, splice)
                    estimates.insert(rank, estimate)
                    if len(known) > capacity:
                        known.pop()
                        estimates.pop()
            right = previous_indices[right]
    return known[len(lengths) :]


@njit(cache=True, nogil=True, inline="always")
def _get_length(splice: Splice) -> int:
    return splice[1] - splice[0] + splice[3] - splice[2]


@njit(cache=True, nogil=True, inline="always")
def _get_word_index(splice: Splice, position: int) -> int:
    index = splice[0] + position
    return index if index < splice[1] else index - splice[1] + splice[2]


@njit(cache=True, nogil=True)
def _is_new_splice(splice: Splice, known: list[Splice], words: Indices) -> bool:
    length = _get_length(splice)
    for other in known:
        if _get_length(other) == length:
            for offset in range(length):
                if words[_get_word_index(splice, offset)] != words[_get_word_index(other, offset)]:
                    break
            else:
                return False
    return True


@njit(cache=True, nogil=True)
def _has_excess_ngram(splice: Splice, ngrams: Indices, max_counts: Indices) -> bool:
    remaining = max_counts.copy()
    for position in range(_get_length(splice)):
        for ngram in ngrams[_get_word_index(splice, position)]:
            remaining[ngram] -= 1
            if remaining[ngram] < 0:
                return True
    return False
