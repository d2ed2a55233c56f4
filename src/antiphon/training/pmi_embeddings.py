"""Embedding initialization from the pointwise mutual information of source and target tokens.

It factorizes the PMI over sentence pairs, as Levy and Goldberg (2014) do over context windows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from antiphon.ragged import Indices, Ragged

# The co-occurrence matrix is dense, so it covers only each side's most frequent tokens.
_MAX_TOKEN_TYPES = 4096
# The remainder of the random initialization separates tokens with equal co-occurrences.
_RANDOM_WEIGHT = 0.3


@torch.no_grad()
def initialize_pmi_embeddings(embeddings: Sequence[Tensor], sides: Sequence[Ragged]) -> None:
    """Update random `embeddings` in place, so that translations have a high cosine similarity.

    Both arguments are (source, target). Each embedding is [vocab_size, hidden_size].
    """
    (source_ids, source_ranks), (target_ids, target_ranks) = map(_rank_by_frequency, sides)
    counts = torch.zeros(len(source_ids), len(target_ids))
    _count_cooccurrences(
        source_ranks, sides[0].offsets, target_ranks, sides[1].offsets, counts.numpy()
    )
    expected = counts.sum(1, keepdim=True) / counts.sum() * counts.sum(0)
    pmi = counts.add_(1).div_(expected.add_(1)).log_()

    hidden_size = embeddings[0].shape[1]
    left, singular_values, right = torch.svd_lowrank(pmi, min(hidden_size, *counts.shape))
    # A random rotation spreads the dominant singular directions over all channels.
    rotation = torch.linalg.qr(torch.randn(hidden_size, len(singular_values))).Q.T
    for embedding, ids, vectors in zip(
        embeddings, (source_ids, target_ids), (left, right), strict=True
    ):
        factors = functional.normalize(vectors * singular_values.sqrt()) @ rotation
        embedding[ids] = functional.normalize(factors + _RANDOM_WEIGHT * embedding[ids])


def _rank_by_frequency(side: Ragged) -> tuple[Indices, Indices]:
    """Return the most frequent ids, and each of `side.tokens`'s rank among them, or -1."""
    counts = np.bincount(side.tokens)
    ids = np.argsort(-counts, kind="stable")[: min(_MAX_TOKEN_TYPES, np.count_nonzero(counts))]
    ranks = np.full(len(counts), -1)
    ranks[ids] = np.arange(len(ids))
    return ids, ranks[side.tokens]


@njit("void(i8[::1], i8[::1], i8[::1], i8[::1], f4[:, ::1])", cache=True)
def _count_cooccurrences(
    sources: Any, source_offsets: Any, targets: Any, target_offsets: Any, counts: Any
) -> None:
    for pair in range(len(source_offsets) - 1):
        for source in sources[source_offsets[pair] : source_offsets[pair + 1]]:
            for target in targets[target_offsets[pair] : target_offsets[pair + 1]]:
                if source >= 0 and target >= 0:
                    counts[source, target] += 1
