"""Collectives through shared memory, for CPU ranks on one machine.

With Gloo, communication takes a fifth of a small network's training step.
"""

import mmap
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection, Pipe

import torch
from torch import Tensor, distributed

from antiphon.training.distributed import DistributedCommunicator

# A rank writes to its buffers in turn, so that the others can still read its previous message.
_BUFFERS_PER_RANK = 2


def open_channels(stack: ExitStack, world_size: int) -> list[list[int]]:
    """Return each rank's file descriptors for `SharedMemoryCommunicator`. `stack` closes them.

    They are the files of all buffers, and then the rank's connections: rank 0 has one to each other
    rank. Close `stack` once every rank has its copies, so that a connection ends with its process.
    """
    file_count = _BUFFERS_PER_RANK * world_size
    files = [stack.enter_context(tempfile.TemporaryFile()).fileno() for _ in range(file_count)]  # noqa: SIM115
    pipes = [[stack.enter_context(end).fileno() for end in Pipe()] for _ in range(1, world_size)]
    return [files + [near for near, _ in pipes], *([*files, far] for _, far in pipes)]


class _SharedBuffer:
    """A growable mapping of a file that one rank writes and all ranks read."""

    def __init__(self, file_descriptor: int) -> None:
        self._file = os.fdopen(file_descriptor, "r+b")
        self._data = torch.empty(0, dtype=torch.uint8)

    def write_tensors(self, tensors: Sequence[Tensor]) -> int:
        """Store the bytes of `tensors` consecutively, and return their count."""
        parts = [tensor.flatten().view(torch.uint8) for tensor in tensors]
        byte_count = sum(map(len, parts))
        if byte_count > len(self._data):
            # On a full disk this raises OSError, where a write to the mapping would get SIGBUS.
            self._file.write(bytes(byte_count - self._file.seek(0, os.SEEK_END)))
            self._file.flush()
        torch.cat(parts, out=self.get_bytes(byte_count))
        return byte_count

    def get_bytes(self, byte_count: int) -> Tensor:
        if byte_count > len(self._data):
            mapping = mmap.mmap(self._file.fileno(), byte_count)
            self._data = torch.frombuffer(mapping, dtype=torch.uint8)
        return self._data[:byte_count]

    def close(self) -> None:
        self._file.close()


class SharedMemoryCommunicator(DistributedCommunicator):
    """Uses Gloo only for tasks and checkpoints. `file_descriptors` are from `open_channels`."""

    def __init__(
        self, store: distributed.Store, rank: int, world_size: int, file_descriptors: Sequence[int]
    ) -> None:
        super().__init__(store, rank, world_size, "cpu")
        copies, file_count = list(map(os.dup, file_descriptors)), _BUFFERS_PER_RANK * world_size
        self._buffers = list(map(_SharedBuffer, copies[:file_count]))
        self._connections: list[Connection] = list(map(Connection, copies[file_count:]))
        self._message_count = 0

    def all_reduce_sum(self, *values: float) -> Sequence[float]:
        with self._convert_errors():
            if self.rank:
                self._connections[0].send(values)
                return self._connections[0].recv()
            addends = [values, *(connection.recv() for connection in self._connections)]
            sums = list(map(sum, zip(*addends, strict=True)))
            for connection in self._connections:
                connection.send(sums)
            return sums

    def all_reduce_sparse(self, tensor: Tensor) -> Tensor:
        tensor = tensor.coalesce()
        row_size, index_size = tensor.shape[1], torch.int64.itemsize
        indices, values = [], []
        for message in self._all_gather([tensor.indices(), tensor.values()]):
            split = len(message) // (index_size + row_size * tensor.itemsize) * index_size
            indices.append(message[:split].view(torch.int64))
            values.append(message[split:].view(tensor.dtype).view(-1, row_size))
        return torch.sparse_coo_tensor(
            torch.cat(indices)[None], torch.cat(values), tensor.shape, check_invariants=False
        )

    def reduce_shards(self, shards: Sequence[Tensor]) -> None:
        local_shard = shards[self.rank]
        remote_shards = [shard for shard in shards if shard is not local_shard]
        for rank, message in enumerate(self._all_gather(remote_shards)):
            if rank != self.rank:
                sizes = [len(shard) * (index != rank) for index, shard in enumerate(shards)]
                local_shard += message.view(local_shard.dtype).split_with_sizes(sizes)[self.rank]

    def broadcast_shards(self, shards: Sequence[Tensor]) -> None:
        for rank, message in enumerate(self._all_gather([shards[self.rank]])):
            if rank != self.rank:
                shards[rank].copy_(message.view(shards[rank].dtype))

    def close(self) -> None:
        super().close()
        for connection in self._connections:
            connection.close()
        for buffer in self._buffers:
            buffer.close()

    def _all_gather(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Return the bytes of each rank's `tensors`. They are valid until the next call."""
        buffers = self._buffers[self._message_count % _BUFFERS_PER_RANK :: _BUFFERS_PER_RANK]
        self._message_count += 1
        byte_counts = [0] * self.world_size
        byte_counts[self.rank] = buffers[self.rank].write_tensors(tensors)
        return [
            buffer.get_bytes(int(byte_count))
            for buffer, byte_count in zip(buffers, self.all_reduce_sum(*byte_counts), strict=True)
        ]
