"""Metrics other than BLEU that tuning can maximize."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import CHRF

from antiphon.metrics.references import References
from antiphon.metrics.tokenizers import normalize_nfc


class Objective(NamedTuple):
    """A metric of the rows of `NbestArrays`. Higher values are better."""

    gains: np.ndarray
    """[rows]: each candidate's approximate contribution to the corpus score, at any scale."""
    compute_score: Callable[[np.ndarray], float]
    """Returns the corpus score of the given rows."""


# Takes each sentence's hypotheses, and the references.
ObjectiveFactory = Callable[[Sequence[Sequence[str]], References], Objective]


def create_mean_objective(scores: np.ndarray) -> Objective:
    """Return the objective whose corpus score is the mean of the sentence `scores` [rows]."""
    return Objective(scores, lambda rows: float(scores[rows].mean()))


def create_chrf_objective(
    hypothesis_lists: Sequence[Sequence[str]], references: References
) -> Objective:
    """Return corpus chrF. sacreBLEU has no public access to the statistics that it sums."""
    metric, rows = CHRF(), []
    for hypotheses, *texts in zip(hypothesis_lists, *references, strict=True):
        ngrams = metric._extract_reference_info(list(map(normalize_nfc, texts)))
        rows += [
            metric._compute_segment_statistics(normalize_nfc(text), ngrams) for text in hypotheses
        ]
    statistics = np.array(rows)
    sizes = np.array(list(map(len, hypothesis_lists)))
    # A sentence counts in proportion to its reference's characters, which are in column 1.
    lengths = statistics[sizes.cumsum() - sizes, 1].repeat(sizes)
    return Objective(
        lengths * np.array(list(map(metric._compute_f_score, rows))),
        lambda selected: metric._compute_f_score(statistics[selected].sum(axis=0).tolist()),
    )
