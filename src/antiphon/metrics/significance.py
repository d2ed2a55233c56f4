"""Paired bootstrap resampling for BLEU differences (Koehn, 2004)."""

from collections.abc import Sequence

import numpy as np

from antiphon.metrics.bleu_statistics import (
    COLUMN_COUNT,
    compute_bleu_from_statistics,
    compute_bleu_statistics,
)
from antiphon.metrics.references import References, check_references
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.type_checks import check_argument_types

RESAMPLE_COUNT = 1000
SEED = 12345


@check_argument_types
def paired_bootstrap(
    baseline: Sequence[str],
    hypotheses: Sequence[str],
    references: References,
    language: str,
    tokenize: str | None = None,
) -> float:
    """Return the two-sided p-value of the BLEU difference between `hypotheses` and `baseline`.

    The value is 1 for identical outputs and at least 0.001. It differs from sacreBLEU's
    `--paired-bs`, which centers absolute rather than signed differences.
    """
    check_references(baseline, references)
    check_references(hypotheses, references)
    pairs = list(zip(baseline, hypotheses, strict=True))
    rows = compute_bleu_statistics(pairs, references, get_metric_tokenizer(language, tokenize))
    rows = rows.reshape(len(pairs), 2 * COLUMN_COUNT)

    def compute_difference(totals: np.ndarray) -> float:
        return compute_bleu_from_statistics(totals[COLUMN_COUNT:]) - compute_bleu_from_statistics(
            totals[:COLUMN_COUNT]
        )

    rng = np.random.default_rng(SEED)
    samples = (rng.integers(len(rows), size=len(rows)) for _ in range(RESAMPLE_COUNT))
    resampled = np.array(
        [compute_difference(np.bincount(sample, minlength=len(rows)) @ rows) for sample in samples]
    )
    # Centering the resampled differences gives their distribution under the null hypothesis.
    is_as_extreme = np.abs(resampled - resampled.mean()) >= abs(
        compute_difference(rows.sum(axis=0))
    )
    return (int(is_as_extreme.sum()) + 1) / (RESAMPLE_COUNT + 1)
