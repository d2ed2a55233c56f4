"""Cross-lingual phrase co-occurrence statistics, for scoring source coverage.

A neural model needs many examples to learn a word or an idiom, whereas counting needs two. Phrases
are stored only as hashes, and a pair only if it occurs in several sentences.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import batched, pairwise
from typing import Self
from zlib import crc32

import numpy as np
from numba import njit

from antiphon.files import PathLike
from antiphon.files.array_store import create_mismatch_error, load_arrays, save_arrays
from antiphon.ragged import Sentences, compute_offsets
from antiphon.text.units import units

SAMPLE_BYTES = 20_000_000  # Corpus sample size, which bounds the time and the table size.
_KIND = "phrases"
_MIN_SENTENCE_COUNT = 2
_MIN_STRENGTH = 0.05
# The strength at which a pair contributes about as little as a missing pair.
_STRENGTH_FLOOR = 0.01
# Counting is quadratic in sentence length, and longer sentences carry little signal.
_MAX_PHRASES_PER_SENTENCE = 500
_BATCH_SIZE = 256
# With zlib's inversions included, `crc32(b, c) == table[(c ^ b) & 255] ^ (c >> 8)` for a byte `b`.
_CRC_TABLE = np.array([crc32(bytes([byte])) for byte in range(256)])


@dataclass(frozen=True)
class PhraseCooccurrence:
    """A pair's strength is the geometric mean of its two conditional probabilities."""

    keys: np.ndarray  # uint64, ascending: the source phrase's hash, then the target phrase's
    strengths: np.ndarray  # float16

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Count unigram and bigram co-occurrences in (source, target) sentence `pairs`."""
        hashed_pairs = [
            (source, target)
            for batch in batched(pairs, _BATCH_SIZE)
            for source, target in zip(
                *map(_list_phrase_hashes, zip(*batch, strict=True)), strict=True
            )
            if max(len(source), len(target)) <= _MAX_PHRASES_PER_SENTENCE
        ]
        source_hashes, sources = _index_hashes([source for source, _ in hashed_pairs])
        target_hashes, targets = _index_hashes([target for _, target in hashed_pairs])
        sentence_indices = np.arange(len(hashed_pairs), dtype=np.int32).repeat(sources.lengths)
        inverted_index = Sentences(
            sentence_indices[sources.tokens.argsort()], compute_offsets(np.bincount(sources.tokens))
        )
        source_ids, target_ids, strengths = _count_cooccurrences(
            inverted_index, targets, np.bincount(targets.tokens)
        )
        keys = source_hashes[source_ids] << 32 | target_hashes[target_ids]
        order = keys.argsort()
        return cls(keys[order], strengths[order].astype(np.float16))

    def score_coverage(self, source: str, texts: Sequence[str]) -> list[float]:
        """Return, per text, the sum over `source` phrases of the best match's log-strength."""
        return self.score_lists([(source, texts)])

    def score_lists(self, nbest_lists: Iterable[tuple[str, Sequence[str]]]) -> list[float]:
        """Return `score_coverage` of each (source, texts) item of `nbest_lists`, concatenated."""
        scores: list[float] = []
        for batch in batched(nbest_lists, _BATCH_SIZE):
            scores += _sum_best_gains(
                self.keys,
                self.strengths.view(np.uint16),
                _tabulate_gains(),
                _hash_phrases([source for source, _ in batch]),
                _hash_phrases([text for _, texts in batch for text in texts]),
                compute_offsets(np.array([len(texts) for _, texts in batch], np.int64)),
            ).tolist()
        return scores

    def save(self, directory: PathLike) -> None:
        save_arrays(directory, _KIND, {}, vars(self))

    @classmethod
    def load(cls, directory: PathLike) -> Self:
        _, arrays = load_arrays(directory, _KIND)
        if arrays.keys() != {"keys", "strengths"} or len(set(map(len, arrays.values()))) > 1:
            raise create_mismatch_error(directory)
        return cls(**arrays)


def _hash_phrases(texts: Sequence[str]) -> Sentences:
    """Return the hashes of each text's unigrams and bigrams. Its boundaries count as units."""
    lines = [" ".join(["", *units(text), " "]).encode() for text in texts]
    offsets = compute_offsets(np.array(list(map(len, lines)), np.int64))
    data = np.frombuffer(b"".join(lines), np.uint8)
    return Sentences(*_compute_checksums(data, offsets, _CRC_TABLE))


def _list_phrase_hashes(texts: Sequence[str]) -> list[np.ndarray]:
    hashes, offsets = _hash_phrases(texts)
    return [np.unique(hashes[start:end]) for start, end in pairwise(offsets)]


@cache
def _tabulate_gains() -> np.ndarray:
    """Return the log-strength of each float16 from 0 to 1, by its bits: Numba has no float16."""
    bits = np.arange(np.float16(1).view(np.uint16) + 1, dtype=np.uint16)
    return np.log1p(bits.view(np.float16).astype(float) / _STRENGTH_FLOOR)


