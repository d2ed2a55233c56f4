"""Cross-validated alignment scores, and a threshold estimated from shuffled pairs.

An aligner memorizes the rare words of its training pairs, including misaligned pairs. The corpus
is therefore split into two folds, and each is scored by an aligner trained on the other. Real and
shuffled pairs are then equally unseen, so their scores are comparable.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from antiphon.corpus.alignment.directional_model import DirectionalModel, EmSchedule
from antiphon.corpus.alignment.encoding import (
    AlignerVocabulary,
    Bitext,
    TokenPair,
    encode_batches,
    encode_pairs,
)
from antiphon.ragged import Sentences, compute_offsets, expand_ranges
from antiphon.text.languages import Pair
from antiphon.text.units import units

MAX_TRAINING_WORDS = 12_000_000  # Sum of both sides. This bounds memory use.
_BATCH_TOKENS = 2_000_000
_SCHEDULE = EmSchedule(iterations=4)
_SHUFFLED_PAIRS_PER_FOLD = 10_000
_STEM_LENGTH = 5  # Truncation is a crude but language-independent way to merge inflected forms.
# The fraction of a good translation's words that the other side does not predict.
_MIN_UNIGRAM_WEIGHT = 0.3

_MIN_PAIRS = 100  # Needed to estimate a threshold.
# The scores are informative if this fraction of the corpus exceeds 99% of the shuffled pairs.
_MIN_SEPARATED_FRACTION = 0.25
_MISALIGNED_PAIR_COST = 2.0  # Of keeping a misaligned pair, relative to dropping a good pair.


class CorpusScores(NamedTuple):
    scores: np.ndarray  # [pairs]; NaN for pairs outside the mask.
    shuffled_scores: np.ndarray  # Of sources paired with another pair's target.


def compute_alignment_scores(
    read_corpus: Callable[[], Iterable[Pair]], mask: np.ndarray, word_count: int, threads: int
) -> CorpusScores:
    """Score the pairs selected by the boolean `mask`, which have about `word_count` words.

    `read_corpus` is called a second time if `word_count` exceeds `MAX_TRAINING_WORDS`.
    """
    rng = np.random.default_rng(0)
    training_mask = mask & (rng.random(len(mask)) * word_count < MAX_TRAINING_WORDS)
    vocabularies = AlignerVocabulary(), AlignerVocabulary()
    stems = _stem_pairs(read_corpus(), training_mask)
    bitext = encode_pairs(stems, vocabularies, np.iinfo(np.int64).max)
    vocabularies[0].is_frozen = vocabularies[1].is_frozen = True
    vocab_sizes = vocabularies[0].vocab_size, vocabularies[1].vocab_size

    scores = np.full(len(mask), np.nan, np.float32)
    indices = np.flatnonzero(training_mask)
    shuffled_scores = [np.empty(0)]
    for fold in (0, 1):
        test, train = np.arange(fold, len(indices), 2), np.arange(1 - fold, len(indices), 2)
        scorer = _PairScorer.train(_gather_pairs(bitext, train, train), vocab_sizes, threads)
        scores[indices[test]] = scorer.score(_gather_pairs(bitext, test, test))
        shuffled = rng.permutation(test)[:_SHUFFLED_PAIRS_PER_FOLD]
        shuffled_scores.append(scorer.score(_gather_pairs(bitext, shuffled, np.roll(shuffled, 1))))
    del bitext

    if (remaining_mask := mask & ~training_mask).any():
        stems = _stem_pairs(read_corpus(), remaining_mask)
        batches = encode_batches(stems, vocabularies, _BATCH_TOKENS)
        scores[remaining_mask] = np.concatenate([scorer.score(batch) for batch in batches])
    return CorpusScores(scores, np.concatenate(shuffled_scores))


def estimate_threshold(scores: np.ndarray, shuffled_scores: np.ndarray) -> float | None:
    """Return the score below which to drop pairs, or None if `scores` are uninformative.

    `scores` are modeled as a mixture of good pairs and pairs distributed like `shuffled_scores`.
    Almost no good pair falls in the lowest quartile of `shuffled_scores`, so the number of pairs
    there estimates the mixture weight. The threshold minimizes the expected cost of both kinds of
    error, so it drops almost nothing from a clean corpus.
    """
    scores, shuffled_scores = (
        np.sort(values[np.isfinite(values)]) for values in (scores, shuffled_scores)
    )
    if min(len(scores), len(shuffled_scores)) < _MIN_PAIRS:
        return None
    thresholds = np.quantile(shuffled_scores, np.linspace(0, 0.99, 100))
    dropped = np.searchsorted(scores, thresholds) / len(scores)
    if 1 - dropped[-1] < _MIN_SEPARATED_FRACTION:
        return None
    recall = np.searchsorted(shuffled_scores, thresholds) / len(shuffled_scores)
    noise_fraction = dropped[25] / max(recall[25], 0.01)
    dropped_noise = np.minimum(noise_fraction * recall, dropped)
    utility = _MISALIGNED_PAIR_COST * dropped_noise - (dropped - dropped_noise)
    return float(thresholds[np.argmax(utility)])


def _stem_pairs(pairs: Iterable[Pair], mask: np.ndarray) -> Iterator[TokenPair]:
    selected = compress(pairs, mask.tobytes())
    return ((_stem_units(source), _stem_units(target)) for source, target in selected)


def _stem_units(text: str) -> list[str]:
    return [
        unit if len(unit) <= _STEM_LENGTH or unit[-1].isdigit() else unit[:_STEM_LENGTH]
        for unit in units(text)
    ]


def _gather_pairs(bitext: Bitext, source_rows: np.ndarray, target_rows: np.ndarray) -> Bitext:
    return _gather_sentences(bitext[0], source_rows), _gather_sentences(bitext[1], target_rows)


def _gather_sentences(sentences: Sentences, rows: np.ndarray) -> Sentences:
    lengths = sentences.lengths[rows]
    token_indices = expand_ranges(sentences.offsets[rows], lengths)
    return Sentences(sentences.tokens[token_indices], compute_offsets(lengths))


@dataclass(frozen=True)
class _PairScorer:
    models: list[DirectionalModel]  # p(source | target), then p(target | source)
    word_counts: list[np.ndarray]  # Training frequencies of source words, then target words.

    @classmethod
    def train(cls, bitext: Bitext, vocab_sizes: tuple[int, int], threads: int) -> Self:
        return cls(
            [
                DirectionalModel.train(bitext[1], bitext[0], vocab_sizes[::-1], threads, _SCHEDULE),
                DirectionalModel.train(bitext[0], bitext[1], vocab_sizes, threads, _SCHEDULE),
            ],
            [np.bincount(bitext[side].tokens, minlength=vocab_sizes[side]) for side in (0, 1)],
        )

    def score(self, bitext: Bitext) -> np.ndarray:
        source, target = bitext
        scores = self._score_side(0, target, source) + self._score_side(1, source, target)
        is_alignable = (source.lengths > 0) & (target.lengths > 0)
        return np.where(is_alignable, scores / 2, -np.inf)

    def _score_side(self, side: int, context: Sentences, predicted: Sentences) -> np.ndarray:
        """Return log(p(predicted | context) / p(predicted)) / √length for each pair.

        The alignment model is interpolated with the unigram model, whose weight grows for rare
        words, so that an unseen word contributes 0. Dividing by √length equalizes the variance.
        """
        counts = self.word_counts[side]
        model_weights = 1 - np.maximum(_MIN_UNIGRAM_WEIGHT, 2 / (counts + 2))
        unigram_probabilities = (counts + 0.5) / max(counts.sum(), 1)
        _, ratios = self.models[side].align_tokens(context, predicted, unseen_probability=0)
        ratios *= (model_weights / unigram_probabilities)[predicted.tokens]
        ratios += (1 - model_weights)[predicted.tokens]
        totals = np.concatenate([[0], np.cumsum(np.log(ratios, out=ratios), out=ratios)])
        return np.diff(totals[predicted.offsets]) / np.sqrt(predicted.lengths.clip(1))
