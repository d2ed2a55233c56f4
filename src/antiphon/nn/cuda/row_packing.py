"""Packing of a static batch's active slots into fewer rows, without reading values on the host."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from antiphon.nn.functional import gather_rows

# The row counts that a step may have, as fractions of the slot count. Each needs its own graph.
_ROW_FRACTIONS = (1 / 64, 1 / 16, 2 / 16, 4 / 16, 7 / 16, 10 / 16, 13 / 16, 1)
# A matrix multiplication is computed in tiles, so fewer rows than this would save nothing.
_MIN_ROW_COUNT = 16


def round_up_row_count(active_count: int, slot_count: int) -> int:
    """Return the smallest permitted row count for `active_count` of `slot_count` slots."""
    row_counts = (int(fraction * slot_count) for fraction in _ROW_FRACTIONS)
    min_count = max(active_count, _MIN_ROW_COUNT)
    return next((count for count in row_counts if count >= min_count), slot_count)


@dataclass(frozen=True)
class RowPacking:
    """Maps between slots and the rows of one step. By default, each slot is a row."""

    row_slots: Tensor | None = None  # [rows]
    slot_rows: Tensor | None = None  # [slots]

    @classmethod
    def from_mask(cls, is_active: Tensor, row_count: int) -> Self:
        """Pack the slots where `is_active` [slots] is true, which must be at most `row_count`."""
        if row_count == len(is_active):
            return cls()
        active_first = is_active.int().argsort(descending=True, stable=True)
        return cls(active_first[:row_count], (is_active.cumsum(0) - 1).clamp_(0, row_count - 1))

    def pack_slots(self, values: Tensor) -> Tensor:
        """Map `values` [slots, ...] to [rows, ...]."""
        return values if self.row_slots is None else gather_rows(values, self.row_slots)

    def unpack_rows(self, values: Tensor) -> Tensor:
        """Map `values` [rows, ...] to [slots, ...]. An inactive slot gets an arbitrary row."""
        return values if self.slot_rows is None else gather_rows(values, self.slot_rows)