@njit(cache=True, nogil=True)
def _compute_checksums(
    data: np.ndarray, offsets: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the CRC-32 of each word and word pair of each line, and each line's offset in them.

    Line `i` is `data[offsets[i] : offsets[i + 1]]`. A word ends with a space, and includes it.
    """
    hashes, hash_count = np.empty(2 * np.count_nonzero(data == 32), np.uint32), 0
    hash_offsets = np.zeros(len(offsets), np.int64)
    for line in range(len(offsets) - 1):
        unigram = bigram = 0
        for byte in data[offsets[line] : offsets[line + 1]]:
            unigram = table[(unigram ^ byte) & 255] ^ (unigram >> 8)
            bigram = table[(bigram ^ byte) & 255] ^ (bigram >> 8)
            if byte == 32:
                hashes[hash_count], hashes[hash_count + 1] = unigram, bigram
                unigram, bigram, hash_count = 0, unigram, hash_count + 2
        hash_offsets[line + 1] = hash_count
    return hashes, hash_offsets


@njit(cache=True, nogil=True)
def _sum_best_gains(
    keys: np.ndarray,
    strength_bits: np.ndarray,
    gains: np.ndarray,
    sources: Sentences,
    texts: Sentences,
    list_offsets: np.ndarray,
) -> np.ndarray:
    """Score each of `texts`. Those of source `i` are from `list_offsets[i]` to the next offset."""
    totals = np.zeros(len(texts.offsets) - 1)
    for row in range(len(list_offsets) - 1):
        offsets = texts.offsets[list_offsets[row] : list_offsets[row + 1] + 1]
        hashes = texts.tokens[offsets[0] : offsets[-1]]
        distinct = np.unique(hashes)
        columns = np.searchsorted(distinct, hashes)
        bits = np.empty(len(distinct), np.uint16)  # Positive floats are ordered like their bits.
        for phrase in np.unique(sources.tokens[sources.offsets[row] : sources.offsets[row + 1]]):
            prefix, key_index = np.uint64(phrase) << np.uint64(32), 0
            for column, target in enumerate(distinct):
                key = prefix | np.uint64(target)
                key_index = _find_lower_bound(keys, key, key_index)
                is_found = key_index < len(keys) and keys[key_index] == key
                bits[column] = strength_bits[key_index] if is_found else 0
            for text in range(len(offsets) - 1):
                best = 0
                for index in range(offsets[text] - offsets[0], offsets[text + 1] - offsets[0]):
                    best = max(best, bits[columns[index]])
                totals[list_offsets[row] + text] += gains[min(best, len(gains) - 1)]
    return totals


@njit(cache=True, nogil=True, inline="always")
def _find_lower_bound(keys: np.ndarray, key: np.uint64, start: int) -> int:
    """Return the index of the first of `keys[start:]` that is not below `key`, by galloping."""
    step = 1
    while start + step <= len(keys) and keys[start + step - 1] < key:
        start, step = start + step, 2 * step
    while step := step // 2:
        if start + step <= len(keys) and keys[start + step - 1] < key:
            start += step
    return start


def _index_hashes(texts: Sequence[np.ndarray]) -> tuple[np.ndarray, Sentences]:
    """Return the distinct hashes, and each text as indices into them."""
    hashes, ids = np.unique(np.concatenate([np.empty(0, np.uint32), *texts]), return_inverse=True)
    starts = compute_offsets(np.array([len(text) for text in texts], np.int64))
    return hashes.astype(np.uint64), Sentences(ids.astype(np.int32), starts)


@njit(cache=True, nogil=True)
def _count_cooccurrences(
    inverted_index: Sentences, targets: Sentences, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the source ids, target ids and strengths of the pairs that pass the thresholds.

    `inverted_index` lists each source phrase's sentences, and `frequencies` is each target phrase's
    sentence count.
    """
    joint_counts, partners = (
        np.zeros(len(frequencies), np.int32),
        np.empty(len(frequencies), np.int32),
    )
    source_ids, target_ids, strengths = [], [], []
    for phrase in range(len(inverted_index.offsets) - 1):
        sentences, partner_count = (
            inverted_index.tokens[
                inverted_index.offsets[phrase] : inverted_index.offsets[phrase + 1]
            ],
            0,
        )
        for sentence in sentences:
            for partner in targets.tokens[
                targets.offsets[sentence] : targets.offsets[sentence + 1]
            ]:
                if joint_counts[partner] == 0:
                    partners[partner_count], partner_count = partner, partner_count + 1
                joint_counts[partner] += 1
        for partner in partners[:partner_count]:
            joint_count, joint_counts[partner] = joint_counts[partner], 0
            if joint_count >= _MIN_SENTENCE_COUNT:
                # Add-one smoothing of the marginals lowers the strength of rare pairs.
                strength = joint_count / np.sqrt((len(sentences) + 1) * (frequencies[partner] + 1))
                if strength >= _MIN_STRENGTH:
                    source_ids.append(phrase)
                    target_ids.append(partner)
                    strengths.append(strength)
    return np.array(source_ids), np.array(target_ids), np.array(strengths)
