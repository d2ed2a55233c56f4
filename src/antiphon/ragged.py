"""Sentences of different lengths, packed without padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def compute_offsets(lengths: Indices) -> Indices:
    """Return the start offset of each of `lengths` when concatenated, and then the total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def expand_ranges(starts: Indices, lengths: Indices) -> Indices:
    """Concatenate `range(start, start + length)` for each start and length."""
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


@dataclass(frozen=True)
class Ragged:
    tokens: Indices  # [rows]
    lengths: Indices  # [sentences]

    @classmethod
    def from_sequences(cls, sentences: Sequence[Sequence[int]]) -> Self:
        tokens = np.fromiter(chain.from_iterable(sentences), np.int64)
        return cls(tokens, np.array([len(sentence) for sentence in sentences], np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        tokens = np.concatenate([part.tokens for part in parts])
        return cls(tokens, np.concatenate([part.lengths for part in parts]))

    def to_lists(self) -> list[list[int]]:
        tokens = self.tokens.tolist()
        return [tokens[start:end] for start, end in pairwise(self.offsets.tolist())]

    def select_sentences(self, indices: Indices) -> Self:
        lengths = self.lengths[indices]
        return type(self)(self.tokens[expand_ranges(self.offsets[indices], lengths)], lengths)

    def reverse_sentences(self) -> Self:
        """Reverse the tokens within each sentence."""
        last_rows = np.repeat(self.offsets[1:] - 1, self.lengths)
        return type(self)(self.tokens[last_rows - self.positions], self.lengths)

    def add_affixes(self, prefix: Sequence[int], suffix: Sequence[int]) -> Self:
        """Put each sentence between the tokens `prefix` and `suffix`."""
        lengths = self.lengths + (len(prefix) + len(suffix))
        offsets = compute_offsets(lengths)
        tokens, is_inner = np.empty(offsets[-1], np.int64), np.ones(offsets[-1], np.bool_)
        for affix, starts in ((prefix, offsets[:-1]), (suffix, offsets[1:] - len(suffix))):
            for position, token in enumerate(affix):
                tokens[starts + position], is_inner[starts + position] = token, False
        tokens[is_inner] = self.tokens
        return type(self)(tokens, lengths)

    @cached_property
    def offsets(self) -> Indices:
        return compute_offsets(self.lengths)

    @cached_property
    def positions(self) -> Indices:
        """[rows]: each token's index within its sentence."""
        return np.arange(len(self.tokens)) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def padded_row_indices(self) -> Indices:
        """[sentences, max_length]: each token's row. Padding repeats the sentence's last row."""
        positions = np.minimum(np.arange(self.lengths.max()), self.lengths[:, None] - 1)
        return self.offsets[:-1, None] + positions


class Sentences(NamedTuple):
    """Sentences of word IDs. Unlike `Ragged`, this can be passed to Numba kernels."""

    tokens: np.ndarray  # int32 [tokens]
    offsets: np.ndarray  # int64 [sentences + 1]; sentence k is tokens[offsets[k] : offsets[k + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def get_range(self, start: int, end: int) -> "Sentences":
        """Return the sentences from index `start` up to but excluding `end`."""
        offsets = self.offsets[start : end + 1]
        return Sentences(self.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])
