"""Embeddings of frequent token pairs, which add capacity at the cost of one lookup."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from antiphon.ragged import Indices, Ragged

# The token that is taken to precede a sentence.
START_TOKEN = 0
_KEY_RADIX = 1 << 32
_UNUSED_KEY = np.iinfo(np.int64).max


def get_previous_tokens(sentences: Ragged) -> Indices:
    """Return the token before each token of `sentences`: [rows]."""
    shifted = sentences.tokens[np.arange(-1, len(sentences.tokens) - 1)]
    return np.where(sentences.positions > 0, shifted, START_TOKEN)


class BigramEmbedding(nn.Module):
    """A vector for each of `row_count` selected bigrams, and zero for all others.

    The gradient is sparse, so the cost of a training step does not depend on `row_count`.
    """

    keys: Tensor  # [row_count]: the selected bigrams, packed into integers and sorted

    def __init__(self, row_count: int, hidden_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(row_count, hidden_size))
        self.register_buffer("keys", torch.full((row_count,), _UNUSED_KEY))

    def select_bigrams(self, sentences: Ragged) -> None:
        """Assign the rows to the most frequent bigrams of `sentences`."""
        packed = get_previous_tokens(sentences).astype(np.int64) * _KEY_RADIX + sentences.tokens
        keys, counts = np.unique(packed, return_counts=True)
        selected = np.sort(keys[np.argsort(-counts, kind="stable")[: len(self.keys)]])
        self.keys[: len(selected)] = torch.from_numpy(selected)

    def forward(self, previous_tokens: Tensor, tokens: Tensor) -> Tensor:
        """Map two tensors of token ids, [rows], to [rows, hidden_size]."""
        keys = torch.add(tokens, previous_tokens, alpha=_KEY_RADIX)
        rows = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        is_selected = self.keys.index_select(0, rows) == keys
        return functional.embedding(rows, self.weight, sparse=True) * is_selected[:, None]

    def add_to_array(self, previous_tokens: Indices, tokens: Indices, states: np.ndarray) -> None:
        """Add the result of `forward` to `states`, for frozen weights on the CPU."""
        selected_keys, keys = self.keys.numpy(), previous_tokens * _KEY_RADIX + tokens
        rows = selected_keys[:-1].searchsorted(keys)
        states += self.weight.numpy().take(rows, 0) * (selected_keys[rows] == keys)[:, None]
