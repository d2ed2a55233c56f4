"""Additive attention (Bahdanau et al., 2015), computed over (query, key) pairs without padding."""

import numpy as np
import torch
from torch import Tensor, nn

from antiphon.nn.attention import AttentionMetadata
from antiphon.nn.functional import gather_rows, to_device
from antiphon.nn.projection import Norm


class AdditiveAttention(nn.Module):
    """Scores a key as `vector · tanh(norm(query + key))`. Takes the arguments of `Attention`."""

    def __init__(self, hidden_size: int, norm: Norm | None) -> None:
        super().__init__()
        self.norm = norm
        self.vector = nn.Parameter(torch.empty(hidden_size))

    def to_cache_format(self, key_values: Tensor) -> Tensor:
        return key_values

    def forward(self, queries: Tensor, key_values: Tensor, metadata: AttentionMetadata) -> Tensor:
        groups = np.repeat(np.arange(len(metadata.key_counts)), np.diff(metadata.query_offsets))
        mask = np.arange(metadata.key_rows.shape[1]) < metadata.key_counts[groups, None]
        rows, columns = np.nonzero(mask)
        key_rows = metadata.key_rows[groups[rows], columns]
        keys, values = gather_rows(key_values, key_rows).chunk(2, dim=1)
        scores = self._compute_scores(gather_rows(queries, rows) + keys)

        # A segmented softmax, with one segment of pairs per query row.
        segment_ids = to_device(rows, queries.device)
        maxima = scores.new_full((len(queries),), -torch.inf)
        maxima = maxima.scatter_reduce(0, segment_ids, scores.detach(), "amax")
        weights = (scores - gather_rows(maxima, rows)).exp()
        totals = scores.new_zeros(len(queries)).index_add(0, segment_ids, weights)
        weighted_values = values * (weights / gather_rows(totals, rows))[:, None]
        return weighted_values.new_zeros(queries.shape).index_add(0, segment_ids, weighted_values)

    def _compute_scores(self, sums: Tensor) -> Tensor:
        return ((sums if self.norm is None else self.norm(sums)).tanh() * self.vector).sum(-1)
