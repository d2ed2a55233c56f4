"""External-memory Kneser-Ney estimation: all n-grams are on disk, and one shard is in memory.

N-grams are sharded by context, so each shard has all the counts needed to normalize its
probabilities. In a top-down pass, each n-gram sends a request with its suffix to the next lower
order, which counts it, and each context sends its backoff weight. In a bottom-up pass, each suffix
responds with its probability. The n-grams are never sorted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from antiphon.corpus.ngrams.arpa_writer import NgramRows
from antiphon.corpus.ngrams.disk_arrays import ArrayHandle, ShardedRows, SpillFile
from antiphon.corpus.ngrams.disk_corpus import DiskCorpus, assign_shards, compute_row_keys
from antiphon.corpus.ngrams.estimation import (
    Discounts,
    apply_discounts,
    count_counts,
    estimate_discounts,
    to_log10,
)
from antiphon.corpus.ngrams.hash_table import ABSENT, HashTable, find_first_occurrences
from antiphon.corpus.ngrams.vocabulary import BOS_ID


@dataclass
class _Shard:
    """The arrays of one shard of one order. All except `requests` have one row per n-gram."""

    ngrams: ArrayHandle
    counts: ArrayHandle
    backoffs: ArrayHandle
    # Rows of (shard of a higher-order n-gram, its ID there, ID of its suffix in this shard).
    requests: list[ArrayHandle]
    # The terms of p(n-gram) = discounted probability + backoff weight * p(suffix).
    terms: list[ArrayHandle] = field(default_factory=list)


@dataclass
class _OrderInputs:
    """The rows that one order receives from the corpus and from the next higher order."""

    occurrences: ShardedRows  # Word IDs, then the requesting n-gram's shard and ID.
    backoffs: ShardedRows  # Word IDs, then the float32 bits of the backoff weight.


class ShardedEstimator:
    """Runs the top-down pass on construction, and the bottom-up pass in `iterate_rows`."""

    def __init__(self, corpus: DiskCorpus, vocab_size: int, order: int) -> None:
        self._corpus, self._vocab_size, self._order = corpus, vocab_size, order
        self._levels: list[tuple[SpillFile, list[_Shard]]] = []  # Highest order first.
        self.ngram_counts: list[int] = []
        self.fallback_orders: list[int] = []
        last_ngrams, inputs = corpus.find_last_ngrams(order - 1), self._create_inputs(order)
        for length in range(order, 0, -1):
            for rows in corpus.iterate_ngrams(length, is_highest_order=length == order):
                _send_requests(rows, ABSENT, inputs.occurrences)
            file = SpillFile()
            shards, histogram = self._count_ngrams(length, inputs, file, last_ngrams.get(length))
            inputs = self._create_inputs(length - 1)
            if (discounts := estimate_discounts(histogram)) is None:
                self.fallback_orders.insert(0, length)
            for shard_index, shard in enumerate(shards):
                _discount_shard(shard_index, shard, file, discounts, inputs)
            self._levels.append((file, shards))
            self.ngram_counts.insert(0, sum(shard.ngrams.shape[0] for shard in shards))

    def iterate_rows(self) -> Iterator[NgramRows]:
        """Yield the model's n-grams from unigrams up. This can be called only once."""
        # Unigrams are interpolated with the uniform distribution over all words except `<s>`.
        uniform_probability = 1 / (self._vocab_size - 1)
        outgoing = ShardedRows(1, 2)
        for length in range(1, self._order + 1):
            file, shards = self._levels.pop()
            incoming, outgoing = outgoing, ShardedRows(self._corpus.shard_count, 2)
            for shard_index, shard in enumerate(shards):
                lower = np.full(shard.ngrams.shape[0], uniform_probability, np.float32)
                for rows in incoming.read_shard(shard_index, self._corpus.rows_per_shard):
                    lower[rows[:, 0]] = rows[:, 1].view(np.float32)
                discounted, weights = map(file.read, shard.terms)
                probabilities = discounted + weights * lower
                for requests in map(file.read, shard.requests):
                    requests[:, 2] = probabilities.view(np.int32)[requests[:, 2]]
                    outgoing.write(np.ascontiguousarray(requests[:, 1:]), requests[:, 0])
                if length == 1:
                    probabilities[BOS_ID] = 1
                yield NgramRows(
                    file.read(shard.ngrams), to_log10(probabilities), file.read(shard.backoffs)
                )

    def _create_inputs(self, length: int) -> _OrderInputs:
        shard_count = self._corpus.shard_count if length > 1 else 1
        return _OrderInputs(
            ShardedRows(shard_count, length + 2), ShardedRows(shard_count, length + 1)
        )

    def _count_ngrams(
        self,
        length: int,
        inputs: _OrderInputs,
        file: SpillFile,
        last_ngram: tuple[np.ndarray, int] | None,
    ) -> tuple[list[_Shard], np.ndarray]:
        """Return the shards of distinct n-grams of one order, and their counts of counts."""
        shards, histogram = [], count_counts(np.empty(0))
        batch_rows = self._corpus.rows_per_shard
        for shard_index in range(inputs.occurrences.shard_count):
            # Every vocabulary word is a unigram, even if it does not occur.
            unigrams = np.arange(self._vocab_size if length == 1 else 0, dtype=np.int32)
            index, ngrams = HashTable(), [unigrams.reshape(-1, length)]
            index.add(compute_row_keys(ngrams[0], length))
            counts, requests = np.zeros(index.size, np.int64), []
            for rows in inputs.occurrences.read_shard(shard_index, batch_rows):
                ids, new_rows = _insert_keys(index, compute_row_keys(rows, length))
                ngrams.append(rows.take(new_rows, axis=0)[:, :length])
                previous_counts, counts = counts, np.bincount(ids, minlength=index.size)
                counts[: len(previous_counts)] += previous_counts
                if length < self._order:
                    batch = np.column_stack([rows[:, length:], ids])
                    requests.append(file.write(batch.compress(batch[:, 0] != ABSENT, axis=0)))
            backoffs = np.zeros(index.size if length < self._order else 0, np.float32)
            for rows in inputs.backoffs.read_shard(shard_index, batch_rows):
                ids = index.find_ids(compute_row_keys(rows, length))
                backoffs[ids] = rows[:, -1].view(np.float32)
            distinct = file.write(np.concatenate(ngrams))
            shards.append(_Shard(distinct, file.write(counts), file.write(backoffs), requests))
            if last_ngram:  # lmplz uses its raw count for the discounts; see `estimation`.
                last_id = index.find_ids(compute_row_keys(last_ngram[0], length))[0]
                if last_id != ABSENT:
                    counts[last_id] = last_ngram[1]
            histogram += count_counts(counts)
        return shards, histogram


