"""The CUDA backend's choice of layers."""

import torch
from torch import nn

from antiphon.nn.additive_attention import AdditiveAttention
from antiphon.nn.attention import Attention
from antiphon.nn.cuda.attention import StaticAdditiveAttention, StaticAttention
from antiphon.nn.cuda.lstm import FusedLSTM
from antiphon.nn.cuda.output_projection import TiledOutputProjection
from antiphon.nn.lstm import LSTM
from antiphon.nn.projection import Projection
from antiphon.runtime.config import Precision


def convert_module(
    module: nn.Module, device: torch.device, precision: Precision, training: bool
) -> nn.Module:
    """Return the CUDA implementation of `module`, or `module` itself if there is none."""
    if training:
        return _convert_for_training(module, device, precision)
    if isinstance(module, Attention):
        return StaticAttention.from_attention(module)
    if isinstance(module, AdditiveAttention):
        return StaticAdditiveAttention(module)
    if isinstance(module, Projection) and module.computes_logits:
        return TiledOutputProjection.from_projection(module)
    return module


def _convert_for_training(
    module: nn.Module, device: torch.device, precision: Precision
) -> nn.Module:
    if isinstance(module, LSTM):
        return FusedLSTM(module)
    if isinstance(module, Attention) and precision == "bfloat16" and _has_flash_attention(device):
        from antiphon.nn.cuda.flash_attention import FlashAttention

        if FlashAttention.is_supported(module):
            return FlashAttention.from_attention(module)
    return module


def _has_flash_attention(device: torch.device) -> bool:
    is_built = torch.backends.cuda.is_flash_attention_available()
    return is_built and torch.cuda.get_device_capability(device) >= (8, 0)
