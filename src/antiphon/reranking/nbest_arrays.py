"""N-best lists as arrays, for fast corpus BLEU of any selection of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from antiphon.metrics.bleu_statistics import compute_bleu_from_statistics, compute_bleu_statistics
from antiphon.metrics.references import References
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.reranking.candidates import Candidate


@dataclass(frozen=True)
class NbestArrays:
    """One row per candidate. Sentence k has rows `offsets[k]` to `offsets[k + 1]`, exclusive."""

    candidates: list[Candidate]
    statistics: np.ndarray  # [rows, COLUMN_COUNT]
    offsets: np.ndarray  # [sentences + 1]

    @classmethod
    def from_lists(
        cls,
        nbest_lists: Sequence[Sequence[Candidate]],
        references: References,
        language: str,
        tokenize: str | None,
    ) -> Self:
        """Flatten `nbest_lists`. An empty list gets one empty candidate."""
        nbest_lists = [candidates or [Candidate("")] for candidates in nbest_lists]
        texts = [[candidate.text for candidate in candidates] for candidates in nbest_lists]
        return cls(
            [candidate for candidates in nbest_lists for candidate in candidates],
            compute_bleu_statistics(texts, references, get_metric_tokenizer(language, tokenize)),
            np.cumsum([0, *map(len, nbest_lists)]),
        )

    @property
    def list_sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def select_best_rows(self, scores: np.ndarray) -> np.ndarray:
        """Return each sentence's row with the highest of `scores` [rows]; the first wins a tie."""
        max_scores = np.maximum.reduceat(scores, self.offsets[:-1])
        best_rows = np.flatnonzero(scores == max_scores.repeat(self.list_sizes))
        return best_rows[best_rows.searchsorted(self.offsets[:-1])]

    def compute_bleu(self, rows: np.ndarray) -> float:
        """Return the corpus BLEU of the candidates at `rows`."""
        return compute_bleu_from_statistics(self.statistics[rows].sum(axis=0))
