"""Unpadded attention for training. In torch's kernel, padding takes half a small model's step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from antiphon.nn.attention import Attention, AttentionMetadata
from antiphon.nn.cpu import simd
from antiphon.nn.cpu.attention import (
    KERNEL_ARGUMENT_TYPES,
    NO_BIAS,
    RaggedAttention,
    add_weighted_sum,
    compute_attention,
    compute_dot_products,
    get_kernel_arguments,
    softmax_in_place,
    store_weighted_sum,
)
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel, inline_function

_compute_float32_attention = compile_kernel(
    f"void(f4[:, :], f4[:, :], {KERNEL_ARGUMENT_TYPES}, f4[:, :], f4[:, ::1])"
)(compute_attention)


class TrainableAttention(Attention):
    is_supported = staticmethod(RaggedAttention.is_supported)

    def forward(
        self,
        queries: Tensor,
        key_values: Tensor,
        metadata: AttentionMetadata,
        bias: Tensor | None = None,
    ) -> Tensor:
        if bias is not None:  # the kernel does not compute the gradient of the bias
            return super().forward(queries, key_values, metadata, bias)
        arguments = get_kernel_arguments(self, metadata)
        return _AttentionFunction.apply(queries.float(), key_values.float(), arguments)


class _AttentionFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, key_values: Tensor, arguments: tuple[Any, ...]
    ) -> Tensor:
        ctx.save_for_backward(queries, key_values)
        ctx.arguments = arguments
        context = torch.empty(queries.shape)
        inputs = queries.detach().numpy(), key_values.detach().numpy()
        _compute_float32_attention(*inputs, *arguments, NO_BIAS, context.numpy())
        return context

    @staticmethod
    def backward(ctx: Any, *output_grads: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, key_values = (tensor.detach() for tensor in ctx.saved_tensors)
        query_grad, key_value_grad = torch.empty(queries.shape), torch.zeros(key_values.shape)
        _compute_attention_gradients(
            queries.numpy(),
            key_values.numpy(),
            *ctx.arguments,
            output_grads[0].contiguous().numpy(),
            query_grad.numpy(),
            key_value_grad.numpy(),
        )
        return query_grad, key_value_grad, None


@inline_function
def _softmax_backward(weights: Any, gradients: Any, length: int, scale: float) -> None:
    """Replace `gradients` of the attention `weights` by the gradients of the unscaled scores."""
    for head in range(len(weights)):
        sums = simd.broadcast_scalar(0.0)
        for start in range(0, length, VECTOR_WIDTH):
            gradient = simd.load_masked(gradients, head, start, length, 0.0)
            sums = simd.multiply_add(gradient, simd.load_vector(weights, head, start), sums)
        mean = simd.reduce_sum(sums)
        for start in range(0, length, VECTOR_WIDTH):
            centered = simd.load_masked(gradients, head, start, length, mean) - mean
            gradient = centered * simd.load_vector(weights, head, start) * scale
            simd.store_vector(gradients, head, start, gradient)


@compile_kernel(
    f"void(f4[:, :], f4[:, :], {KERNEL_ARGUMENT_TYPES}, f4[:, ::1], f4[:, ::1], f4[:, ::1])"
)
def _compute_attention_gradients(
    queries: Any,
    key_values: Any,
    query_offsets: Any,
    key_rows: Any,
    key_counts: Any,
    causal: bool,
    head_count: int,
    scale: float,
    context_grad: Any,
    query_grad: Any,
    key_value_grad: Any,
) -> None:
    """Recompute the attention weights, which is cheaper than saving them, and backpropagate."""
    weights = np.empty((head_count, key_rows.shape[1] + VECTOR_WIDTH), np.float32)
    score_grad, value_offset = np.empty_like(weights), queries.shape[1]
    key_grad, value_grad = key_value_grad[:, :value_offset], key_value_grad[:, value_offset:]
    for group, key_count in enumerate(key_counts):
        rows = np.arange(query_offsets[group], query_offsets[group + 1])
        # `weights` and `score_grad` as [key, head, query], for the sums over queries.
        by_key = np.zeros((2, key_count, head_count, len(rows) + 4), np.float32)
        for index, row in enumerate(rows):
            visible_rows = key_rows[group, : key_count - (len(rows) - index - 1 if causal else 0)]
            compute_dot_products(queries, row, key_values, visible_rows, 0, weights)
            softmax_in_place(weights, len(visible_rows), scale)
            compute_dot_products(
                context_grad, row, key_values, visible_rows, value_offset, score_grad
            )
            _softmax_backward(weights, score_grad, len(visible_rows), scale)
            store_weighted_sum(score_grad, key_values, visible_rows, 0, query_grad, row)
            for key in range(len(visible_rows)):
                for head in range(head_count):
                    by_key[0, key, head, index] = weights[head, key]
                    by_key[1, key, head, index] = score_grad[head, key]
        for key in range(key_count):
            first = max(0, key + len(rows) - key_count) if causal else 0
            query_rows, row = rows[first:], key_rows[group, key]
            add_weighted_sum(
                by_key[0, key, :, first:], context_grad, query_rows, 0, value_grad, row
            )
            add_weighted_sum(by_key[1, key, :, first:], queries, query_rows, 0, key_grad, row)
