"""The output layer on a GPU, with the vocabulary padded to a multiple of the tile size.

The padding aligns rows for tensor cores, and lets top-k start from the maximum of each tile.
"""

from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from antiphon.nn.projection import Projection

_TILE_SIZE = 128


class TiledOutputProjection(Projection):
    _padded_weight: Tensor
    _padded_bias: Tensor

    @classmethod
    def from_projection(cls, original: Projection) -> Self:
        assert original.bias is not None
        tiled = super().from_projection(original)
        vocab_size = len(original.weight)
        padding = -vocab_size % _TILE_SIZE
        tiled._padded_weight = functional.pad(original.weight.detach(), (0, 0, 0, padding))
        tiled._padded_bias = functional.pad(original.bias.detach(), (0, padding), value=-torch.inf)
        # The parameter, and any embedding tied to it, becomes a view: the matrix is stored once.
        tiled.weight.data = tiled._padded_weight[:vocab_size]
        return tiled

    def compute_log_probs(self, states: Tensor) -> Tensor:
        """Return [rows, padded vocab_size] in the weights' dtype. Padding columns are -inf."""
        inputs = self.transform_input(states)
        return functional.linear(inputs, self._padded_weight, self._padded_bias).log_softmax(1)


def tiled_top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Compute `values.topk(k)` for [rows, padded vocab_size] in one pass over `values`.

    The top `k` values of a row lie in the `k` tiles with the largest maxima.
    """
    tiles = values.unflatten(1, (-1, _TILE_SIZE))
    tile_indices = tiles.amax(2).topk(min(k, tiles.shape[1]), sorted=False).indices
    top_tiles = tiles.gather(1, tile_indices[:, :, None].expand(-1, -1, _TILE_SIZE))
    top_values, indices = top_tiles.flatten(1).topk(k)
    tile_starts = tile_indices.gather(1, indices // _TILE_SIZE) * _TILE_SIZE
    return top_values, tile_starts + indices % _TILE_SIZE
