"""The CPU backend's choice of layers. Kernels are imported lazily, since that compiles them."""

import torch
from torch import nn

from antiphon.nn.attention import Attention
from antiphon.nn.logits_ops import LogitsOps
from antiphon.nn.projection import Projection
from antiphon.runtime.config import Precision


def convert_module(
    module: nn.Module, device: torch.device, precision: Precision, training: bool
) -> nn.Module:
    """Return the CPU implementation of `module`, or `module` itself if there is none."""
    if training:
        return _convert_for_training(module, precision) if _has_kernels() else module
    return _convert_for_int8_inference(module) if precision == "int8" else module


def compile_kernels() -> None:
    """Compile the training and inference kernels, or load them from Numba's cache."""
    if _has_kernels():
        from antiphon.nn.cpu import attention_backward, gemm_backward, logits_ops, transformer_layer  # noqa: F401


def _has_kernels() -> bool:
    from antiphon.runtime.cpu_features import INSTRUCTION_SET

    return INSTRUCTION_SET is not None


def _convert_for_int8_inference(module: nn.Module) -> nn.Module:
    from antiphon.nn.cpu.attention import RaggedAttention
    from antiphon.nn.cpu.logits_ops import SimdLogitsOps
    from antiphon.nn.cpu.projection import Int8Projection

    if isinstance(module, Projection):
        return Int8Projection(module)
    if isinstance(module, Attention) and RaggedAttention.is_supported(module):
        return RaggedAttention.from_attention(module)
    if isinstance(module, LogitsOps):
        return SimdLogitsOps()
    return module


def _convert_for_training(module: nn.Module, precision: Precision) -> nn.Module:
    from antiphon.nn.cpu.attention_backward import TrainableAttention

    if isinstance(module, Attention) and TrainableAttention.is_supported(module):
        return TrainableAttention.from_attention(module)
    if isinstance(module, Projection) and precision == "int8":
        from antiphon.nn.cpu.gemm_backward import TrainableInt8Projection

        return TrainableInt8Projection.from_projection(module)
    return module
