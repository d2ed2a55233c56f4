"""The static-shape counterpart of `nn.kv_cache`, for decoding in CUDA graphs.

Every sentence has `beam_size` slots, which hold its state. A step packs the active slots into
rows, and reads no tensor value on the host.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from antiphon.nn.cuda.graphs import Workspace
from antiphon.nn.cuda.row_packing import RowPacking
from antiphon.nn.functional import gather_rows
from antiphon.ragged import Indices, Ragged

_MIN_LENGTH = 32
# Added to the scores of masked keys. It is finite, also in float16, so that a fused kernel does not
# produce NaN for a block in which all keys are masked.
_MASKED_SCORE = -30000.0


def round_up_to_power_of_two(value: int, minimum: int = _MIN_LENGTH) -> int:
    """Bucket a dimension, so that few distinct shapes need a graph."""
    return max(minimum, 1 << (value - 1).bit_length())


@dataclass
class StaticBatch:
    workspace: Workspace
    sentence_count: int  # including padding sentences
    beam_size: int
    max_steps: int
    # Self-attention reads only this many positions, which makes early steps cheaper.
    window: int = _MIN_LENGTH
    packing: RowPacking = field(default_factory=RowPacking)  # of the current step

    @property
    def slot_count(self) -> int:
        return self.sentence_count * self.beam_size

    def pad_to_batch(self, values: Indices) -> Indices:
        """Pad per-sentence `values` to `sentence_count` by repeating the last value."""
        return values[np.minimum(np.arange(self.sentence_count), len(values) - 1)]


@dataclass(frozen=True)
class StaticAttentionMask:
    """Replaces `AttentionMetadata` in a `StaticBatch`, where each sentence is one query group."""

    packing: RowPacking
    additive_mask: Tensor  # [groups, 1, queries or 1, keys]: 0, or `_MASKED_SCORE`
    distances: Tensor | None = None  # [keys]: key position minus query position


def _create_additive_mask(is_visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.full_like(is_visible, _MASKED_SCORE, dtype=dtype).masked_fill_(is_visible, 0)


class StaticCrossAttentionIndex:
    """Maps the rows of each sentence to its source tokens, padded to a power of two."""

    def __init__(self, batch: StaticBatch, sources: Ragged, dtype: torch.dtype) -> None:
        lengths = batch.pad_to_batch(sources.lengths)[:, None]
        positions = np.arange(round_up_to_power_of_two(int(lengths.max())))
        starts = batch.pad_to_batch(sources.offsets[:-1])[:, None]
        self._key_rows = starts + np.minimum(positions, lengths - 1)
        self._batch = batch
        is_visible = torch.from_numpy(positions < lengths)[:, None, None]
        self._mask = batch.workspace.allocate_copy(_create_additive_mask(is_visible, dtype))

    def copy_to_workspace(self, key_values: Tensor) -> Tensor:
        """Copy packed `key_values` [source rows, size] to [sentences, keys, size]."""
        return self._batch.workspace.allocate_copy(gather_rows(key_values, self._key_rows))

    def reorder(self, parents: Tensor) -> None:
        """Do nothing: a slot's parent is always in the same sentence."""

    def get_attention_metadata(self) -> StaticAttentionMask:
        return StaticAttentionMask(self._batch.packing, self._mask)


class StaticKVCache:
    """A cache in which each slot writes at its beam index, and entries are never moved.

    The slots of a sentence attend jointly to all of the sentence's entries, masked by the ancestor
    table. A step therefore reads each key once, without a gather.
    """

    def __init__(
        self, batch: StaticBatch, layer_count: int, key_value_size: int, dtype: torch.dtype
    ) -> None:
        self._batch, allocate_filled = batch, batch.workspace.allocate_filled
        shape = (batch.sentence_count, batch.max_steps, batch.beam_size, key_value_size)
        self._layers = [allocate_filled(shape, 0, dtype) for _ in range(layer_count)]
        # [slots, max_steps]: the beam index of the slot's ancestor at each position.
        self._ancestors = allocate_filled((batch.slot_count, batch.max_steps), -1, torch.int64)
        self._length = allocate_filled((1,), 0, torch.int64)

    def reorder(self, parents: Tensor) -> None:
        self._ancestors.copy_(gather_rows(self._ancestors, parents))

    def begin_step(self) -> tuple[Tensor, StaticAttentionMask]:
        """Advance by one token. Return its position, [1], and its self-attention mask."""
        batch, device = self._batch, self._length.device
        self._position = self._length.clone()
        self._length += 1
        beam_indices = torch.arange(batch.beam_size, device=device)
        slot_beam_indices = beam_indices.repeat(batch.sentence_count)[:, None]
        self._ancestors.index_copy_(1, self._position, slot_beam_indices)
        is_visible = self._ancestors[:, : batch.window, None] == beam_indices
        is_visible = is_visible.view(batch.sentence_count, 1, batch.beam_size, -1)
        additive_mask = _create_additive_mask(is_visible, self._layers[0].dtype)
        positions = torch.arange(batch.window * batch.beam_size, device=device) // batch.beam_size
        distances = positions - self._position
        return self._position, StaticAttentionMask(batch.packing, additive_mask, distances)

    def append(self, layer: int, key_values: Tensor) -> Tensor:
        """Store `key_values` [rows, size]. Return the window: [sentences, keys, size]."""
        batch, entries = self._batch, self._layers[layer]
        step_shape = (batch.sentence_count, 1, batch.beam_size)
        step_entries = batch.packing.unpack_rows(key_values).unflatten(0, step_shape)
        entries.index_copy_(1, self._position, step_entries)
        return entries[:, : batch.window].flatten(1, 2)
