"""Batching of streams with bounded memory."""

import select
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import batched

from antiphon.files.reading import STANDARD_STREAM, PathLike, is_pipe, read_line_blocks

_MAX_BUFFERED_CHARACTERS = 2_000_000


def batch_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], size_threshold: int
) -> Iterator[list[Item]]:
    """Yield batches that each end once the sum of `get_size` reaches `size_threshold`."""
    batch, total_size = [], 0
    for item in items:
        batch.append(item)
        if (total_size := total_size + get_size(item)) >= size_threshold:
            yield batch
            batch, total_size = [], 0
    if batch:
        yield batch


def read_line_batches(
    path: PathLike, encoding: str, batch_size: int, timeout_seconds: float = 0.0
) -> Iterator[list[str]]:
    """Yield batches of at most `batch_size` lines.

    A smaller batch is flushed if a pipe has no more input within `timeout_seconds`, or if the
    buffer is full.
    """
    buffered: list[str] = []
    for lines in read_line_blocks(path, encoding):
        buffered += lines
        is_buffer_full = sum(map(len, buffered)) >= _MAX_BUFFERED_CHARACTERS
        can_wait = not is_buffer_full and _is_input_ready(path, timeout_seconds)
        ready_count = len(buffered) - len(buffered) % batch_size if can_wait else len(buffered)
        yield from map(list, batched(buffered[:ready_count], batch_size))
        del buffered[:ready_count]
    if buffered:
        yield buffered


def _is_input_ready(path: PathLike, timeout_seconds: float) -> bool:
    """Return whether a read cannot block on a writer, which may be waiting for our output."""
    if str(path) != STANDARD_STREAM:
        return not is_pipe(path)
    try:
        return bool(select.select([sys.stdin], [], [], timeout_seconds)[0])
    except OSError:  # On Windows, select() accepts only sockets.
        return False
