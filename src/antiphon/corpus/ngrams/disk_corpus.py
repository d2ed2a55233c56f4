"""A corpus of word IDs on disk, and hashing of its n-grams to keys and shards."""

from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from antiphon.corpus.ngrams.disk_arrays import SpillFile
from antiphon.corpus.ngrams.hash_table import mix_bits
from antiphon.corpus.ngrams.vocabulary import BOS_ID
from antiphon.files import batch_by_size

SHARD_ROWS = 1 << 18
# Every shard writes to every other, so beyond this number the shards grow instead.
_MAX_SHARDS = 1024


class DiskCorpus:
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        """Store `batches` of word IDs. Each has complete sentences, with `<s>` and `</s>`."""
        self._file = SpillFile()
        merged_batches = map(np.concatenate, batch_by_size(batches, len, SHARD_ROWS))
        self._handles = [self._file.write(word_ids) for word_ids in merged_batches]
        token_count = sum(handle.shape[0] for handle in self._handles)
        self.shard_count = min(1 + token_count // SHARD_ROWS, _MAX_SHARDS)
        self.rows_per_shard = max(SHARD_ROWS, token_count // self.shard_count)

    def iterate_ngrams(self, length: int, is_highest_order: bool) -> Iterator[np.ndarray]:
        """Yield [occurrences, length] batches of n-grams that are not a suffix of a longer one.

        For the highest order that is every n-gram; otherwise it is those that start with `<s>`.
        """
        for word_ids in self._read_batches():
            if len(word_ids) >= length:
                windows = sliding_window_view(word_ids, length)
                sentence_indices = np.cumsum(word_ids == BOS_ID)
                mask = sentence_indices[: len(windows)] == sentence_indices[length - 1 :]
                mask &= windows[:, -1] != BOS_ID
                yield windows[mask if is_highest_order else mask & (windows[:, 0] == BOS_ID)]

    def find_last_ngrams(self, max_length: int) -> dict[int, tuple[np.ndarray, int]]:
        """Map each length to the last n-gram [1, length] in suffix order, and its raw count."""
        last_ngrams: dict[int, tuple[np.ndarray, int]] = {}
        ngram: list[int] = []
        while len(ngram) < max_length and BOS_ID not in ngram:
            max_id, frequency = -1, 0
            for word_ids in self._read_batches():
                ends = np.flatnonzero(word_ids == ngram[-1]) if ngram else np.arange(len(word_ids))
                for distance, word_id in enumerate(reversed(ngram[:-1]), 1):
                    ends = ends[word_ids[ends - distance] == word_id]
                preceding_ids = word_ids[ends - len(ngram)]
                if preceding_ids.max(initial=-1) > max_id:
                    max_id, frequency = int(preceding_ids.max()), 0
                frequency += int(np.count_nonzero(preceding_ids == max_id))
            ngram.insert(0, max_id)
            last_ngrams[len(ngram)] = np.array([ngram], np.int32), frequency
        return last_ngrams

    def _read_batches(self) -> Iterator[np.ndarray]:
        batches = map(self._file.read, self._handles)
        return map(np.concatenate, batch_by_size(batches, len, self.rows_per_shard))


def compute_row_keys(rows: np.ndarray, length: int) -> np.ndarray:
    """Return a 63-bit hash of the first `length` columns: an n-gram's key within its shard."""
    return _hash_rows(rows, length, 1)


def assign_shards(rows: np.ndarray, length: int, shard_count: int) -> np.ndarray:
    """Return the shard of each n-gram of `length` words, by an independent hash of its context."""
    return (_hash_rows(rows, length - 1, 2) >> 31) * shard_count >> 32


@njit(cache=True, nogil=True)
def _hash_rows(rows: np.ndarray, length: int, seed: int) -> np.ndarray:
    hashes = np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        state = mix_bits(seed)
        for column in range(length):
            state = mix_bits(mix_bits(state ^ rows[row, column]))
        hashes[row] = state & 0x7FFFFFFFFFFFFFFF
    return hashes
