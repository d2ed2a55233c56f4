"""Arrays in temporary files, and rows partitioned on disk into shards that fit in memory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from antiphon.errors import AntiphonError
from antiphon.files import batch_by_size
from antiphon.ragged import compute_offsets


class ArrayHandle(NamedTuple):
    """The location of an array in a `SpillFile`."""

    offset: int  # In bytes.
    shape: tuple[int, ...]
    dtype: np.dtype


class SpillFile:
    """Arrays in an unlinked temporary file, which is deleted even if the process is killed."""

    def __init__(self) -> None:
        with _convert_os_errors():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def write(self, array: np.ndarray) -> ArrayHandle:
        """Append `array`, and return the handle with which to read it."""
        with _convert_os_errors():
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        return ArrayHandle(offset, array.shape, array.dtype)

    def read(self, handle: ArrayHandle) -> np.ndarray:
        array = np.empty(handle.shape, handle.dtype)
        self._file.seek(handle.offset)
        self._file.readinto(array.data)
        return array

    def __del__(self) -> None:
        # Release the disk space promptly. Closing the raw file skips flushing a failed write.
        if hasattr(self, "_file"):
            self._file.raw.close()


class ShardedRows:
    """Rows of int32, written in batches to at most 65,536 shards, and read one shard at a time."""

    def __init__(self, shard_count: int, column_count: int) -> None:
        self.shard_count, self._column_count, self._file = shard_count, column_count, SpillFile()
        self._batch_offsets: list[np.ndarray] = []  # For each batch, the byte offset of each shard.

    def write(self, rows: np.ndarray, shard_indices: np.ndarray) -> None:
        """Append each of `rows` [rows, columns] to its shard in `shard_indices` [rows]."""
        if len(rows):
            order = np.argsort(shard_indices.astype(np.uint16), kind="stable")
            handle = self._file.write(rows.take(order, axis=0))
            byte_counts = np.bincount(shard_indices, minlength=self.shard_count) * rows[0].nbytes
            self._batch_offsets.append(handle.offset + compute_offsets(byte_counts))

    def read_shard(self, shard_index: int, batch_rows: int) -> Iterator[np.ndarray]:
        """Yield the rows of one shard in insertion order, in batches of about `batch_rows`."""
        dtype, columns = np.dtype(np.int32), self._column_count
        spans = (offsets[shard_index : shard_index + 2].tolist() for offsets in self._batch_offsets)
        handles = (
            ArrayHandle(start, ((end - start) // dtype.itemsize // columns, columns), dtype)
            for start, end in spans
            if start < end
        )
        return map(np.concatenate, batch_by_size(map(self._file.read, handles), len, batch_rows))


@contextmanager
def _convert_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AntiphonError(
            f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a directory on a disk with more free space."
        ) from error
