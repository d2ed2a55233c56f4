"""The three GEMMs of a linear layer in int8 training: output, input gradient, weight gradient.

Weights and their updates stay in float32, and are quantized again for each GEMM.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from antiphon.nn.cpu.attention import softmax_in_place
from antiphon.nn.cpu.column_quantization import pack_columns, quantize_gradient
from antiphon.nn.cpu.gemm import multiply_packed, pack_weights
from antiphon.nn.cpu.projection import NO_TRANSFORM, quantize_rows
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel
from antiphon.nn.projection import LinearOps, Projection


@compile_kernel("void(f4[:, ::1], i8)")
def _apply_softmax(logits: Any, vocab_size: int) -> None:
    softmax_in_place(logits, vocab_size, 1.0)


class Int8LinearOps(LinearOps):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._weight = weight.detach().numpy()
        self._output_size, self._input_size = weight.shape
        depth = self._input_size + -self._input_size % VECTOR_WIDTH
        self._channel_scale = np.ones((1, depth), np.float32)
        bias_array = np.empty(0, np.float32) if bias is None else bias.detach().numpy()
        self._packed_weight = pack_weights(self._weight, self._channel_scale, bias_array)

    @staticmethod
    def apply_linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if torch.is_grad_enabled():
            return _LinearFunction.apply(states, weight, bias)
        return Int8LinearOps(weight, bias).compute_output(states)

    def compute_output(self, states: Tensor) -> Tensor:
        return self._compute_padded_output(states)[:, : self._output_size]

    def compute_probabilities(self, states: Tensor) -> Tensor:
        logits = self._compute_padded_output(states)
        _apply_softmax(logits.numpy(), self._output_size)
        return logits[:, : self._output_size]

    def compute_gradients(
        self, states: Tensor, output_gradient: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        return self.compute_packed_gradients(pack_columns(states.detach().numpy()), output_gradient)

    def compute_packed_gradients(
        self, packed_states: Any, output_gradient: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run `compute_gradients` on states that `pack_columns` has already packed."""
        by_row, by_column, bias_grad = quantize_gradient(output_gradient.numpy())
        input_grad = _multiply_quantized(by_row, self._packed_transpose)[:, : self._input_size]
        weight_grad = _multiply_quantized(by_column, packed_states)[:, : self._input_size]
        return input_grad, weight_grad, torch.from_numpy(bias_grad)

    def _compute_padded_output(self, states: Tensor) -> Tensor:
        inputs = states.detach().numpy()
        rows = quantize_rows(inputs, NO_TRANSFORM, 0, self._input_size, self._channel_scale)
        return _multiply_quantized(rows, self._packed_weight)

    @cached_property
    def _packed_transpose(self) -> tuple[Any, Any]:
        return pack_columns(self._weight)


class TrainableInt8Projection(Projection):
    linear_ops = Int8LinearOps


def _multiply_quantized(rows: Any, packed: Any) -> Tensor:
    (quantized, row_params), (panels, column_params) = rows, packed
    output = torch.empty(len(quantized), column_params.shape[1])
    multiply_packed(quantized, row_params, panels, column_params, output.numpy())
    return output


class _LinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # Pack now: the states are still in the CPU cache, and int8 takes a quarter of the memory.
        ctx.packed_states = pack_columns(states.detach().numpy())
        ctx.linear_ops, ctx.has_bias = Int8LinearOps(weight, bias), bias is not None
        return ctx.linear_ops.compute_output(states)

    @staticmethod
    def backward(ctx: Any, *output_grads: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        input_grad, weight_grad, bias_grad = ctx.linear_ops.compute_packed_gradients(
            ctx.packed_states, output_grads[0].contiguous()
        )
        return input_grad, weight_grad, bias_grad if ctx.has_bias else None
