"""RIBES (Isozaki et al., 2010), a word order metric based on rank correlation."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Sequence

from antiphon.metrics.references import References, check_references
from antiphon.metrics.scores import Score
from antiphon.metrics.tokenizers import get_metric_tokenizer

PRECISION_POWER = 0.25
BREVITY_POWER = 0.10


def compute_ribes(
    hypotheses: Sequence[str], references: References, language: str, tokenize: str | None = None
) -> Score:
    """Return the mean of each sentence's best RIBES over its non-empty references, from 0 to 1."""
    check_references(hypotheses, references)
    tokenizer = get_metric_tokenizer(language, tokenize)
    scores = []
    for texts in zip(hypotheses, *references, strict=True):
        words, *reference_words = (
            [word.lower() for word in tokenizer.split_words(text)] for text in texts
        )
        if any(reference_words):
            scores.append(
                max(compute_sentence_ribes(words, reference) for reference in reference_words)
            )
    return Score(
        sum(scores) / max(len(scores), 1),
        f"nrefs:{len(references)}|case:lc|tok:{tokenizer.signature}"
        f"|alpha:{PRECISION_POWER}|beta:{BREVITY_POWER}",
    )


def compute_sentence_ribes(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    """Return the RIBES of a tokenized `hypothesis` against one tokenized `reference`."""
    positions = _align_words(hypothesis, reference)
    aligned_count = len(positions)
    if aligned_count >= 2:
        rank_correlation = _count_increasing_pairs(positions) / math.comb(aligned_count, 2)
    elif aligned_count == len(reference) == 1:
        rank_correlation = 1.0
    else:
        return 0.0
    brevity_penalty = min(1.0, math.exp(1 - len(reference) / len(hypothesis)))
    return (
        rank_correlation
        * (aligned_count / len(hypothesis)) ** PRECISION_POWER
        * brevity_penalty**BREVITY_POWER
    )


def _align_words(hypothesis: Sequence[str], reference: Sequence[str]) -> list[int]:
    """Return the reference position of each alignable hypothesis word, in hypothesis order.

    A word is aligned by the shortest n-gram that ends at it, or else starts at it, and occurs
    exactly once on each side. Each iteration extends the common n-grams by one word.
    """
    sides = (hypothesis, reference)
    alignment: dict[int, int] = {}
    # The start positions of each common n-gram on both sides, initially for the empty n-gram.
    common_ngrams = [(list(range(len(hypothesis))), list(range(len(reference))))]
    prefix_length = 0
    alignable_count = sum(map(set(reference).__contains__, hypothesis))
    while common_ngrams and len(alignment) < alignable_count:
        ngrams: dict[Hashable, tuple[list[int], list[int]]] = {}
        for prefix, starts in enumerate(common_ngrams):
            for side, words in enumerate(sides):
                for start in starts[side]:
                    if start + prefix_length < len(words):
                        ngram = (prefix, words[start + prefix_length])
                        ngrams.setdefault(ngram, ([], []))[side].append(start)
        common_ngrams = [
            (hypothesis_starts, reference_starts)
            for hypothesis_starts, reference_starts in ngrams.values()
            if hypothesis_starts and reference_starts
        ]
        for offset in (prefix_length, 0):
            for hypothesis_starts, reference_starts in common_ngrams:
                if len(hypothesis_starts) == len(reference_starts) == 1:
                    alignment.setdefault(
                        hypothesis_starts[0] + offset, reference_starts[0] + offset
                    )
        prefix_length += 1
    return [alignment[position] for position in sorted(alignment)]


def _count_increasing_pairs(positions: Sequence[int]) -> int:
    sorted_positions: list[int] = []
    pair_count = 0
    for position in positions:
        smaller_count = bisect_left(sorted_positions, position)
        sorted_positions.insert(smaller_count, position)
        pair_count += smaller_count
    return pair_count
