"""The kernel that assigns cache slots to the tokens of one decoding step."""

from typing import Any

import numpy as np

from antiphon.nn.cpu.simd import compile_kernel


@compile_kernel("(i8[:, ::1], i8)")
def allocate_slots(ancestors: Any, capacity: int) -> tuple[Any, ...]:
    """Give each row of `ancestors` [rows, length] the lowest free slot, even past `capacity`.

    Returns `ancestors` with the slots appended, the slots, each row's position, and the query
    offsets and key counts of the step's `AttentionMetadata`.
    """
    row_count, length = ancestors.shape
    is_used = np.zeros(capacity + row_count, np.int64)
    extended = np.empty((row_count, length + 1), np.int64)
    for row in range(row_count):
        for position in range(length):
            extended[row, position] = ancestors[row, position]
            is_used[ancestors[row, position]] = 1
    slots, positions = np.empty(row_count, np.int64), np.empty(row_count, np.int64)
    offsets, key_counts = np.zeros(row_count + 1, np.int64), np.empty(row_count, np.int64)
    slot = 0
    for row in range(row_count):
        while is_used[slot]:
            slot += 1
        slots[row] = extended[row, length] = slot
        positions[row], offsets[row + 1], key_counts[row] = length, row + 1, length + 1
        slot += 1
    return extended, slots, positions, offsets, key_counts
