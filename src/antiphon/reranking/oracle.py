"""Oracle reranking: selecting the candidates that maximize BLEU against the references."""

from collections.abc import Sequence

import numpy as np

from antiphon.metrics.bleu_statistics import MATCHES, REFERENCE_LENGTH, TOTALS
from antiphon.metrics.references import References
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.nbest_arrays import NbestArrays


def select_oracle_candidates(
    nbest_lists: Sequence[Sequence[Candidate]],
    references: References,
    language: str,
    tokenize: str | None = None,
) -> list[Candidate]:
    """Select one candidate per sentence, such that no single change raises corpus BLEU."""
    arrays = NbestArrays.from_lists(nbest_lists, references, language, tokenize)
    statistics = arrays.statistics
    selected_rows = arrays.offsets[:-1].copy()
    totals = statistics[selected_rows].sum(axis=0)
    improved = True
    while improved:
        improved = False
        for sentence, first_row in enumerate(arrays.offsets[:-1]):
            trial_totals = (
                totals
                - statistics[selected_rows[sentence]]
                + statistics[first_row : arrays.offsets[sentence + 1]]
            )
            scores = _compute_log_bleu(trial_totals)
            best_index = scores.argmax()
            if scores[best_index] > scores[selected_rows[sentence] - first_row] + 1e-12:
                selected_rows[sentence], totals, improved = (
                    first_row + best_index,
                    trial_totals[best_index],
                    True,
                )
    return [arrays.candidates[row] for row in selected_rows]


def _compute_log_bleu(totals: np.ndarray) -> np.ndarray:
    """Return log BLEU per row. Zero matches count as 0.5, so the search can leave BLEU 0."""
    matches, ngram_counts = totals[:, MATCHES:TOTALS], totals[:, TOTALS:REFERENCE_LENGTH]
    precisions = np.where(
        ngram_counts > 0, np.maximum(matches, 0.5) / np.maximum(ngram_counts, 1), 1e-9
    )
    log_brevity_penalty = np.minimum(
        1 - totals[:, REFERENCE_LENGTH] / np.maximum(ngram_counts[:, 0], 1), 0
    )
    return np.log(precisions).mean(axis=1) + log_brevity_penalty
