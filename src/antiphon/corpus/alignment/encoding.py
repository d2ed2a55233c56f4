"""Conversion of tokenized sentence pairs to arrays of word IDs."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from antiphon.ragged import Sentences, compute_offsets

MAX_TOKENS = 5000  # Per side. Alignment time is proportional to the product of the two lengths.
_UNKNOWN_ID, _FIRST_WORD_ID = 1, 2  # 0 is NULL.
_SUBSAMPLING_RATE = 0.75

TokenPair = tuple[Sequence[str], Sequence[str]]
Bitext = tuple[Sentences, Sentences]


class AlignerVocabulary(dict[str, int]):
    """Word IDs. Looking up a new word adds it, or returns the unknown ID once `is_frozen`."""

    is_frozen = False

    def __missing__(self, word: str) -> int:
        if self.is_frozen:
            return _UNKNOWN_ID
        self[word] = word_id = self.vocab_size
        return word_id

    @property
    def vocab_size(self) -> int:
        return len(self) + _FIRST_WORD_ID

    @classmethod
    def from_words(cls, words: Iterable[str]) -> Self:
        """Create a frozen vocabulary from `words` in ID order."""
        vocabulary = cls((word, word_id) for word_id, word in enumerate(words, _FIRST_WORD_ID))
        vocabulary.is_frozen = True
        return vocabulary


Vocabularies = tuple[AlignerVocabulary, AlignerVocabulary]  # Source and target.


def encode_pairs(pairs: Iterator[TokenPair], vocabularies: Vocabularies, max_tokens: int) -> Bitext:
    """Consume and encode `pairs` until both sides together reach `max_tokens`.

    A pair with an empty side, or a side over `MAX_TOKENS`, is encoded as two empty sentences.
    """
    source_ids, target_ids, lengths = array("i"), array("i"), array("i")
    get_source_id, get_target_id = vocabularies[0].__getitem__, vocabularies[1].__getitem__
    for source, target in pairs:
        if 0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS:
            source_ids.fromlist(list(map(get_source_id, source)))
            target_ids.fromlist(list(map(get_target_id, target)))
            lengths.extend((len(source), len(target)))
        else:
            lengths.extend((0, 0))
        if len(source_ids) + len(target_ids) >= max_tokens:
            break
    interleaved_lengths = np.asarray(lengths)
    return (
        Sentences(np.asarray(source_ids), compute_offsets(interleaved_lengths[0::2])),
        Sentences(np.asarray(target_ids), compute_offsets(interleaved_lengths[1::2])),
    )


def encode_batches(
    pairs: Iterable[TokenPair], vocabularies: Vocabularies, batch_tokens: int
) -> Iterator[Bitext]:
    """Encode all `pairs`, in batches of about `batch_tokens` tokens."""
    remaining = iter(pairs)
    while len((batch := encode_pairs(remaining, vocabularies, batch_tokens))[0].lengths):
        yield batch


def sample_pairs(
    pairs: Iterator[TokenPair], vocabularies: Vocabularies, max_tokens: int
) -> tuple[Bitext, bool]:
    """Encode a uniform sample of under `max_tokens` tokens. Return it, and whether it is whole."""
    rng = np.random.default_rng(0)
    bitext, probability = encode_pairs(pairs, vocabularies, max_tokens), 1.0
    while _count_tokens(bitext) >= max_tokens:
        # Subsample the buffered pairs, and sample later pairs with the same overall probability.
        mask = rng.random(len(bitext[0].lengths)) < _SUBSAMPLING_RATE
        bitext = _filter_sentences(bitext[0], mask), _filter_sentences(bitext[1], mask)
        probability *= _SUBSAMPLING_RATE
        remaining = _subsample_pairs(pairs, probability, rng)
        added = encode_pairs(remaining, vocabularies, max_tokens - _count_tokens(bitext))
        bitext = _append_sentences(bitext[0], added[0]), _append_sentences(bitext[1], added[1])
    return bitext, probability == 1.0


def split_bitext(bitext: Bitext, batch_tokens: int) -> Iterator[Bitext]:
    """Split `bitext` into consecutive batches of about `batch_tokens` tokens."""
    source, target = bitext
    token_offsets = np.arange(batch_tokens, _count_tokens(bitext), batch_tokens)
    cuts = np.searchsorted(source.offsets + target.offsets, token_offsets)
    for start, end in pairwise(sorted({0, *cuts.tolist(), len(source.lengths)})):
        yield source.get_range(start, end), target.get_range(start, end)


def _count_tokens(bitext: Bitext) -> int:
    return len(bitext[0].tokens) + len(bitext[1].tokens)


def _subsample_pairs(
    pairs: Iterator[TokenPair], probability: float, rng: np.random.Generator
) -> Iterator[TokenPair]:
    return (pair for pair in pairs if rng.random() < probability)


def _filter_sentences(sentences: Sentences, mask: np.ndarray) -> Sentences:
    tokens = sentences.tokens[np.repeat(mask, sentences.lengths)]
    return Sentences(tokens, compute_offsets(sentences.lengths[mask]))


def _append_sentences(first: Sentences, second: Sentences) -> Sentences:
    offsets = np.concatenate([first.offsets[:-1], second.offsets + first.offsets[-1]])
    return Sentences(np.concatenate([first.tokens, second.tokens]), offsets)
