"""Selection of the layer implementations for a device and a precision."""

from collections.abc import Callable

import torch
from torch import nn

from antiphon.nn.cpu import backend as cpu_backend
from antiphon.nn.cuda import backend as cuda_backend
from antiphon.runtime.config import Precision

# Maps (module, device, precision, training) to the module's replacement, or to the module itself.
type Backend = Callable[[nn.Module, torch.device, Precision, bool], nn.Module]

# Keyed by `torch.device.type`.
BACKENDS: dict[str, Backend] = {
    "cpu": cpu_backend.convert_module,
    "cuda": cuda_backend.convert_module,
}


def apply_backend(
    network: nn.Module,
    device: str | torch.device,
    precision: Precision,
    training: bool,
    *,
    load_weights: Callable[[nn.Module], None] | None = None,
) -> None:
    """Move `network` to `device` and replace its layers, in place, with that device's backend.

    With `training`, the parameters stay in float32 and keep their identity, names and order;
    `precision` applies only to the matrix multiplications. Otherwise the network is frozen and its
    weights are cast or quantized to `precision`.

    `load_weights` is called on each module before that module is converted, so that a large
    model's float32 weights are never all in memory at once.
    """
    target_device = torch.device(device)
    convert_module = BACKENDS[target_device.type]
    dtype = torch.float32 if training or precision == "int8" else getattr(torch, precision)

    def convert_children(module: nn.Module) -> None:
        if load_weights is not None:
            load_weights(module)
        for name, child in list(module.named_children()):
            convert_children(child)
            setattr(module, name, convert_module(child, target_device, precision, training))
        module.to(target_device, dtype)

    network.requires_grad_(training)
    convert_children(network)
    network.train(training)
