"""An open-addressing hash table that assigns consecutive IDs to 64-bit keys.

Operations take arrays of keys, so that slots can be prefetched and cache misses overlap.
"""

from typing import Any

import numpy as np
from numba import njit

from antiphon.runtime.prefetch import prefetch

ABSENT = -1  # As a key, it is skipped. As an ID, it means that the key is not in the table.
_MAX_LOAD_FACTOR = 0.6
_PREFETCH_BATCH = 256


class HashTable:
    """Each slot stores an ID plus 1 in its low bits, and a tag from the key's hash in the rest."""

    def __init__(self, keys: np.ndarray | None = None, slots: np.ndarray | None = None) -> None:
        self._keys = np.empty(0, np.int64) if keys is None else keys
        self.slots = np.zeros(1, np.uint32) if slots is None else slots
        self.size = len(self._keys)

    @property
    def keys(self) -> np.ndarray:
        """The keys in ID order."""
        return self._keys[: self.size]

    def find_ids(self, keys: np.ndarray) -> np.ndarray:
        """Return the int32 ID of each of the int64 `keys`, or `ABSENT`."""
        return self._look_up(keys, False)

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Insert the new `keys`, and return the IDs of all of them."""
        self._reserve_capacity(self.size + len(keys))
        return self._look_up(keys, True)

    def _reserve_capacity(self, capacity: int) -> None:
        if capacity > len(self._keys):
            old_keys, slot_count = self.keys, 1 << int(capacity / _MAX_LOAD_FACTOR + 1).bit_length()
            self.slots, self.size = np.zeros(slot_count, np.uint32), 0
            self._keys = np.empty(max(int(slot_count * _MAX_LOAD_FACTOR), capacity), np.int64)
            self._look_up(old_keys, True)

    def _look_up(self, keys: np.ndarray, insert: bool) -> np.ndarray:
        ids = np.empty(len(keys), np.int32)
        new_size = _probe_slots(keys, self.slots, self._keys, self.size, insert, ids)
        if insert:
            self.size = new_size
        return ids


def find_first_occurrences(ids: np.ndarray, previous_size: int) -> np.ndarray:
    """Return which of the `ids` from `HashTable.add` inserted a key, given the size before it."""
    # New keys get consecutive IDs, so a repeated key's ID never exceeds the running maximum.
    return ids > np.maximum.accumulate(np.append(np.int32(previous_size - 1), ids))[:-1]


@njit(cache=True, nogil=True, forceinline=True)
def mix_bits(key: Any) -> Any:
    """Mix 64 bits bijectively. The arithmetic is unsigned, since signed overflow is undefined."""
    product = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(product ^ (product >> np.uint64(32)))


@njit(cache=True, nogil=True)
def _probe_slots(
    keys: np.ndarray,
    slots: np.ndarray,
    stored_keys: np.ndarray,
    key_count: int,
    insert: bool,
    ids: np.ndarray,
) -> int:
    """Fill `ids` and return the new `key_count`. Unsigned indices skip Numba's wraparound check."""
    mask, step = np.uint64(len(slots) - 1), np.uint64(1)
    positions, cursors = np.empty(_PREFETCH_BATCH, np.uint64), np.empty(_PREFETCH_BATCH, np.uint64)
    tags = np.empty(_PREFETCH_BATCH, np.uint64)
    for start in range(0, len(keys), _PREFETCH_BATCH):
        pending = np.uint64(0)
        for position in range(np.uint64(start), np.uint64(min(start + _PREFETCH_BATCH, len(keys)))):
            hashed = np.uint64(mix_bits(mix_bits(keys[position])))
            positions[pending], ids[position] = position, ABSENT
            cursors[pending] = (hashed >> np.uint64(32)) & mask
            tags[pending] = np.uint32(hashed) & ~mask
            prefetch(slots, cursors[pending])
            pending += np.uint64(keys[position] != ABSENT)
        # Skip slots with a different tag, and prefetch the key of the first matching slot.
        for item in range(pending):
            slot = cursors[item]
            while (slots[slot] != 0) & (slots[slot] & ~mask != tags[item]):
                slot = (slot + step) & mask
            cursors[item] = slot
            prefetch(stored_keys, (slots[slot] & mask) - np.uint64(1))
        for item in range(pending):
            slot, key = cursors[item], keys[positions[item]]
            while slots[slot]:
                key_id = (slots[slot] & mask) - np.uint64(1)
                if slots[slot] & ~mask == tags[item] and stored_keys[key_id] == key:
                    ids[positions[item]] = key_id
                    break
                slot = (slot + step) & mask
            else:
                if insert:
                    stored_keys[key_count], ids[positions[item]] = key, key_count
                    key_count += 1
                    slots[slot] = tags[item] | np.uint64(key_count)
    return key_count
