"""Run the linear layers of a transformers network on the int8 CPU kernels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from antiphon.errors import AntiphonError
from antiphon.nn.projection import Activation, Projection
from antiphon.runtime.config import Precision, Runtime
from antiphon.runtime.memory import configure_allocator


class Int8Linear(nn.Module):
    """A replacement for the linear layer `original`, whose input channels have `input_scale`.

    The kernel applies `activation` to the input first.
    """

    weight = None  # T5's layers inspect this attribute.

    def __init__(
        self, original: nn.Module, input_scale: Tensor, activation: Activation | None = None
    ) -> None:
        from antiphon.nn.cpu.projection import Int8Projection

        super().__init__()
        stored, bias = original.get_parameter("weight"), original.bias
        # GPT-2's `Conv1D` stores the transposed matrix.
        weight = (stored if isinstance(original, nn.Linear) else stored.T).float().contiguous()
        bias = bias.float() if isinstance(bias, Tensor) else torch.zeros(len(weight))
        projection = Projection(0, 0)
        projection.set_weights(weight, bias, input_scale)
        projection.input_transform = activation
        self.projection = Int8Projection(projection)

    def forward(self, states: Tensor) -> Tensor:
        output = self.projection(states.reshape(-1, states.shape[-1]))
        return output.contiguous().view(*states.shape[:-1], -1)


@contextmanager
def measure_input_scales(network: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Yield a dict that maps each linear layer that is called to its input channels' magnitudes."""
    scales: dict[str, Tensor] = {}

    def record_input(name: str, _layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        # The first token is an attention sink, whose huge activations no other token has.
        rows = arguments[0].flatten(end_dim=-2)[1:].double()
        if len(rows):
            scales[name] = rows.pow(4).mean(0).pow(0.25).float()

    hooks = [
        layer.register_forward_pre_hook(partial(record_input, name))
        for name, layer in network.named_modules()
        if type(layer).__name__ in ("Linear", "Conv1D")
    ]
    try:
        yield scales
    finally:
        for hook in hooks:
            hook.remove()


def quantize_network(network: nn.Module, input_scales: Mapping[str, Tensor]) -> None:
    """Replace the layers that `input_scales` names, one at a time. The rest becomes float32."""
    for name, input_scale in input_scales.items():
        network.set_submodule(name, Int8Linear(network.get_submodule(name), input_scale))
    network.float()


def configure_inference(
    runtime: Runtime, directory: Path, supports_int8: bool
) -> tuple[Precision, int]:
    """Set torch's threads for the model in `directory`. Return its precision and batch threads."""
    precision = runtime.resolve_inference_precision()
    if precision == "int8" and not supports_int8:
        if runtime.precision:
            raise AntiphonError(f"{directory} is inaccurate in int8; omit --precision.")
        precision = runtime.resolve_float_precision()
    # The int8 kernels are single-threaded, so batches run in parallel. Otherwise torch does.
    threads = runtime.thread_count if precision == "int8" else 1
    torch.set_num_threads(runtime.thread_count // threads)
    configure_allocator()
    return precision, threads
