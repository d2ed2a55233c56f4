"""The int8 GEMM for inputs that are mostly zero, as they are after ReLU in a pretrained model.

A sparse row adds up only the weights of its nonzero channels. The sums are integers that float32
represents exactly, so the result is that of `multiply_packed`.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.gemm import BIAS, SCALE, allocate_aligned, multiply_packed, unpack_weights
from antiphon.nn.cpu.simd import VECTOR_WIDTH, inline_function
from antiphon.runtime.cpu_features import INSTRUCTION_SET

assert INSTRUCTION_SET is not None
BLOCK_COLUMNS = 64  # four vectors
NO_SPARSE_WEIGHTS = np.empty((0, BLOCK_COLUMNS), np.int8)
# The fraction of nonzero channels above which the dense GEMM is faster.
_MAX_DENSITY = 1 / 8
# With a dot-product instruction, the dense GEMM is too fast for this to save time.
USES_SPARSE_GEMM = INSTRUCTION_SET.name == "AVX2"
_MAX_EXACT_TERMS = 2**24 // (255 * 127)
trailing_zeros: Any = numbers.trailing_zeros


def pack_sparse_weights(panels: NDArray[np.int8]) -> NDArray[np.int8]:
    """Copy `panels` to [blocks * depth, BLOCK_COLUMNS]: a cache line per block and channel."""
    weights = unpack_weights(panels)
    blocks = weights.reshape(-1, BLOCK_COLUMNS, weights.shape[1]).transpose(0, 2, 1)
    packed = allocate_aligned(weights.size // BLOCK_COLUMNS, BLOCK_COLUMNS, np.int8)
    packed.reshape(blocks.shape)[:] = blocks
    return packed


@inline_function
def _list_nonzero_channels(inputs: Any, row: int, limit: int, channels: Any, levels: Any) -> int:
    """Fill `channels[row]` and `levels[row]`. Return their count, or -1 if it exceeds `limit`."""
    count = 0
    for start in range(0, inputs.shape[1], VECTOR_WIDTH):
        mask = simd.compare_greater(simd.load_vector(inputs, row, start), 0.0)
        while mask:
            if count == limit:
                return -1
            channel = start + trailing_zeros(mask)
            channels[row, count], levels[row, count] = channel, inputs[row, channel]
            mask, count = mask & (mask - 1), count + 1
    return count


@inline_function
def multiply_sparse(
    inputs: Any, row_params: Any, panels: Any, sparse_weights: Any, column_params: Any, output: Any
) -> None:
    """Compute `multiply_packed` for `inputs` whose zero point is 0, and overwrite those inputs."""
    row_count, depth = inputs.shape
    limit = min(int(_MAX_DENSITY * depth), _MAX_EXACT_TERMS)
    channels = np.empty((row_count, limit), np.int32)
    levels, scales = np.empty((row_count, limit), np.float32), np.empty(row_count, np.float32)
    counts, dense_count = np.empty(row_count, np.int64), 0
    # Dense rows are moved to the front for one GEMM, and their results are then moved back.
    for row in range(row_count):
        counts[row] = _list_nonzero_channels(inputs, row, limit, channels, levels)
        scales[row] = row_params[row, 0]
        if counts[row] < 0:
            for channel in range(0, depth if dense_count < row else 0, VECTOR_WIDTH):
                values = simd.load_vector(inputs, row, channel)
                simd.store_vector(inputs, dense_count, channel, values)
            row_params[dense_count, 0] = scales[row]
            dense_count += 1
    multiply_packed(inputs[:dense_count], row_params, panels, column_params, output)
    for row in range(row_count - 1, -1, -1):
        if counts[row] < 0:
            dense_count -= 1
            for column in range(0, output.shape[1], VECTOR_WIDTH):
                values = simd.load_vector(output, dense_count, column)
                simd.store_vector(output, row, column, values)

    # Hardware cannot predict the channels, so each block's weights are prefetched a block ahead.
    for row in range(row_count):
        for index in range(counts[row]):
            simd.prefetch_line(sparse_weights, channels[row, index], 0)
    for start in range(0, output.shape[1], BLOCK_COLUMNS):
        weights = sparse_weights[start // BLOCK_COLUMNS * depth :]
        for row in range(row_count):
            if counts[row] < 0:
                continue
            a = b = c = d = simd.broadcast_scalar(0.0)
            for index in range(counts[row]):
                level, channel = levels[row, index], channels[row, index]
                simd.prefetch_line(weights, depth + channel, 0)
                a = simd.multiply_add(level, simd.load_vector(weights, channel, 0), a)
                b = simd.multiply_add(level, simd.load_vector(weights, channel, 16), b)
                c = simd.multiply_add(level, simd.load_vector(weights, channel, 32), c)
                d = simd.multiply_add(level, simd.load_vector(weights, channel, 48), d)
            column = start
            for sums in (a, b, c, d):
                scale = simd.load_vector(column_params, SCALE, column) * scales[row]
                bias = simd.load_vector(column_params, BIAS, column)
                simd.store_vector(output, row, column, simd.multiply_add(sums, scale, bias))
                column += VECTOR_WIDTH
