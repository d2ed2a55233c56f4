"""The n-gram language model: estimation, scoring and serialization."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from antiphon.corpus.ngrams.arpa_reader import read_arpa
from antiphon.corpus.ngrams.arpa_writer import iterate_rows, write_arpa
from antiphon.corpus.ngrams.estimation import estimate_levels
from antiphon.corpus.ngrams.hash_table import HashTable
from antiphon.corpus.ngrams.levels import MAX_NGRAMS, Level, score_tokens
from antiphon.corpus.ngrams.vocabulary import BOS_ID, Sentence, Vocabulary, tokenize_batches
from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.files.array_store import create_mismatch_error, load_arrays, save_arrays

MAX_ORDER = 10
_FILE_STEM = "ngrams"


def check_order(order: int) -> None:
    """Raise `AntiphonError` unless `order` is between 1 and `MAX_ORDER`."""
    if not 1 <= order <= MAX_ORDER:
        raise AntiphonError(f"The n-gram order is {order}; it must be from 1 to {MAX_ORDER}.")


@dataclass(frozen=True)
class NgramModel:
    """A backoff model. A sentence is a list of words, or a line to split at spaces and tabs."""

    vocabulary: Vocabulary
    levels: Sequence[Level]  # One per order, from unigrams up.
    fallback_orders: Sequence[int] = ()  # Orders with too little data to estimate discounts.

    @property
    def order(self) -> int:
        return len(self.levels)

    @classmethod
    def estimate(
        cls, sentences: Iterable[Sentence], order: int = 5, words: Iterable[str] | None = None
    ) -> Self:
        """Estimate an unpruned modified Kneser-Ney model from `sentences`.

        If `words` is provided, it fixes the vocabulary, and other words map to `<unk>`.
        """
        check_order(order)
        vocabulary = Vocabulary.from_words(words or ())
        encode = vocabulary.add_tokens if words is None else vocabulary.find_ids
        return cls.from_ids(vocabulary, map(encode, tokenize_batches(sentences)), order)

    @classmethod
    def from_ids(cls, vocabulary: Vocabulary, batches: Iterable[np.ndarray], order: int) -> Self:
        """Estimate a model from `batches` of word IDs that include `<s>` and `</s>`."""
        corpus, token_count = [], 0
        for word_ids in batches:
            corpus.append(word_ids)
            if (token_count := token_count + len(word_ids)) > MAX_NGRAMS:
                raise AntiphonError(f"The text has over {MAX_NGRAMS:,} tokens; use a subset.")
        if not corpus:
            raise AntiphonError("There is no text to estimate an n-gram model from.")
        return cls(vocabulary, *estimate_levels(vocabulary, corpus, order))

    def scores(self, sentences: Iterable[Sentence]) -> np.ndarray:
        """Return each sentence's natural log-probability, including `</s>`. Thread-safe."""
        totals = [np.empty(0)]
        for tokens in tokenize_batches(sentences):
            word_ids = self.vocabulary.find_ids(tokens)
            starts = np.flatnonzero(word_ids == BOS_ID)
            totals.append(np.add.reduceat(score_tokens(self.levels, word_ids), starts, dtype=float))
        return np.concatenate(totals) * math.log(10)

    @classmethod
    def read_arpa(cls, path: PathLike, encoding: str = "utf-8") -> Self:
        """Read a model from the ARPA file `path`, which may be compressed."""
        return cls(*read_arpa(path, encoding))

    def write_arpa(self, path: PathLike) -> None:
        """Write the model to the ARPA file `path`, compressed according to its suffix."""
        ngram_counts = [level.index.size for level in self.levels]
        write_arpa(path, self.vocabulary, ngram_counts, iterate_rows(self.levels))

    def save(self, directory: PathLike) -> None:
        """Write ngrams.json and ngrams.safetensors to `directory`."""
        words = np.frombuffer(b"\n".join(self.vocabulary.words), np.uint8)
        arrays: dict[str, np.ndarray] = {"words": words}
        for order, level in enumerate(self.levels, 1):
            arrays |= {
                f"{order}.keys": level.index.keys,
                f"{order}.slots": level.index.slots,
                f"{order}.log_probabilities": level.log_probabilities,
                f"{order}.backoffs": level.backoffs,
            }
        save_arrays(directory, _FILE_STEM, {"order": self.order}, arrays)

    @classmethod
    def load(cls, directory: PathLike) -> Self:
        """Load the model that `save` wrote to `directory`."""
        metadata, arrays = load_arrays(directory, _FILE_STEM)
        if len(arrays) != 1 + 4 * metadata["order"]:
            raise create_mismatch_error(directory)
        levels = [
            Level(
                HashTable(arrays[f"{order}.keys"], arrays[f"{order}.slots"]),
                arrays[f"{order}.log_probabilities"],
                arrays[f"{order}.backoffs"],
            )
            for order in range(1, metadata["order"] + 1)
        ]
        return cls(Vocabulary(levels[0].index, arrays["words"].tobytes().split(b"\n")), levels)
