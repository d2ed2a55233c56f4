"""Collective operations between the ranks that train one model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed

from antiphon.errors import AntiphonError

_ERROR_KEY = "error"


class RankLostError(AntiphonError):
    """Another rank has exited or is unreachable."""


class Communicator:
    """The collectives for a single process. Every rank must call them in the same order."""

    rank, world_size = 0, 1

    def all_reduce_sum(self, *values: float) -> Sequence[float]:
        """Return each of `values` summed over all ranks."""
        return values

    def all_reduce_sparse(self, tensor: Tensor) -> Tensor:
        """Return the sparse `tensor` summed over all ranks."""
        return tensor

    def gather_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor] | None:
        """Return the union of all ranks' `tensors` on rank 0, and None on other ranks."""
        return tensors


class DistributedCommunicator(Communicator):
    """The collectives for several processes: NCCL for shards on GPUs, and Gloo for all else."""

    def __init__(self, store: distributed.Store, rank: int, world_size: int, device: str) -> None:
        self.rank, self.world_size, self._store = rank, world_size, store
        self._nccl_group: Any = None
        with self._convert_errors():
            distributed.init_process_group("gloo", store=store, rank=rank, world_size=world_size)
            # Rank 0 may run other stages for days before it broadcasts a task.
            self._control_group: Any = distributed.new_group(timeout=timedelta(days=365))
            if device != "cpu":
                torch.cuda.set_device(device)
                self._nccl_group = distributed.new_group(backend="nccl")

    def all_reduce_sum(self, *values: float) -> Sequence[float]:
        sums = torch.tensor(values, dtype=torch.float64)
        with self._convert_errors():
            distributed.all_reduce(sums)
        return sums.tolist()

    def all_reduce_sparse(self, tensor: Tensor) -> Tensor:
        total = tensor.coalesce().cpu()  # NCCL has no sparse collectives.
        with self._convert_errors():
            distributed.all_reduce(total)
        return total.to(tensor.device)

    def gather_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor] | None:
        gathered: list[Any] | None = None if self.rank else [None] * self.world_size
        with self._convert_errors():
            local_tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
            distributed.gather_object(local_tensors, gathered, 0)
        if gathered is None:
            return None
        return {name: tensor for shard in gathered for name, tensor in shard.items()}

    def broadcast_object(self, value: Any) -> Any:
        """Return rank 0's `value` on every rank, waiting for it without a practical timeout."""
        objects = [value]
        with self._convert_errors():
            distributed.broadcast_object_list(objects, 0, self._control_group)
        return objects[0]

    def reduce_shards(self, shards: Sequence[Tensor]) -> None:
        """Sum `shards[r]` over all ranks into rank r's copy, for each rank r."""
        self._run_per_shard(distributed.reduce, shards)

    def broadcast_shards(self, shards: Sequence[Tensor]) -> None:
        """Copy `shards[r]` from rank r to all other ranks, for each rank r."""
        self._run_per_shard(distributed.broadcast, shards)

    def _run_per_shard(self, collective: Any, shards: Sequence[Tensor]) -> None:
        with self._convert_errors():
            if self._nccl_group is not None:
                # A Gloo barrier raises immediately if a peer has exited; NCCL does not.
                distributed.barrier()
            handles = [
                collective(shard, rank, group=self._nccl_group, async_op=True)
                for rank, shard in enumerate(shards)
                if len(shard)
            ]
            for handle in handles:
                handle.wait()

    def report_error(self, reason: str) -> None:
        """Write `reason` to the distributed store, so that rank 0 can report it."""
        self._store.set(_ERROR_KEY, f"Rank {self.rank}: {reason}")

    def close(self) -> None:
        """Destroy the process groups, which makes the other ranks' next collective fail."""
        if self._nccl_group is not None:
            self._nccl_group.abort()  # a graceful shutdown would wait for ranks that have exited
        distributed.destroy_process_group()
        # The connections stay open until the last reference to each group is dropped.
        self._nccl_group = self._control_group = None

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        """Raise `RankLostError` for a failed collective, with the peer's reason if it left one."""
        try:
            yield
        except (RuntimeError, EOFError, ConnectionError) as error:
            if self.rank == 0 and self._store.check([_ERROR_KEY]):
                raise RankLostError(self._store.get(_ERROR_KEY).decode()) from None
            reason = str(error).partition("\n")[0] or "connection closed"
            raise RankLostError(
                "A training process was killed, possibly out of memory, or is unreachable "
                f"({reason}). Rerun the command to resume."
            ) from None
