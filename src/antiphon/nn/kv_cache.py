"""The attention state of incremental decoding over packed rows."""

import numpy as np
from torch import Tensor

from antiphon.nn.attention import AttentionMetadata
from antiphon.nn.cpu.slot_allocation import allocate_slots
from antiphon.nn.functional import to_device
from antiphon.ragged import Indices, Ragged, compute_offsets


class CrossAttentionIndex:
    """Maps each decoder row to its source sentence, whose keys are stored once for all its rows."""

    def __init__(self, tokens: Ragged) -> None:
        self.tokens, self._sentence_indices = tokens, np.arange(len(tokens.lengths))

    def reorder(self, parents: Indices) -> None:
        self._sentence_indices = self._sentence_indices[parents]

    def get_attention_metadata(self) -> AttentionMetadata:
        row_counts = np.bincount(self._sentence_indices)
        active = np.flatnonzero(row_counts)
        return AttentionMetadata(
            compute_offsets(row_counts[active]),
            self.tokens.padded_row_indices[active],
            self.tokens.lengths[active],
        )


class BeamSlotTable:
    """Assigns a cache slot to each token, and lists the slots of each row's ancestors.

    Reordering the beam reorders only this table. Rows with a common prefix share its slots, and
    unreferenced slots are reused.
    """

    step_slots: Indices  # [rows]: the slots that `begin_step` allocated last

    def __init__(self, row_count: int) -> None:
        self._ancestors: Indices = np.empty((row_count, 0), np.int64)
        self.capacity = 0  # the number of slots that a cache must have

    def reorder(self, parents: Indices) -> None:
        self._ancestors = self._ancestors.take(parents, 0)

    def begin_step(self) -> tuple[Indices, AttentionMetadata]:
        """Allocate a slot per row. Return the new positions, [rows], and attention metadata."""
        self._ancestors, self.step_slots, positions, offsets, key_counts = allocate_slots(
            self._ancestors, self.capacity
        )
        if self.step_slots[-1] >= self.capacity:
            # Pages that are never written use no physical memory, so over-allocation is cheap.
            self.capacity = 2 * self.capacity + 32 * len(positions)
        return positions, AttentionMetadata(offsets, self._ancestors, key_counts)


class BeamKVCache(BeamSlotTable):
    """Stores each layer's keys and values in the slots of the table."""

    def __init__(self, row_count: int) -> None:
        super().__init__(row_count)
        self._layers: dict[int, Tensor] = {}

    def append(self, layer: int, key_values: Tensor) -> Tensor:
        """Store this step's `key_values` [rows, size]. Return all slots: [capacity, size]."""
        slots = self._layers.get(layer)
        if slots is None or slots.shape[0] < self.capacity:
            resized = key_values.new_empty(self.capacity, key_values.shape[1])
            if slots is not None:
                resized[: slots.shape[0]] = slots
            slots = self._layers[layer] = resized
        return slots.index_copy_(0, to_device(self.step_slots, slots.device), key_values)
