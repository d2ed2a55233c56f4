"""A CPU emulation of CUDA graphs: record a step's operators, and replay only those."""

import inspect
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
_SYNCHRONIZING_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_SIGNATURE = inspect.signature(torch.cuda.graph)


class FakeCudaGraph(TorchDispatchMode):
    """Rejects operators that CUDA cannot capture. Replay runs none of the step's Python code."""

    def __init__(self):
        super().__init__()
        self.calls, self._overwritten, self.replays = [], [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        options = options or {}
        if operator is aten.scaled_dot_product_attention.default:
            _check_fusable(*arguments[:4])
        elif operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:  # record its decomposition
                key = torch._C.DispatchKey.CompositeImplicitAutograd
                return operator._op_dk(key, *arguments, **options)
        assert not _SYNCHRONIZING_TAGS & set(operator.tags), (
            f"{operator} synchronizes with the device"
        )
        assert operator is not aten.lift_fresh.default, "a tensor is created from host values"
        formals = operator._schema.arguments
        provided = dict(zip((formal.name for formal in formals), arguments, strict=False)) | options
        for formal in formals:
            if formal.alias_info and formal.alias_info.is_write:
                self._overwritten.append((provided[formal.name], provided[formal.name].clone()))
        results = operator(*arguments, **options)
        self.calls.append((operator, arguments, options, _to_list(results)))
        return results

    def undo_writes(self):
        """Restore the overwritten tensors, since a real capture executes nothing."""
        while self._overwritten:
            tensor, original = self._overwritten.pop()
            tensor.copy_(original)

    def replay(self):
        self.replays += 1
        replayed = {}

        def resolve_tensors(value):
            if isinstance(value, list | tuple):
                return [resolve_tensors(part) for part in value]
            return replayed.get(id(value), value)

        for operator, arguments, options, recorded in self.calls:
            named = {name: resolve_tensors(value) for name, value in options.items()}
            results = _to_list(operator(*resolve_tensors(arguments), **named))
            replayed.update(zip(map(id, recorded), results, strict=True))

    def pool(self):
        return "pool"

    def get_tensors(self):
        return [leaf for leaf in tree_leaves(self.calls) if isinstance(leaf, torch.Tensor)]


def _to_list(results):
    return results if isinstance(results, list | tuple) else [results]


def _check_fusable(queries, keys, values, mask):
    """Assert the layout that CUDA's memory-efficient attention accepts without a copy."""
    for tensor in (queries, keys, values, mask):
        assert (tensor.dim(), tensor.dtype, tensor.stride(-1)) == (4, queries.dtype, 1)
        assert all(offset % 8 == 0 for offset in (*tensor.stride()[:-1], tensor.storage_offset()))
    if not mask.is_meta:
        assert mask.isfinite().all()
        assert (mask.amax(-1) > -1000).all(), "a row is fully masked"


def install_fake_cuda(monkeypatch, memory=1 << 34):
    """Let a `Workspace` run on any device. Return the list that collects captured graphs."""
    graphs, stream = [], SimpleNamespace(wait_stream=lambda other: None)

    @contextmanager
    def capture_graph(*arguments, **options):
        graph = _SIGNATURE.bind(*arguments, **options).arguments["cuda_graph"]
        with graph:
            yield
        graph.undo_writes()
        graphs.append(graph)

    for name, replacement in {
        "get_device_properties": lambda device: SimpleNamespace(total_memory=memory),
        "Stream": lambda device: stream,
        "current_stream": lambda: stream,
        "stream": nullcontext,
        "device": nullcontext,
        "CUDAGraph": FakeCudaGraph,
        "graph": capture_graph,
    }.items():
        monkeypatch.setattr(torch.cuda, name, replacement)
    return graphs
