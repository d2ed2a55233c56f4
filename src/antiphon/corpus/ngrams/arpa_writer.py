"""Writer for ARPA language model files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from antiphon.corpus.ngrams.levels import Level, unpack_ngrams
from antiphon.corpus.ngrams.vocabulary import SPECIAL_TOKENS, Vocabulary
from antiphon.files import PathLike, open_text_output
from antiphon.ragged import compute_offsets

# Words that are written with an extra backslash: a special token's text, after any backslashes.
ESCAPED_WORD = re.compile(rb"\\*(?:<unk>|</?s>)")
_BATCH_ROWS = 1 << 14
_MAX_NUMBER_BYTES = 24  # Includes the tab, and padding for the overshoot of a word copy.
_COPY_STRIDE = 8
_DECIMALS = 7
_SCALE = 10**_DECIMALS


class NgramRows(NamedTuple):
    """A batch of n-grams of one order."""

    ngrams: np.ndarray  # int32 [n-grams, order]
    log_probabilities: np.ndarray  # [n-grams]
    backoffs: np.ndarray  # [n-grams]; empty for the highest order


def iterate_rows(levels: Sequence[Level]) -> Iterator[NgramRows]:
    """Yield the n-grams of `levels` in batches, from unigrams up."""
    indexes = [level.index for level in levels]
    for order, level in enumerate(levels, 1):
        for start in range(0, level.index.size, _BATCH_ROWS):
            rows = slice(start, min(start + _BATCH_ROWS, level.index.size))
            ngrams = unpack_ngrams(indexes[:order], np.arange(rows.start, rows.stop))
            yield NgramRows(ngrams, level.log_probabilities[rows], level.backoffs[rows])


def write_arpa(
    path: PathLike, vocabulary: Vocabulary, ngram_counts: Sequence[int], rows: Iterable[NgramRows]
) -> None:
    """Write `rows`, ordered from unigrams up, to `path`. `ngram_counts` has each order's total."""
    with open_text_output(path) as stream:
        stream.flush()
        chunks = _format_chunks(vocabulary, ngram_counts, iter(rows))
        stream.buffer.writelines(chunks)  # type: ignore[attr-defined]


def _format_chunks(
    vocabulary: Vocabulary, ngram_counts: Sequence[int], rows: Iterator[NgramRows]
) -> Iterator[bytes]:
    words = list(SPECIAL_TOKENS)
    for word in vocabulary.words[len(SPECIAL_TOKENS) :]:
        words.append(b"\\" + word if ESCAPED_WORD.fullmatch(word) else word)
    text = np.frombuffer(b"".join([*words, bytes(_COPY_STRIDE)]), np.uint8)
    lengths = np.fromiter(map(len, words), np.int64)
    offsets = compute_offsets(lengths)

    yield b"\\data\\\n"
    for order, ngram_count in enumerate(ngram_counts, 1):
        yield f"ngram {order}={ngram_count}\n".encode()
    for order, remaining in enumerate(ngram_counts, 1):
        yield f"\n\\{order}-grams:\n".encode()
        while remaining:
            batch = next(rows)
            remaining -= len(batch.ngrams)
            for start in range(0, len(batch.ngrams), _BATCH_ROWS):
                ngrams, scores, backoffs = (column[start : start + _BATCH_ROWS] for column in batch)
                overhead = len(ngrams) * (order + 2 * _MAX_NUMBER_BYTES)
                buffer = np.empty(lengths.take(ngrams).sum() + overhead, np.uint8)
                end = _write_rows(ngrams, scores, backoffs, text, offsets, buffer)
                yield buffer[:end].tobytes()
    yield b"\n\\end\\\n"


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def _write_number(value: float, buffer: np.ndarray, cursor: int) -> int:
    """Write `value` in fixed-point notation at `buffer[cursor]`, and return the new cursor."""
    scaled = int(abs(value * float(_SCALE)) + 0.5)
    buffer[cursor] = ord("-")
    cursor += value < 0 and scaled > 0
    integer, fraction, power = scaled // _SCALE, np.uint64(scaled % _SCALE), 1
    while power * 10 <= integer:
        power *= 10
    while power > 1:
        buffer[cursor] = ord("0") + integer // power
        cursor, integer, power = cursor + 1, integer % power, power // 10
    buffer[cursor], buffer[cursor + 1] = ord("0") + integer, ord(".")
    if fraction == 0:
        return cursor + 1
    for digit in range(_DECIMALS):
        buffer[np.uint64(cursor + 1 + _DECIMALS - digit)] = np.uint64(48) + fraction % np.uint64(10)
        fraction //= np.uint64(10)
    return cursor + 2 + _DECIMALS


@njit(cache=True, nogil=True)
def _write_rows(
    ngrams: np.ndarray,
    log_probabilities: np.ndarray,
    backoffs: np.ndarray,
    text: np.ndarray,
    offsets: np.ndarray,
    buffer: np.ndarray,
) -> int:
    """Write one line per n-gram to `buffer`, and return the number of bytes written."""
    cursor = 0
    for row in range(len(ngrams)):
        cursor = _write_number(log_probabilities[row], buffer, cursor)
        for column in range(ngrams.shape[1]):
            buffer[cursor] = ord(" ") if column else ord("\t")
            cursor += 1
            start, end = offsets[ngrams[row, column]], offsets[ngrams[row, column] + 1]
            # Fixed-size copies overshoot the word, but avoid a mispredicted loop exit.
            for step in range(start, end, _COPY_STRIDE):
                for byte in range(_COPY_STRIDE):
                    buffer[np.uint64(cursor + step - start + byte)] = text[np.uint64(step + byte)]
            cursor += end - start
        if len(backoffs):
            buffer[cursor] = ord("\t")
            cursor = _write_number(backoffs[row], buffer, cursor + 1)
        buffer[cursor] = ord("\n")
        cursor += 1
    return cursor
