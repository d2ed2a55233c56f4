"""CUDA graph capture and replay, and the static buffers that the graphs use."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from antiphon.nn.cuda.attention_backends import disable_cudnn_attention

_MAX_GRAPHS = 512

_capture_lock = threading.Lock()  # torch allows one capture at a time per process
_workspaces_lock = threading.Lock()
_workspaces: WeakValueDictionary[torch.device, "Workspace"] = WeakValueDictionary()


def get_workspace(device: torch.device) -> "Workspace":
    """Return the shared workspace of `device`. It is freed when its last reference is dropped."""
    with _workspaces_lock:
        return _workspaces.setdefault(device, Workspace(device))


class Workspace:
    """Reuses the same buffers for every batch, so that a graph can be replayed on later batches.

    A graph reads and writes fixed addresses. The nth allocation of a batch uses the nth buffer, so
    batches of equal shape have their tensors at equal addresses.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.total_memory = torch.cuda.get_device_properties(device).total_memory
        self._lock = threading.Lock()
        self._buffers: dict[int, Tensor] = {}
        self._allocations: list[Hashable] = []
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self._stream = torch.cuda.Stream(device)

    @contextmanager
    def reserve_for_batch(self) -> Iterator[None]:
        """Lock the workspace for one batch. Its allocations are invalid after the block."""
        with self._lock, disable_cudnn_attention():
            self._allocations = []
            yield

    def allocate_filled(self, shape: Sequence[int], value: float, dtype: torch.dtype) -> Tensor:
        return self._allocate_empty(torch.Size(shape), dtype).fill_(value)

    def allocate_copy(self, values: Tensor) -> Tensor:
        """Copy `values`, from any device, into a buffer that graphs can use."""
        return self._allocate_empty(values.shape, values.dtype).copy_(values, non_blocking=True)

    def _allocate_empty(self, shape: torch.Size, dtype: torch.dtype) -> Tensor:
        index, byte_count = len(self._allocations), shape.numel() * dtype.itemsize
        if index not in self._buffers or len(self._buffers[index]) < byte_count:
            self._buffers.pop(index, None)  # free the old buffer first, to limit peak memory
            self._buffers[index] = torch.empty(byte_count, dtype=torch.uint8, device=self.device)
        self._allocations.append((self._buffers[index].data_ptr(), shape, dtype))
        return self._buffers[index][:byte_count].view(dtype).view(shape)

    def run_graphed(self, step: Callable[[], None], cache_key: Hashable) -> None:
        """Replay the graph of `step`; on the first call, run `step` and capture it.

        `step` must keep all mutable state in this batch's allocations, and must not read tensor
        values on the host. `cache_key` must identify everything else that its operators depend
        on, including the weights.
        """
        key = (cache_key, *self._allocations)
        if key in self._graphs:
            self._graphs[key].replay()
        else:
            with _capture_lock, torch.cuda.device(self.device):
                self._graphs[key] = self._run_and_capture(step)

    def _run_and_capture(self, step: Callable[[], None]) -> torch.cuda.CUDAGraph:
        if len(self._graphs) >= _MAX_GRAPHS:
            # Evict all graphs: destroying one frees the cuBLAS workspace that the others share.
            self._graphs.clear()
        # Capture executes nothing, so run the step first. This is also the stream's warm-up.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            step()
        torch.cuda.current_stream().wait_stream(self._stream)
        # Graphs run one at a time and keep no outputs in their memory pool, so they can share it.
        pool = next((graph.pool() for graph in self._graphs.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            step()
        return graph
