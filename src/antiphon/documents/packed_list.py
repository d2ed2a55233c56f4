"""A list that compresses its items, which bounds the memory per byte of a large document."""

import pickle
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, overload

# The first block is full when its items' weights reach this sum, so a short list stays unpacked.
BLOCK_SIZE = 4096
# Later blocks are this many times smaller, so that unpickling one triggers no garbage collection.
_BLOCK_SIZE_DIVISOR = 16


class Packable:
    """A base for dataclasses with two or more slots, which pickles them as constructor arguments.

    The default protocol of a frozen dataclass inspects its fields for each instance.
    """

    __slots__ = ()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), _create_slot_getter(self.__slots__)(self)


@cache
def _create_slot_getter(names: tuple[str, ...]) -> Callable[[Packable], Any]:
    return attrgetter(*names)


class PackedList[Item](Sequence[Item]):
    """An append-only list of picklable items. Each full block is stored as a compressed pickle.

    A short paragraph takes about 2 kB as Python objects, and under 50 bytes in a block. Reading
    an item of a full block returns a copy. Sequential access unpickles each block once.
    """

    def __init__(
        self, items: Iterable[Item] = (), get_weight: Callable[[Item], int] = lambda _: 1
    ) -> None:
        """`get_weight` estimates an item's memory, in units of about 500 bytes."""
        self._get_weight, self._tail_weight = get_weight, 0
        self._blocks: list[bytes] = []
        self._block_starts = [0]  # The index of the first item of each block, and of the tail.
        self._tail: list[Item] = []
        self._cached_block: tuple[int, list[Item]] = -1, []
        for item in items:
            self.append(item)

    @property
    def is_compressed(self) -> bool:
        return bool(self._blocks)

    def append(self, item: Item) -> None:
        """Add `item`, which the caller may modify until the next call."""
        if self._tail_weight >= BLOCK_SIZE // (_BLOCK_SIZE_DIVISOR if self._blocks else 1):
            self._blocks.append(zlib.compress(pickle.dumps(self._tail), level=1))
            self._block_starts.append(len(self))
            self._tail, self._tail_weight = [], 0
        self._tail.append(item)
        self._tail_weight += self._get_weight(item)

    def __len__(self) -> int:
        return self._block_starts[-1] + len(self._tail)

    def __iter__(self) -> Iterator[Item]:
        for block in self._blocks:
            yield from _unpack_block(block)
        yield from self._tail

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[item_index] for item_index in range(len(self))[index]]
        index = range(len(self))[index]
        block_index = bisect_right(self._block_starts, index) - 1
        return self._load_block(block_index)[index - self._block_starts[block_index]]

    def _load_block(self, block_index: int) -> list[Item]:
        if block_index == len(self._blocks):
            return self._tail
        cached_index, items = self._cached_block
        if cached_index != block_index:
            items = _unpack_block(self._blocks[block_index])
            self._cached_block = block_index, items
        return items


def _unpack_block(block: bytes) -> list[Any]:
    return pickle.loads(zlib.decompress(block))


def pack_items[Item](items: Iterable[Item], get_weight: Callable[[Item], int]) -> Sequence[Item]:
    """Collect `items` in a `PackedList`, or in a list if they fit one block."""
    packed = PackedList(items, get_weight)
    return packed if packed.is_compressed else list(packed)
