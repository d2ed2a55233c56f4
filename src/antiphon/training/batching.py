"""An infinite, reproducible stream of batches from weighted corpora."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from antiphon.models.model import Model
from antiphon.ragged import Indices, Ragged
from antiphon.training.dataset import EncodedCorpus, EncodedPairs
from antiphon.training.options import TrainingPlan

IGNORE_INDEX = -1
# The number of pairs that are sampled and split into batches at once.
_POOL_SIZE = 8192
_ROW_MULTIPLE = 32
_FEISTEL_ROUNDS = 6

# (pool index, batch index within the pool): all the data state that a checkpoint needs.
DataPosition = tuple[int, int]


@dataclass(frozen=True)
class Batch:
    sources: Ragged
    inputs: Ragged  # the decoder's inputs
    labels: Indices  # [rows]: the next token for each row of `inputs`, or IGNORE_INDEX
    token_count: int  # labels other than IGNORE_INDEX

    @classmethod
    def from_pairs(cls, model: Model, pairs: EncodedPairs) -> Self:
        """Add `model`'s special tokens to `pairs`, and pack them for teacher forcing."""
        config, prefix = model.config, model.config.decoder_prefix
        sources = pairs.sources.add_affixes(config.source_prefix, [model.source_tokenizer.eos_id])
        targets = pairs.targets.reverse_sentences() if config.right_to_left else pairs.targets
        ignored_prefix = [IGNORE_INDEX] * (len(prefix) - 1)
        labels = targets.add_affixes(ignored_prefix, [model.target_tokenizer.eos_id])
        return cls(
            _append_padding(sources, 0),
            _append_padding(targets.add_affixes(prefix, []), 0),
            _append_padding(labels, IGNORE_INDEX).tokens,
            pairs.target_token_count,
        )


def _append_padding(sentences: Ragged, padding_id: int) -> Ragged:
    """Append a padding sentence, so that the row count is a multiple of `_ROW_MULTIPLE`.

    bfloat16 matmuls are compiled for each distinct row count.
    """
    length = _ROW_MULTIPLE - len(sentences.tokens) % _ROW_MULTIPLE
    return Ragged.concatenate([sentences, Ragged(np.full(length, padding_id), np.array([length]))])


@dataclass(frozen=True)
class CorpusMixture:
    """Corpora, and the probability that a training pair is sampled from each."""

    corpora: Sequence[EncodedCorpus]
    probabilities: Sequence[float]

    @classmethod
    def from_corpora(
        cls, corpora: Sequence[EncodedCorpus], weights: Sequence[float] | None = None
    ) -> Self:
        """Normalize `weights` over the non-empty `corpora`. By default, sample pairs uniformly."""
        weights = weights or [len(corpus) for corpus in corpora]
        kept = [
            (corpus, weight) for corpus, weight in zip(corpora, weights, strict=True) if len(corpus)
        ]
        total_weight = sum(weight for _, weight in kept)
        return cls([corpus for corpus, _ in kept], [weight / total_weight for _, weight in kept])

    @property
    def pair_count(self) -> int:
        return sum(map(len, self.corpora))

    @property
    def mean_target_length(self) -> float:
        """The expected length of a sampled target, including EOS."""
        return sum(
            probability * corpus.target_token_count / len(corpus)
            for corpus, probability in zip(self.corpora, self.probabilities, strict=True)
        )

    def iterate_batches(
        self, plan: TrainingPlan, seed: int, start: DataPosition = (0, 0)
    ) -> Iterator[tuple[DataPosition, EncodedPairs]]:
        """Yield each batch's position and pairs, endlessly, beginning with the batch at `start`."""
        first_pool, first_batch = start
        for pool_index in count(first_pool):
            pool = self._sample_pool(pool_index, seed)
            batches = split_into_batches(pool, plan, [seed, pool_index])
            order = np.random.default_rng([seed, pool_index]).permutation(len(batches))
            for batch_index in range(first_batch if pool_index == first_pool else 0, len(batches)):
                yield (pool_index, batch_index), pool.select_pairs(batches[order[batch_index]])

    def _sample_pool(self, pool_index: int, seed: int) -> EncodedPairs:
        parts = []
        for corpus_index, corpus in enumerate(self.corpora):
            quota = self.probabilities[corpus_index] * min(_POOL_SIZE, self.pair_count)
            positions = np.arange(round(pool_index * quota), round((pool_index + 1) * quota))
            indices = shuffle_indices(positions, len(corpus), [seed, corpus_index])
            parts.append(corpus.read_pairs(indices))
        return EncodedPairs.concatenate(parts)


def split_into_batches(pool: EncodedPairs, plan: TrainingPlan, seed: list[int]) -> list[Indices]:
    """Split the pair indices of `pool` into batches of nearly equal size."""
    target_lengths = pool.targets.lengths
    if plan.bucket_by_length:
        order = np.argsort(pool.sources.lengths + target_lengths, kind="stable")
    else:
        order = np.random.default_rng(seed).permutation(len(pool))
    sizes = np.ones(len(order), np.int64) if plan.batch_sentences else target_lengths[order] + 1
    offsets, total_size = np.cumsum(sizes) - sizes, int(sizes.sum())
    batch_count = -(-total_size // (plan.batch_sentences or plan.batch_tokens))
    batch_indices = offsets * batch_count // max(total_size, 1)
    return np.split(order, np.flatnonzero(np.diff(batch_indices)) + 1) if len(order) else []


def shuffle_indices(positions: Indices, pair_count: int, seed: list[int]) -> Indices:
    """Return the pair indices at `positions` in an infinite sequence of epochs.

    Each epoch is a new permutation of `range(pair_count)`, which is computed and never stored.
    """
    epochs, indices = np.divmod(positions, pair_count)
    half_bits = (pair_count.bit_length() + 1) // 2
    for epoch in np.unique(epochs):
        rng = np.random.default_rng([*seed, epoch])
        keys = rng.integers(1 << 32, size=_FEISTEL_ROUNDS, dtype=np.uint64)
        # Cycle walking: the cipher permutes a larger range, so repeat it until in range.
        pending = epochs == epoch
        while pending.any():
            indices[pending] = _apply_feistel_cipher(indices[pending], half_bits, keys)
            pending &= indices >= pair_count
    return indices


def _apply_feistel_cipher(values: Indices, half_bits: int, keys: np.ndarray) -> Indices:
    """Apply a bijection on integers of `2 * half_bits` bits, with one round for each key."""
    left, right = np.divmod(values.astype(np.uint64), np.uint64(1 << half_bits))
    for key in keys:
        mixed = (right + key) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> 32)) * np.uint64(0xD6E8FEB86659FD93)
        left, right = right, left ^ (mixed >> (64 - half_bits))
    return ((left << half_bits) | right).astype(np.int64)