def _discount_shard(
    shard_index: int,
    shard: _Shard,
    file: SpillFile,
    discounts: Discounts | None,
    lower_inputs: _OrderInputs,
) -> None:
    """Compute `shard.terms`, and write suffixes and backoff weights to `lower_inputs`."""
    ngrams, context_length = file.read(shard.ngrams), shard.ngrams.shape[1] - 1
    context_ids, first_rows = _insert_keys(HashTable(), compute_row_keys(ngrams, context_length))
    discounted, backoff_mass, totals = apply_discounts(
        file.read(shard.counts), context_ids, len(first_rows), discounts
    )
    weights = backoff_mass / totals
    shard.terms = [file.write(discounted / totals[context_ids]), file.write(weights[context_ids])]
    if context_length:
        _send_requests(ngrams[:, 1:], shard_index, lower_inputs.occurrences)
        rows = ngrams.take(first_rows, axis=0)
        rows[:, -1] = to_log10(weights).view(np.int32)
        backoffs = lower_inputs.backoffs
        backoffs.write(rows, assign_shards(rows, context_length, backoffs.shard_count))


def _send_requests(ngrams: np.ndarray, requesting_shard: int, destination: ShardedRows) -> None:
    rows = np.empty((len(ngrams), ngrams.shape[1] + 2), np.int32)
    rows[:, :-2], rows[:, -2], rows[:, -1] = ngrams, requesting_shard, np.arange(len(rows))
    destination.write(rows, assign_shards(rows, ngrams.shape[1], destination.shard_count))


def _insert_keys(index: HashTable, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add `keys` to `index`. Return their IDs, and the first position of each new key."""
    previous_size = index.size
    ids = index.add(keys)
    return ids, np.flatnonzero(find_first_occurrences(ids, previous_size))
