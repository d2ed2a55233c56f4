"""One direction of the aligner: p(predicted sentence | context sentence)."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from antiphon.corpus.alignment import kernels
from antiphon.corpus.alignment.encoding import MAX_TOKENS
from antiphon.corpus.alignment.kernels import InvertedIndex, TranslationTable
from antiphon.ragged import Sentences, compute_offsets

_INITIAL_TENSION, _MIN_TENSION, _MAX_TENSION = 4.0, 0.1, 14.0
_PRUNED_PROBABILITY = 1e-30  # t(f | e) of a pruned entry during training.
_MIN_PROBABILITY = 1e-9  # Floor of t(f | e) after training, so one unseen word cannot dominate.
_BLOCK_TOKENS = 1 << 18


class EmSchedule(NamedTuple):
    iterations: int = 6  # fast_align stops at 4, while the likelihood is still increasing.
    learn_tension: bool = True


@dataclass(frozen=True)
class DirectionalModel:
    table: TranslationTable  # t(f | e)
    context_vocab_size: int
    tension: float  # Strength of the diagonal prior.
    length_ratio: float  # Mean of predicted length divided by context length.

    @classmethod
    def train(
        cls,
        context: Sentences,
        predicted: Sentences,
        vocab_sizes: tuple[int, int],
        threads: int,
        schedule: EmSchedule,
    ) -> Self:
        """Run variational EM from a uniform table. `vocab_sizes` is (context, predicted)."""
        context_size, predicted_size = vocab_sizes
        index = _build_inverted_index(predicted, predicted_size)
        table = _allocate_table(predicted_size, 0)
        tension, prior = _INITIAL_TENSION, np.zeros(context_size)
        for iteration in range(schedule.iterations):
            run_block = partial(_compute_expectations, context, predicted, tension, context_size)
            parts, totals, gradient, curvature = [], np.zeros(context_size), 0.0, 0.0
            for block in _map_blocks(run_block, index, table, threads):
                parts.append(block.counts)
                totals += block.totals
                gradient, curvature = gradient + block.gradient, curvature + block.curvature
                if iteration == 0:
                    prior += kernels.CONCENTRATION * block.type_counts
            table = _concatenate_tables(parts)
            kernels.run_m_step(table, totals + prior)
            if schedule.learn_tension and curvature > 1e-9:
                # One step of Newton's method.
                tension = min(max(tension + gradient / curvature, _MIN_TENSION), _MAX_TENSION)
        is_nonempty = context.lengths > 0
        ratios = predicted.lengths[is_nonempty] / context.lengths[is_nonempty]
        length_ratio = float(ratios.mean()) if len(ratios) else 1.0
        return cls(_prune_table(table), context_size, tension, length_ratio)

    def align_tokens(
        self,
        context: Sentences,
        predicted: Sentences,
        threads: int = 1,
        unseen_probability: float = _MIN_PROBABILITY,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each predicted token's best context position (-1: NULL) and its likelihood.

        `unseen_probability` is t(f | e) for words that never co-occurred in training.
        """
        positions = np.empty(len(predicted.tokens), np.int16)
        likelihoods = np.zeros(len(predicted.tokens))

        def align_block(index: InvertedIndex, table: TranslationTable) -> None:
            column = np.full(self.context_vocab_size, unseen_probability, np.float32)
            inputs = context, predicted.offsets, index, table, self.tension
            kernels.find_best_links(*inputs, column, np.empty(MAX_TOKENS), positions, likelihoods)

        index = _build_inverted_index(predicted, len(self.table.offsets) - 1)
        list(_map_blocks(align_block, index, self.table, threads))
        return positions, likelihoods

    def decode(
        self, context: Sentences, predicted: Sentences, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each predicted token's best context position, and each pair's per-token score."""
        positions, likelihoods = self.align_tokens(context, predicted, threads)
        scores = np.full(len(context.lengths), -np.inf)
        is_nonempty = context.lengths > 0
        lengths = predicted.lengths[is_nonempty]
        means = context.lengths[is_nonempty] * self.length_ratio + 0.05
        length_scores = lengths * np.log(means) - means - _get_log_factorials()[lengths]  # Poisson
        word_scores = np.add.reduceat(np.log(likelihoods), predicted.offsets[:-1][is_nonempty])
        scores[is_nonempty] = (length_scores + word_scores) / lengths
        return positions, scores


@cache
def _get_log_factorials() -> np.ndarray:
    return np.array([math.lgamma(length + 1) for length in range(MAX_TOKENS + 1)])


def _build_inverted_index(predicted: Sentences, vocab_size: int) -> InvertedIndex:
    offsets = compute_offsets(np.bincount(predicted.tokens, minlength=vocab_size))
    token_count = len(predicted.tokens)
    index = InvertedIndex(offsets, np.empty(token_count, np.int32), np.empty(token_count, np.int16))
    kernels.fill_inverted_index(predicted, offsets.copy(), index)
    return index


def _map_blocks[Result](
    function: Callable[[InvertedIndex, TranslationTable], Result],
    index: InvertedIndex,
    table: TranslationTable,
    threads: int,
) -> Iterator[Result]:
    """Apply `function` to ranges of predicted word IDs. The ranges do not depend on `threads`."""
    cuts = np.searchsorted(index.offsets, np.arange(1, index.offsets[-1], _BLOCK_TOKENS)[1:])
    boundaries = sorted({0, *cuts.tolist(), len(index.offsets) - 1})
    ranges = [slice(start, end + 1) for start, end in pairwise(boundaries)]
    indexes = [index._replace(offsets=index.offsets[word_range]) for word_range in ranges]
    tables = [table._replace(offsets=table.offsets[word_range]) for word_range in ranges]
    if threads == 1 or len(ranges) == 1:
        yield from map(function, indexes, tables)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(function, indexes, tables)


@dataclass
class _Expectations:
    """The outputs of `kernels.run_e_step` for one block."""

    counts: TranslationTable
    totals: np.ndarray
    type_counts: np.ndarray
    gradient: float
    curvature: float


def _compute_expectations(
    context: Sentences,
    predicted: Sentences,
    tension: float,
    context_size: int,
    index: InvertedIndex,
    table: TranslationTable,
) -> _Expectations:
    # A column's counts sum to its word's frequency, which bounds how many reach `MIN_COUNT`.
    capacity = int(np.minimum(np.diff(index.offsets) / kernels.MIN_COUNT + 1, context_size).sum())
    counts = _allocate_table(len(index.offsets) - 1, capacity)
    totals, type_counts = np.zeros(context_size), np.zeros(context_size, np.int32)
    column, weights = np.full(context_size, _PRUNED_PROBABILITY, np.float32), np.empty(MAX_TOKENS)
    inputs = context, predicted.offsets, index, table, tension
    scratch = column, weights, np.zeros(context_size), np.empty(context_size + 1, np.int32)
    gradient, curvature = kernels.run_e_step(*inputs, *scratch, counts, totals, type_counts)
    used = slice(counts.offsets[-1])
    counts = TranslationTable(
        counts.offsets, counts.context_ids[used].copy(), counts.values[used].copy()
    )
    return _Expectations(counts, totals, type_counts, gradient, curvature)


def _allocate_table(column_count: int, capacity: int) -> TranslationTable:
    offsets = np.zeros(column_count + 1, np.int64)
    return TranslationTable(offsets, np.empty(capacity, np.int32), np.empty(capacity, np.float32))


def _concatenate_tables(parts: list[TranslationTable]) -> TranslationTable:
    return TranslationTable(
        compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.context_ids for part in parts]),
        np.concatenate([part.values for part in parts]),
    )


def _prune_table(table: TranslationTable) -> TranslationTable:
    kept = np.flatnonzero(table.values > _MIN_PROBABILITY)
    offsets = np.searchsorted(kept, table.offsets)
    return TranslationTable(offsets, table.context_ids[kept], table.values[kept])
