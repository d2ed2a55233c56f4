"""Conversion of text to word IDs, on UTF-8 bytes and without a Python object per token."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from antiphon.corpus.ngrams.hash_table import ABSENT, HashTable, mix_bits
from antiphon.files import batch_by_size

UNKNOWN_ID, BOS_ID, EOS_ID = 0, 1, 2
SPECIAL_TOKENS = (b"<unk>", b"<s>", b"</s>")
_BATCH_CHARACTERS = 1 << 18

Sentence = str | Sequence[str]  # Space-separated words, or a list of words.


class Tokens(NamedTuple):
    """The tokens of a batch of lines, with `<s>` before each line and `</s>` after it."""

    text: np.ndarray  # uint8 [bytes]
    keys: np.ndarray  # int64 [tokens]: a special token's ID, or a word's hash (never such an ID)
    offsets: np.ndarray  # int64 [tokens]: the start of each word in `text`

    def get_bytes(self, token_index: int) -> bytes:
        start = self.offsets[token_index]
        return self.text[start : _find_word_end(self.text, start)].tobytes()


def tokenize_batches(sentences: Iterable[Sentence]) -> Iterator[Tokens]:
    """Tokenize `sentences` in batches that fit in the CPU cache."""
    lines = (line if isinstance(line, str) else " ".join(line) for line in sentences)
    return map(tokenize_lines, batch_by_size(lines, lambda line: len(line) + 1, _BATCH_CHARACTERS))


def tokenize_lines(lines: Sequence[str]) -> Tokens:
    """Split `lines` as lmplz does, at spaces, tabs, CR and NUL, and at any LF inside a line."""
    text = np.frombuffer("\n".join([*lines, ""]).encode(errors="replace"), np.uint8)
    if np.count_nonzero(text == ord("\n")) > len(lines):
        return tokenize_lines([line.replace("\n", " ") for line in lines])
    capacity = len(text) // 2 + 2 * len(lines) + 2
    keys, offsets = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    token_count = _hash_words(text, keys, offsets)
    return Tokens(text, keys[:token_count], offsets[:token_count])


class Vocabulary:
    """Words are identified by a 64-bit hash, so a literal `<s>` is not the special token."""

    def __init__(self, index: HashTable, words: list[bytes]) -> None:
        self.index, self.words = index, words

    @classmethod
    def from_words(cls, words: Iterable[str] = ()) -> Self:
        """Create a vocabulary of the special tokens, followed by `words`."""
        vocabulary = cls(HashTable(), list(SPECIAL_TOKENS))
        vocabulary.index.add(np.arange(len(SPECIAL_TOKENS)))
        for tokens in tokenize_batches(words):
            vocabulary.add_tokens(tokens)
        return vocabulary

    def find_ids(self, tokens: Tokens) -> np.ndarray:
        """Return the ID of each token, or `UNKNOWN_ID`."""
        ids = self.index.find_ids(tokens.keys)
        ids[ids == ABSENT] = UNKNOWN_ID
        return ids

    def add_tokens(self, tokens: Tokens) -> np.ndarray:
        """Add the new words in `tokens`, and return the ID of each token."""
        ids = self.index.add(tokens.keys)
        new_indices = np.flatnonzero(ids >= len(self.words))
        first_indices = new_indices[np.unique(ids[new_indices], return_index=True)[1]]
        self.words += map(tokens.get_bytes, first_indices.tolist())
        return ids


@njit(cache=True, nogil=True, forceinline=True)
def is_space(byte: int) -> bool:
    return (byte == 32) | (byte == 10) | (byte == 9) | (byte == 13) | (byte == 0)


@njit(cache=True, nogil=True)
def _find_word_end(text: np.ndarray, position: int) -> int:
    while not is_space(text[position]):
        position += 1
    return position


@njit(cache=True, nogil=True)
def _hash_words(text: np.ndarray, keys: np.ndarray, offsets: np.ndarray) -> int:
    """Fill `keys` and `offsets` as in `Tokens`, and return the number of tokens."""
    keys[0], token_count, position = BOS_ID, 1, 0
    while position < len(text):
        if not is_space(text[position]):
            offsets[token_count], key = position, 0x4BF29CE484222325
            while not is_space(text[position]):
                key = mix_bits(key ^ text[position])
                position += 1
            keys[token_count] = key if key < ABSENT or key > EOS_ID else key + 4
            token_count += 1
        if text[position] == 10:
            keys[token_count], keys[token_count + 1] = EOS_ID, BOS_ID
            token_count += 2
        position += 1
    return token_count - 1
