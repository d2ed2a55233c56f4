"""A pre-norm Transformer layer as one kernel, composed of the projection and attention kernels."""

from typing import Any

import numpy as np

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.attention import compute_float16_attention
from antiphon.nn.cpu.projection import OPERAND_TYPES, compute_projection
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel, inline_function

# `AttentionMetadata.query_offsets`, `key_rows` and `key_counts`.
_METADATA_TYPE = "Tuple((i8[::1], i8[:, ::1], i8[::1]))"


@inline_function
def _store_key_values(qkv: Any, phasors: Any, positions: Any, cache: Any, slots: Any) -> None:
    """Apply rotary encoding in place, if there are `phasors`. Store keys and values in `slots`."""
    size, pair_count = cache.shape[1] // 2, phasors.shape[1]
    for row in range(len(qkv)):
        for head in range(size // pair_count if pair_count else 0):  # of queries, then of keys
            channels, factors = qkv[row, 2 * head * pair_count :], phasors[positions[row]]
            for pair in range(pair_count):
                real, imaginary, factor = channels[2 * pair], channels[2 * pair + 1], factors[pair]
                channels[2 * pair] = real * factor.real - imaginary * factor.imag
                channels[2 * pair + 1] = real * factor.imag + imaginary * factor.real
        for channel in range(0, 2 * size, VECTOR_WIDTH):
            values = simd.load_vector(qkv, row, size + channel)
            simd.store_vector(cache, slots[row], channel, values)


@compile_kernel(
    f"f4[:, ::1](f4[:, ::1], UniTuple({OPERAND_TYPES}, 6), i8, f8, f4[:, :], c8[:, ::1], i8[::1],"
    f" i8[::1], UniTuple(i2[:, ::1], 2), UniTuple({_METADATA_TYPE}, 2))"
)
def apply_layer(
    states: Any,  # [rows, hidden_size], possibly with zero columns after it, as in the result
    projections: Any,  # each block's input and output `Int8Projection.operands`
    head_count: int,
    scale: float,
    relative_bias: Any,  # as for `compute_attention`
    phasors: Any,  # [positions, head_dim / 2] for rotary encoding, and otherwise empty
    positions: Any,  # [rows]
    slots: Any,  # [rows]: the rows of `key_values[0]` that this call writes
    key_values: Any,  # for self-attention and cross-attention; the second is empty in an encoder
    metadata: Any,  # for self-attention and cross-attention
) -> Any:
    """Apply the residual blocks: self-attention (0), cross-attention (1) and feed-forward (2)."""
    row_count, inner_size = len(states), key_values[0].shape[1] // 2
    for block in range(3):
        if block == 1 and not len(key_values[1]):
            continue
        first, second = projections[2 * block], projections[2 * block + 1]
        inner = np.empty((row_count, first[-1].shape[1]), np.float32)
        compute_projection(states, first, states[:0], inner)
        if block == 0:
            _store_key_values(inner, phasors, positions, key_values[0], slots)
        if block < 2:
            queries, inner = inner[:, :inner_size], np.empty((row_count, inner_size), np.float32)
            query_offsets, key_rows, key_counts = metadata[block]
            compute_float16_attention(
                queries,
                key_values[block],
                query_offsets,
                key_rows,
                key_counts,
                False,
                head_count,
                scale,
                relative_bias[: len(relative_bias) if block == 0 else 0],
                inner,
            )
        output = np.empty((row_count, second[-1].shape[1]), np.float32)
        compute_projection(inner, second, states, output)
        states = output
    return states
