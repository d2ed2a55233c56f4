"""Multi-head scaled dot-product attention over packed rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from antiphon.nn.functional import gather_rows, to_device
from antiphon.ragged import Indices, Ragged


@dataclass(frozen=True)
class AttentionMetadata:
    """Partitions the query rows into consecutive groups, each with one list of key rows.

    A key's position is its index in that list, and a group's queries have the last positions. This
    covers both self-attention over a sentence and one new token attending to its prefix.
    """

    query_offsets: Indices  # [groups + 1]
    key_rows: Indices  # [groups, max keys]; entries past a group's count are valid but masked
    key_counts: Indices  # [groups]
    causal: bool = False

    @classmethod
    def from_batches(cls, queries: Ragged, keys: Ragged, causal: bool = False) -> Self:
        """Let sentence i of `queries` attend to sentence i of `keys`."""
        return cls(queries.offsets, keys.padded_row_indices, keys.lengths, causal)

    @cached_property
    def padded(self) -> "_PaddedMetadata":
        query_counts = np.diff(self.query_offsets)[:, None]
        query_indices = np.arange(query_counts.max())
        clipped_indices = np.minimum(query_indices, query_counts - 1)
        query_positions = self.key_counts[:, None] - query_counts + clipped_indices
        key_positions = np.arange(self.key_rows.shape[1])
        distances = key_positions - query_positions[:, :, None]
        mask = distances <= 0 if self.causal else key_positions < self.key_counts[:, None, None]
        query_rows = self.query_offsets[:-1, None] + clipped_indices
        unpadded_rows = np.flatnonzero(query_indices < query_counts)
        return _PaddedMetadata(query_rows, unpadded_rows, mask, distances)


@dataclass(frozen=True)
class _PaddedMetadata:
    """`AttentionMetadata` in the dense shapes that torch's attention requires."""

    query_rows: Indices  # [groups, queries]
    unpadded_rows: Indices  # [rows]: the entries of the flattened `query_rows` that are not padding
    attention_mask: NDArray[np.bool_]  # [groups, queries or 1, keys]; True means attend
    distances: Indices  # [groups, queries, keys]: key position minus query position


class Attention(nn.Module):
    """Attention without projections, and so without parameters.

    `has_contiguous_keys` declares that, in training, each group's key rows directly follow those of
    the previous group. Variable-length kernels require this.
    """

    def __init__(
        self, head_count: int, head_dim: int, scale: float, has_contiguous_keys: bool = False
    ) -> None:
        super().__init__()
        self.head_count, self.head_dim, self.scale = head_count, head_dim, scale
        self.has_contiguous_keys = has_contiguous_keys

    @classmethod
    def from_attention(cls, original: "Attention") -> Self:
        """Create an instance of a backend's subclass with the configuration of `original`."""
        return cls(
            original.head_count, original.head_dim, original.scale, original.has_contiguous_keys
        )

    def to_cache_format(self, key_values: Tensor) -> Tensor:
        """Convert `key_values` to the dtype that `forward` reads and that caches store."""
        return key_values

    def forward(
        self,
        queries: Tensor,  # [rows, head_count * head_dim]
        key_values: Tensor,  # [key rows, 2 * head_count * head_dim]: keys, then values
        metadata: AttentionMetadata,
        bias: Tensor | None = None,  # see `gather_relative_bias`
    ) -> Tensor:
        """Return the context vectors, in the shape of `queries`."""
        padded = metadata.padded
        mask = to_device(padded.attention_mask, queries.device)[:, None]
        if bias is not None:
            biases = gather_relative_bias(bias, to_device(padded.distances, queries.device))
            mask = biases.permute(0, 3, 1, 2).masked_fill(~mask, -torch.inf)
        context = self._attend_padded(
            gather_rows(queries, padded.query_rows),
            gather_rows(key_values, metadata.key_rows),
            mask,
        )
        return gather_rows(context, padded.unpadded_rows)

    def _attend_padded(self, queries: Tensor, key_values: Tensor, mask: Tensor) -> Tensor:
        """Map inputs of shape [groups, queries or keys, size] to [groups * queries, size]."""
        head_shape = (self.head_count, self.head_dim)
        keys, values = (
            part.transpose(1, 2) for part in key_values.unflatten(-1, (2, *head_shape)).unbind(2)
        )
        context = functional.scaled_dot_product_attention(
            queries.unflatten(-1, head_shape).transpose(1, 2), keys, values, mask, scale=self.scale
        )
        return context.transpose(1, 2).flatten(2).flatten(0, 1)


def gather_relative_bias(bias: Tensor, distances: Tensor) -> Tensor:
    """Look up `bias` [head_count, 2 * max_distance + 1] at `distances`, clamped to its range.

    Returns [*distances.shape, head_count].
    """
    max_distance = bias.shape[1] // 2
    return gather_rows(bias.T, distances.clamp(-max_distance, max_distance) + max_distance)
