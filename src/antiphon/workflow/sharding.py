"""Splitting one stage's work across several jobs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

from antiphon.progress import report_progress


@dataclass(frozen=True)
class Shard:
    """Every `shard_count`-th block of a stage's input.

    Block boundaries do not depend on `shard_count`, so neither does the result. A sharded stage
    must save each finished block in its scratch directory, where the final unsharded call reads it.
    """

    index: int = 0
    shard_count: int = 1

    @property
    def name(self) -> str:
        return f"shard-{self.index + 1}-of-{self.shard_count}"

    @property
    def siblings(self) -> list["Shard"]:
        """All shards of the stage, including this one."""
        return [Shard(index, self.shard_count) for index in range(self.shard_count)]

    def iter_blocks[Item](
        self, items: Iterable[Item], block_size: int, item_count: int
    ) -> Iterator[tuple[Item, ...]]:
        """Yield this shard's blocks, and report their offset as the whole stage's progress."""
        for block_index, block in enumerate(batched(items, block_size)):
            if block_index % self.shard_count == self.index:
                report_progress(block_index * block_size, item_count)
                yield block


UNSHARDED = Shard()
