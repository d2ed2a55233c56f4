"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), with lmplz's conventions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from antiphon.corpus.ngrams.hash_table import HashTable
from antiphon.corpus.ngrams.levels import LOG_ZERO, Level, compute_ngram_keys, unpack_ngrams
from antiphon.corpus.ngrams.vocabulary import BOS_ID, Vocabulary

Discounts = tuple[float, ...]  # For counts of 0, 1, 2 and 3 or more.
FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)


@dataclass
class _NgramCounts:
    """The n-grams of one order."""

    index: HashTable
    counts: np.ndarray
    suffix_ids: np.ndarray  # The lower-order ID of each n-gram without its first word.


def estimate_levels(
    vocabulary: Vocabulary, corpus: list[np.ndarray], order: int
) -> tuple[list[Level], list[int]]:
    """Estimate a model from `corpus`, which is batches of word IDs.

    Return its levels, and the orders that use `FALLBACK_DISCOUNTS`.
    """
    levels: list[Level] = []
    fallback_orders = []
    # Unigrams are interpolated with the uniform distribution over all words except `<s>`.
    lower_probabilities = np.array([1 / (vocabulary.index.size - 1)], np.float32)
    for ngrams, discounts in _adjust_counts(_count_ngrams(vocabulary, corpus, order)):
        if discounts is None:
            fallback_orders.append(len(levels) + 1)
        context_ids = ngrams.index.keys >> 32 if levels else np.zeros(ngrams.index.size, np.int64)
        probabilities, backoff_mass, totals = apply_discounts(
            ngrams.counts, context_ids, len(lower_probabilities), discounts
        )
        probabilities += backoff_mass[context_ids] * lower_probabilities[ngrams.suffix_ids]
        probabilities /= totals[context_ids]
        if levels:
            levels[-1].backoffs = to_log10(backoff_mass / totals)
        levels.append(Level(ngrams.index, to_log10(probabilities), np.empty(0, np.float32)))
        lower_probabilities = probabilities
        del context_ids, totals, backoff_mass  # Free them before counting the next order.
    levels[0].log_probabilities[BOS_ID] = 0.0
    return levels, fallback_orders


def apply_discounts(
    counts: np.ndarray, context_ids: np.ndarray, context_count: int, discounts: Discounts | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the discounted `counts`, and each context's sum of discounts and sum of counts."""
    amounts = np.array(discounts or FALLBACK_DISCOUNTS)[np.minimum(counts, 3)]
    totals = np.bincount(context_ids, counts, context_count).astype(np.float32)
    backoff_mass = np.bincount(context_ids, amounts, context_count).astype(np.float32)
    # A context without continuations has a backoff weight of 1.
    backoff_mass[totals == 0] = totals[totals == 0] = 1
    return np.subtract(counts, amounts, dtype=np.float32), backoff_mass, totals


def _count_ngrams(
    vocabulary: Vocabulary, corpus: list[np.ndarray], order: int
) -> Iterator[_NgramCounts]:
    """Yield the n-grams and raw counts of each order, from unigrams up."""
    lower_ids = list(corpus)
    counts = _count_ids(corpus, vocabulary.index.size)
    counts[BOS_ID] = 0
    yield _NgramCounts(vocabulary.index, counts, np.zeros(len(counts), np.int32))
    for _ in range(1, order):
        index, suffix_ids = HashTable(), np.empty(sum(map(len, corpus)) + 1, np.int32)
        for batch, word_ids in enumerate(corpus):
            ngram_ids = index.add(compute_ngram_keys(lower_ids[batch], word_ids))
            suffix_ids[ngram_ids] = lower_ids[batch]  # `ABSENT` (-1) writes the extra last element.
            lower_ids[batch] = ngram_ids
        yield _NgramCounts(index, _count_ids(lower_ids, index.size), suffix_ids[: index.size])


def _count_ids(batches: list[np.ndarray], id_count: int) -> np.ndarray:
    counts = np.zeros(id_count + 1, np.int32)
    for ids in batches:
        np.add.at(counts, ids, np.int32(1))
    return counts[:id_count]


def _adjust_counts(
    orders: Iterator[_NgramCounts],
) -> Iterator[tuple[_NgramCounts, Discounts | None]]:
    """Yield each order with its discounts. Lower orders get continuation counts.

    An n-gram that starts with `<s>` has no left extension and keeps its raw count. To compute
    discounts, lmplz uses the raw count of one more n-gram per order: the last in suffix order.
    This can change a small model, so it is reproduced here.
    """
    ngrams = next(orders)
    indexes, last = [ngrams.index], np.flatnonzero(ngrams.counts)[-1:]
    for higher in orders:
        counts = _count_ids([higher.suffix_ids], len(ngrams.counts))
        adjusted_counts = np.where(counts > 0, counts, ngrams.counts)
        counts[:], counts[last] = adjusted_counts, ngrams.counts[last]
        ngrams.counts, discounts = adjusted_counts, estimate_discounts(count_counts(counts))
        del counts
        yield ngrams, discounts
        indexes.append(higher.index)
        extensions = np.flatnonzero(np.isin(higher.suffix_ids, last))
        ngrams, last = higher, extensions[np.argsort(unpack_ngrams(indexes, extensions)[:, 0])[-1:]]
    yield ngrams, estimate_discounts(count_counts(ngrams.counts))


def count_counts(counts: np.ndarray) -> np.ndarray:
    """Return the counts of counts: how many n-grams have each count from 0 to 4."""
    return np.array([np.count_nonzero(counts == value) for value in range(5)])


def estimate_discounts(histogram: np.ndarray) -> Discounts | None:
    """Apply Chen and Goodman's equation 26 to the counts of counts; None if data is too sparse."""
    if not all(histogram[1:4]):
        return None
    ratio = histogram[1] / (histogram[1] + 2 * histogram[2])
    discounts = [k - (k + 1) * ratio * histogram[k + 1] / histogram[k] for k in (1, 2, 3)]
    return (0.0, *discounts) if min(discounts) >= 0 else None


def to_log10(probabilities: np.ndarray) -> np.ndarray:
    """Return log10 of `probabilities`, clipped to [`LOG_ZERO`, 0]."""
    with np.errstate(divide="ignore"):
        return np.log10(probabilities).clip(LOG_ZERO, 0.0)
