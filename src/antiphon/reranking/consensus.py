"""Minimum Bayes risk (MBR) utilities under chrF."""

import os
from collections.abc import Sequence

import fastchrf
import numpy as np

from antiphon.errors import AntiphonError


def consensus(texts: Sequence[str], weights: Sequence[float] | None = None) -> list[float]:
    """Return each text's expected chrF, from 0 to 1, with `texts` as the pseudo-references.

    `weights` are the unnormalized probabilities of the pseudo-references; the default is uniform.
    """
    if len(texts) == 0:
        return []
    probabilities = np.ones(len(texts)) if weights is None else np.asarray(weights, float)
    if (
        probabilities.shape != (len(texts),)
        or probabilities.min() < 0
        or not 0 < probabilities.sum() < np.inf
    ):
        raise AntiphonError(
            f"`weights` needs one value for each of the {len(texts)} texts, none negative and "
            "not all zero. Pass probabilities, not log-probabilities."
        )
    # fastchrf reads this at its first call. By default it uses every core, ignoring --threads.
    os.environ.setdefault("RAYON_NUM_THREADS", "1")
    scores = np.array(fastchrf.pairwise_chrf([list(texts)], [list(texts)])[0])
    return (scores @ probabilities / (100 * probabilities.sum())).tolist()
