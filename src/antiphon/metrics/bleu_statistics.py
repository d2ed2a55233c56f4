"""Sufficient statistics for BLEU, which sum over sentences, for tuning and resampling."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from sacrebleu.metrics import BLEU

from antiphon.metrics.references import References, check_references
from antiphon.metrics.tokenizers import MetricTokenizer

MAX_ORDER = 4
# Columns: matched n-grams by order, total n-grams by order, and the reference length.
MATCHES, TOTALS, REFERENCE_LENGTH, COLUMN_COUNT = 0, MAX_ORDER, 2 * MAX_ORDER, 2 * MAX_ORDER + 1
_TEXTS_PER_BATCH = 2000


def compute_bleu_statistics(
    hypothesis_lists: Sequence[Sequence[str]], references: References, tokenizer: MetricTokenizer
) -> np.ndarray:
    """Return statistics [hypothesis, COLUMN_COUNT], in the order of the flattened lists.

    `hypothesis_lists[k]` contains the hypotheses for sentence k.
    """
    check_references(hypothesis_lists, references)
    batch_size = max(_TEXTS_PER_BATCH // (max(map(len, hypothesis_lists)) + len(references)), 1)
    batches = [
        slice(start, start + batch_size) for start in range(0, len(hypothesis_lists), batch_size)
    ]
    return np.concatenate(
        [
            _count_ngrams(
                hypothesis_lists[batch], [lines[batch] for lines in references], tokenizer
            )
            for batch in batches
        ]
    )


def compute_bleu_from_statistics(totals: np.ndarray) -> float:
    """Compute BLEU, from 0 to 100, from summed statistics [COLUMN_COUNT]."""
    counts = totals.tolist()
    matches, ngram_counts = counts[MATCHES:TOTALS], counts[TOTALS:REFERENCE_LENGTH]
    return BLEU.compute_bleu(
        matches, ngram_counts, ngram_counts[0], counts[REFERENCE_LENGTH], "exp"
    ).score


def _count_ngrams(
    hypothesis_lists: Sequence[Sequence[str]], references: References, tokenizer: MetricTokenizer
) -> np.ndarray:
    """Count n-gram matches by sorting all texts together: hypotheses first, then references."""
    texts = [tokenizer.split_words(text) for text in chain(*hypothesis_lists, *references)]
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    words = np.fromiter(map(ids.__getitem__, chain.from_iterable(texts)), np.int64)
    lengths = np.array([len(words) for words in texts])
    sentence_indices = np.repeat(
        np.arange(len(hypothesis_lists)), [len(texts) for texts in hypothesis_lists]
    )
    hypothesis_count = len(sentence_indices)

    rows = np.zeros((hypothesis_count, COLUMN_COUNT), np.int64)
    rows[:, TOTALS:REFERENCE_LENGTH] = np.maximum(
        lengths[:hypothesis_count, None] - np.arange(MAX_ORDER), 0
    )
    reference_lengths = np.sort(lengths[hypothesis_count:].reshape(len(references), -1), axis=0)[
        :, sentence_indices
    ]
    # The shorter reference wins a tie.
    closest = np.abs(reference_lengths - lengths[:hypothesis_count]).argmin(axis=0)
    rows[:, REFERENCE_LENGTH] = reference_lengths[closest, np.arange(hypothesis_count)]

    # An n-gram's id combines its prefix's id and its last word. The id of the empty prefix is the
    # sentence index, so n-grams of different sentences never match.
    text_indices = np.repeat(np.arange(len(texts)), lengths)
    ngram_ids = np.concatenate(
        [sentence_indices, np.tile(np.arange(len(hypothesis_lists)), len(references))]
    )[text_indices]
    last_positions, ends = np.arange(len(words)), lengths.cumsum()
    for order in range(MAX_ORDER):
        unique_ngrams, ngram_ids = np.unique(
            ngram_ids * len(ids) + words[last_positions], return_inverse=True
        )
        pairs, counts = np.unique(ngram_ids * len(texts) + text_indices, return_counts=True)
        pair_ngrams, pair_texts = np.divmod(pairs, len(texts))
        clip_counts = np.zeros(len(unique_ngrams), np.int64)
        np.maximum.at(clip_counts, pair_ngrams, counts * (pair_texts >= hypothesis_count))
        matches = np.bincount(pair_texts, np.minimum(counts, clip_counts[pair_ngrams]), len(texts))
        rows[:, MATCHES + order] = matches[:hypothesis_count]
        is_extendable = (clip_counts[ngram_ids] > 0) & (last_positions + 1 < ends[text_indices])
        ngram_ids, text_indices, last_positions = (
            ngram_ids[is_extendable],
            text_indices[is_extendable],
            last_positions[is_extendable] + 1,
        )
    return rows
