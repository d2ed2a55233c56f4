"""A parallel corpus as token ids on disk: written once, read on demand, shared by all models."""

import mmap
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from antiphon.ragged import Indices, Ragged, expand_ranges
from antiphon.text.languages import Pair
from antiphon.text.tokenizers.base import Tokenizer

_SIDES = ("source", "target")
_CHUNK_SIZE = 10_000
_ID_DTYPE, _OFFSET_DTYPE = np.dtype("<i4"), np.dtype("<i8")
# Mapped pages count toward RSS, so a file is mapped again after this many sentences.
_SENTENCES_PER_MAPPING = 512


@dataclass(frozen=True)
class EncodedPairs:
    """Sentence pairs in memory, without special tokens."""

    sources: Ragged
    targets: Ragged

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        sources = Ragged.concatenate([part.sources for part in parts])
        return cls(sources, Ragged.concatenate([part.targets for part in parts]))

    def __len__(self) -> int:
        return len(self.sources.lengths)

    @property
    def target_token_count(self) -> int:
        """The number of target tokens, including one EOS for each sentence."""
        return len(self.targets.tokens) + len(self)

    def select_pairs(self, indices: Indices) -> Self:
        sources = self.sources.select_sentences(indices)
        return type(self)(sources, self.targets.select_sentences(indices))


@dataclass(frozen=True)
class EncodedSide:
    """One language of a corpus: all token ids concatenated, and each sentence's offset."""

    ids_path: Path
    offsets_path: Path

    def read_sentences(self, indices: Indices) -> Ragged:
        """Return the sentences at `indices`, which are read in file order."""
        distinct, inverse = np.unique(indices, return_inverse=True)
        chunks = np.array_split(distinct, 1 + len(distinct) // _SENTENCES_PER_MAPPING)
        return Ragged.concatenate(list(map(self._read_chunk, chunks))).select_sentences(inverse)

    def _read_chunk(self, indices: Indices) -> Ragged:
        bounds = np.stack([indices, indices + 1])
        starts, ends = _read_elements(self.offsets_path, _OFFSET_DTYPE, bounds)
        rows = expand_ranges(starts, ends - starts)
        return Ragged(_read_elements(self.ids_path, _ID_DTYPE, rows), ends - starts)


def _read_elements(path: Path, dtype: np.dtype, indices: Indices) -> Indices:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return np.frombuffer(data, dtype)[indices].astype(np.int64)


@dataclass(frozen=True)
class EncodedCorpus:
    source: EncodedSide
    target: EncodedSide

    @classmethod
    def open(cls, directory: Path, reverse: bool = False) -> Self:
        """Open the output of `encode_corpus`. `reverse` exchanges source and target."""
        sides = [
            EncodedSide(directory / f"{side}.ids", directory / f"{side}.offsets") for side in _SIDES
        ]
        return cls(*(sides[::-1] if reverse else sides))

    def __len__(self) -> int:
        return self.source.offsets_path.stat().st_size // _OFFSET_DTYPE.itemsize - 1

    @property
    def target_token_count(self) -> int:
        """The number of target tokens, including one EOS for each sentence."""
        return self.target.ids_path.stat().st_size // _ID_DTYPE.itemsize + len(self)

    def read_pairs(self, indices: Indices) -> EncodedPairs:
        sources = self.source.read_sentences(indices)
        return EncodedPairs(sources, self.target.read_sentences(indices))

    def sample_indices(self, sample_size: int = 50_000) -> Indices:
        """Return evenly spaced pair indices: at least `sample_size`, or all in a smaller corpus."""
        return np.arange(0, len(self), max(1, len(self) // sample_size))


class EncodingCounts(NamedTuple):
    kept: int
    skipped: int


def encode_corpus(
    pairs: Iterable[Pair],
    tokenizers: tuple[Tokenizer, Tokenizer],
    max_length: int,
    directory: Path,
    variants: Iterable[Pair] = (),
) -> EncodingCounts:
    """Write the token ids of `pairs`, and then of the synthetic `variants`, to `directory`.

    A pair is skipped if a side is empty or exceeds `max_length` tokens.
    """
    token_counts = [0, 0]
    with ExitStack() as stack:
        id_files, offset_files = (
            [stack.enter_context((directory / f"{side}.{suffix}").open("wb")) for side in _SIDES]
            for suffix in ("ids", "offsets")
        )
        for file in offset_files:
            file.write(np.zeros(1, _OFFSET_DTYPE).tobytes())

        def write_chunk(chunk: Sequence[Pair]) -> int:
            encoded = [
                tokenizer.encode_batch(texts)
                for tokenizer, texts in zip(tokenizers, zip(*chunk, strict=True), strict=True)
            ]
            kept = [
                pair
                for pair in zip(*encoded, strict=True)
                if all(0 < len(ids) <= max_length for ids in pair)
            ]
            for side in (0, 1):
                packed = Ragged.from_sequences([pair[side] for pair in kept])
                offsets = token_counts[side] + packed.offsets[1:]
                id_files[side].write(packed.tokens.astype(_ID_DTYPE).tobytes())
                offset_files[side].write(offsets.astype(_OFFSET_DTYPE).tobytes())
                token_counts[side] += len(packed.tokens)
            return len(kept)

        read_count = kept_count = 0
        for chunk in batched(pairs, _CHUNK_SIZE):
            read_count += len(chunk)
            kept_count += write_chunk(chunk)
        for chunk in batched(variants, _CHUNK_SIZE):
            write_chunk(chunk)
    return EncodingCounts(kept_count, read_count - kept_count)
