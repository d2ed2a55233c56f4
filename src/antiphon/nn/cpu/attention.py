"""`Attention` as kernels that index keys in place, without padding, gathering or copying."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from antiphon.nn.attention import Attention, AttentionMetadata
from antiphon.nn.cpu import simd
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel, inline_function

NO_BIAS = np.empty((0, 0), np.float32)
# The Numba types of the values that `get_kernel_arguments` returns.
KERNEL_ARGUMENT_TYPES = "i8[::1], i8[:, :], i8[::1], b1, i8, f8"


class RaggedAttention(Attention):
    """Inference-only attention with a float16 cache."""

    @staticmethod
    def is_supported(attention: Attention) -> bool:
        return attention.head_dim % VECTOR_WIDTH == 0

    def to_cache_format(self, key_values: Tensor) -> Tensor:
        # The kernel is bound by reading keys and values, so they are stored in half precision.
        return key_values.half().view(torch.int16)

    def forward(
        self,
        queries: Tensor,
        key_values: Tensor,
        metadata: AttentionMetadata,
        bias: Tensor | None = None,
    ) -> Tensor:
        context = torch.empty(queries.shape)
        compute_float16_attention(
            queries.numpy(),
            key_values.numpy(),
            *get_kernel_arguments(self, metadata),
            NO_BIAS if bias is None else bias.numpy(),
            context.numpy(),
        )
        return context


def get_kernel_arguments(attention: Attention, metadata: AttentionMetadata) -> tuple[Any, ...]:
    """Return the arguments of `compute_attention` from `query_offsets` to `scale`."""
    indices = metadata.query_offsets, metadata.key_rows, metadata.key_counts
    return *indices, metadata.causal, attention.head_count, attention.scale


@inline_function
def _get_four_rows(rows: Any, start: int) -> tuple[int, int, int, int]:
    """Return `rows[start : start + 4]`, padded with the last row, for loops unrolled by four."""
    last = len(rows) - 1
    second, third, fourth = min(start + 1, last), min(start + 2, last), min(start + 3, last)
    return rows[start], rows[second], rows[third], rows[fourth]


@inline_function
def compute_dot_products(
    queries: Any, row: int, matrix: Any, rows: Any, offset: int, products: Any
) -> None:
    """Set `products[head, k]` to that head of `queries[row]` · `matrix[rows[k], offset:]`."""
    head_dim = queries.shape[1] // len(products)
    for start in range(0, len(rows), 4):
        a, b, c, d = _get_four_rows(rows, start)
        for head in range(len(products)):
            sum_a = sum_b = sum_c = sum_d = simd.broadcast_scalar(0.0)
            for channel in range(head * head_dim, (head + 1) * head_dim, VECTOR_WIDTH):
                query, column = simd.load_vector(queries, row, channel), offset + channel
                sum_a = simd.multiply_add(query, simd.load_vector(matrix, a, column), sum_a)
                sum_b = simd.multiply_add(query, simd.load_vector(matrix, b, column), sum_b)
                sum_c = simd.multiply_add(query, simd.load_vector(matrix, c, column), sum_c)
                sum_d = simd.multiply_add(query, simd.load_vector(matrix, d, column), sum_d)
            simd.store_four_sums(products, head, start, sum_a, sum_b, sum_c, sum_d)


@inline_function
def softmax_in_place(scores: Any, length: int, scale: float) -> None:
    """Replace each row of `scores[:, :length]` by `softmax(scale * row)`.

    The columns from `length` to the next multiple of `VECTOR_WIDTH` become negligibly small.
    """
    for row in range(len(scores)):
        row_max, sums = simd.compute_row_max(scores, row, length), simd.broadcast_scalar(0.0)
        for start in range(0, length, VECTOR_WIDTH):
            values = simd.load_masked(scores, row, start, length, -np.inf)
            exponentials = simd.approximate_exp((values - row_max) * scale)
            simd.store_vector(scores, row, start, exponentials)
            sums = sums + exponentials
        factor = 1 / simd.reduce_sum(sums)
        for start in range(0, length, VECTOR_WIDTH):
            simd.store_vector(scores, row, start, simd.load_vector(scores, row, start) * factor)


@inline_function
def store_weighted_sum(
    weights: Any, matrix: Any, rows: Any, offset: int, output: Any, row: int
) -> None:
    """Set each head of `output[row]` to `weights[head] @ matrix[rows, offset:]` for that head."""
    for channel in range(0, output.shape[1], VECTOR_WIDTH):
        simd.store_vector(output, row, channel, 0.0)
    add_weighted_sum(weights, matrix, rows, offset, output, row)


@inline_function
def add_weighted_sum(
    weights: Any, matrix: Any, rows: Any, offset: int, output: Any, row: int
) -> None:
    """Add the result of `store_weighted_sum` to `output[row]`."""
    head_dim = output.shape[1] // len(weights)
    for start in range(0, len(rows), 4):
        a, b, c, d = _get_four_rows(rows, start)
        for head in range(len(weights)):
            weight_a, weight_b = weights[head, start], weights[head, start + 1]
            weight_c, weight_d = weights[head, start + 2], weights[head, start + 3]
            for channel in range(head * head_dim, (head + 1) * head_dim, VECTOR_WIDTH):
                sums, column = simd.load_vector(output, row, channel), offset + channel
                sums = simd.multiply_add(weight_a, simd.load_vector(matrix, a, column), sums)
                sums = simd.multiply_add(weight_b, simd.load_vector(matrix, b, column), sums)
                sums = simd.multiply_add(weight_c, simd.load_vector(matrix, c, column), sums)
                sums = simd.multiply_add(weight_d, simd.load_vector(matrix, d, column), sums)
                simd.store_vector(output, row, channel, sums)


def compute_attention(
    queries: Any,
    key_values: Any,
    query_offsets: Any,
    key_rows: Any,
    key_counts: Any,
    causal: bool,
    head_count: int,
    scale: float,
    bias: Any,
    context: Any,
) -> None:
    """Write the result of `Attention.forward` to `context`. Compiled once per cache dtype."""
    weights = np.empty((head_count, key_rows.shape[1] + VECTOR_WIDTH), np.float32)
    max_distance, inverse_scale = bias.shape[1] // 2, np.float32(1 / scale)
    for group in range(len(key_counts)):
        end = query_offsets[group + 1]
        for row in range(query_offsets[group], end):
            position = key_counts[group] - (end - row)
            visible_rows = key_rows[group, : position + 1 if causal else key_counts[group]]
            compute_dot_products(queries, row, key_values, visible_rows, 0, weights)
            for key in range(len(visible_rows) if len(bias) else 0):
                column = min(max(key - position, -max_distance), max_distance) + max_distance
                for head in range(head_count):
                    weights[head, key] += bias[head, column] * inverse_scale
            softmax_in_place(weights, len(visible_rows), scale)
            store_weighted_sum(weights, key_values, visible_rows, queries.shape[1], context, row)


compute_float16_attention = compile_kernel(
    f"void(f4[:, :], i2[:, :], {KERNEL_ARGUMENT_TYPES}, f4[:, :], f4[:, ::1])"
)(compute_attention)
