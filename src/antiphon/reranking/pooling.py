"""An n-best list from several systems' translations of one sentence, with agreement features."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from antiphon.metrics.tokenizers import MetricTokenizer
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.consensus_search import ORDER_WEIGHTS, Words, iterate_ngrams, search_splices


def pool_outputs(
    outputs: Sequence[str], tokenizer: MetricTokenizer, *, splices: bool = True
) -> list[Candidate]:
    """Return the distinct `outputs`, one from each system, and their splices, best first.

    A candidate's score is its consensus with equally weighted systems. An empty output is a
    missing translation: it is no candidate unless all are empty.
    """
    outputs = [output.strip() for output in outputs]
    originals = [output for output in outputs if output] or [""]
    texts = list(dict.fromkeys([*originals, *(search_splices(originals) if splices else ())]))
    words = [tokenizer.split_words(text) for text in texts]
    counts, ngram_weights = _count_ngrams(words)
    system_counts = np.array(
        [counts[texts.index(output)] if output else counts[0] * 0 for output in outputs]
    )
    # [candidates, systems]: the weighted, clipped n-gram matches with each system's output.
    agreement = np.array([np.minimum(counts, row) @ ngram_weights for row in system_counts]).T
    support = np.count_nonzero(system_counts, axis=0)
    lengths = np.array(list(map(len, words)))
    mean_length = np.mean([lengths[texts.index(output)] for output in originals])
    columns = {
        **{f"agreement.{index}": column for index, column in enumerate(agreement.T)},
        "unsupported": counts @ (ngram_weights * (support == 0)),
        "unique": counts @ (ngram_weights * (support == 1)),
        "majority": np.minimum(counts, 1) @ (ngram_weights * (2 * support > len(originals))),
        "length": lengths,
        "length_deviation": abs(lengths - mean_length),
        "spliced": np.array([text not in originals for text in texts]),
    }
    scores = agreement.sum(axis=1) / len(originals) - np.maximum(lengths, mean_length)
    rows = np.column_stack(list(columns.values())).round(4).tolist()
    candidates = [
        Candidate(text, dict(zip(columns, row, strict=True)), score)
        for text, row, score in zip(texts, rows, scores.round(4).tolist(), strict=True)
    ]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _count_ngrams(texts: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts, [texts, n-grams], and each n-gram's weight, [n-grams]."""
    ids: defaultdict[Words, int] = defaultdict(count().__next__)
    rows = [np.fromiter(map(ids.__getitem__, iterate_ngrams(words)), np.int64) for words in texts]
    counts = np.array([np.bincount(row, minlength=len(ids)) for row in rows], float)
    return counts, np.array([ORDER_WEIGHTS[len(ngram) - 1] for ngram in ids])
