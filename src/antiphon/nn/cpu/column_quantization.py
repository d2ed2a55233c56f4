"""Per-column quantization, for the backward GEMMs that reduce over a matrix's rows.

Gradients use stochastic rounding. Most of their entries are far below one quantization step, and
rounding to nearest would zero them, so the logits of unlikely tokens would never decrease.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.gemm import (
    BIAS,
    HAS_INT16_SUMS,
    PANEL_COLUMNS,
    SCALE,
    WEIGHT_SUM,
    allocate_aligned,
    interleave_quads,
)
from antiphon.nn.cpu.simd import VECTOR_WIDTH, SimdVector, compile_kernel, inline_function

# Each row reads this table at a different offset, so stochastic rounding needs no RNG state.
_NOISE_PERIOD = 4096
_NOISE = np.random.default_rng(0).random((1, _NOISE_PERIOD + VECTOR_WIDTH), np.float32)
# Rows are transposed in blocks of this size, which fills one cache line per column.
_BLOCK_SIZE = 4 * VECTOR_WIDTH


def _round_up_to_block(length: int) -> int:
    return length + -length % _BLOCK_SIZE


def pack_columns(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Pack `matrix.T` as `gemm.pack_weights` does, with no bias and no transposed copy."""
    panel_count = -(-matrix.shape[1] // PANEL_COLUMNS)
    panels = allocate_aligned(panel_count, _round_up_to_block(len(matrix)) * PANEL_COLUMNS, np.int8)
    column_params = np.zeros((BIAS + 1, panel_count * PANEL_COLUMNS), np.float32)
    _pack_columns(matrix, panels.view(np.int32), column_params)
    return panels, column_params


@inline_function
def _load_padded(matrix: Any, row: int, column: int) -> SimdVector:
    """Load a vector, with zeros beyond the last row and the last column."""
    return simd.load_masked(matrix, row, column, matrix.shape[1] * (row < len(matrix)), 0.0)


@inline_function
def _compute_abs(values: SimdVector) -> SimdVector:
    return simd.elementwise_max(values, 0.0 - values)


@inline_function
def _compute_limit(a: SimdVector, b: SimdVector, c: SimdVector, d: SimdVector) -> SimdVector:
    """Return the value to map to 127. On AVX2, same-sign levels must sum to at most 124."""
    abs_a, abs_b, abs_c, abs_d = _compute_abs(a), _compute_abs(b), _compute_abs(c), _compute_abs(d)
    if not HAS_INT16_SUMS:
        return simd.elementwise_max(
            simd.elementwise_max(abs_a, abs_b), simd.elementwise_max(abs_c, abs_d)
        )
    return (abs_a + abs_b + abs_c + abs_d + _compute_abs(a + b + c + d)) * (127 / 124 / 2)


@compile_kernel("void(f4[:, :], i4[:, ::1], f4[:, ::1])")
def _pack_columns(matrix: Any, panels: Any, column_params: Any) -> None:
    depth, column_count = 4 * panels.shape[1] // PANEL_COLUMNS, column_params.shape[1]
    limits = np.full((1, column_count), 1e-20, np.float32)
    for quad in range(depth // 4):
        row = 8 * (quad // 2) + 2 * (quad % 2)  # AVX2 adds rows +0, +1, +4 and +5 in int16
        for column in range(0, column_count, VECTOR_WIDTH):
            a, b = _load_padded(matrix, row, column), _load_padded(matrix, row + 1, column)
            c, d = _load_padded(matrix, row + 4, column), _load_padded(matrix, row + 5, column)
            limit = _compute_limit(a, b, c, d)
            limit = simd.elementwise_max(limit, simd.load_vector(limits, 0, column))
            simd.store_vector(limits, 0, column, limit)
    column_params[SCALE] = limits[0] / 127
    factors = np.float32(127) / limits
    for row in range(0, depth, 4):
        for column in range(0, column_count, VECTOR_WIDTH):
            factor = simd.load_vector(factors, 0, column)
            a = simd.round_nearest(_load_padded(matrix, row, column) * factor)
            b = simd.round_nearest(_load_padded(matrix, row + 1, column) * factor)
            c = simd.round_nearest(_load_padded(matrix, row + 2, column) * factor)
            d = simd.round_nearest(_load_padded(matrix, row + 3, column) * factor)
            offset = row // 4 * PANEL_COLUMNS + column % PANEL_COLUMNS
            simd.store_packed_bytes(panels, column // PANEL_COLUMNS, offset, a, b, c, d)
            sums = simd.load_vector(column_params, WEIGHT_SUM, column) + (a + b) + (c + d)
            simd.store_vector(column_params, WEIGHT_SUM, column, sums)
    interleave_quads(panels)


def quantize_gradient(gradient: NDArray[np.float32]) -> tuple[Any, Any, NDArray[np.float32]]:
    """Quantize `gradient` [rows, columns] and its transpose, each as (bytes, row parameters).

    Also returns the sum of each column, which is the bias gradient.
    """
    row_count, column_count = gradient.shape
    padded_rows, padded_columns = _round_up_to_block(row_count), _round_up_to_block(column_count)
    row_bytes = allocate_aligned(row_count, padded_columns, np.uint8)
    row_params = np.empty((row_count, 2), np.float32)
    column_bytes = allocate_aligned(padded_columns, padded_rows, np.uint8)
    column_params = np.empty((padded_columns, 2), np.float32)
    maxima = np.full((1, padded_columns), 1e-20, np.float32)
    sums = np.zeros((1, padded_columns), np.float32)
    _quantize_rows(gradient, _NOISE, row_bytes, row_params, maxima, sums)
    _quantize_columns(gradient, _NOISE, maxima, column_bytes.view(np.int32), column_params)
    by_column = column_bytes[:column_count], column_params
    return (row_bytes, row_params), by_column, sums[0, :column_count]


@inline_function
def _load_dithered(matrix: Any, noise: Any, row: int, column: int, factor: Any) -> SimdVector:
    """Return levels that truncate to the range 1 to 255, with the zero point at 128."""
    dither = simd.load_vector(noise, 0, (row * 1597 + column) & (_NOISE_PERIOD - 1))
    return simd.multiply_add(_load_padded(matrix, row, column), factor, dither + 128.0)


@compile_kernel("void(f4[:, :], f4[:, ::1], u1[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def _quantize_rows(
    gradient: Any, noise: Any, quantized: Any, row_params: Any, column_maxima: Any, column_sums: Any
) -> None:
    """Quantize each row, and accumulate `column_maxima` and `column_sums` in the same pass."""
    for row in range(len(gradient)):
        row_maxima = simd.broadcast_scalar(1e-20)
        for column in range(0, quantized.shape[1], VECTOR_WIDTH):
            values = _load_padded(gradient, row, column)
            magnitudes = _compute_abs(values)
            row_maxima = simd.elementwise_max(row_maxima, magnitudes)
            maxima = simd.elementwise_max(simd.load_vector(column_maxima, 0, column), magnitudes)
            simd.store_vector(column_maxima, 0, column, maxima)
            sums = simd.load_vector(column_sums, 0, column) + values
            simd.store_vector(column_sums, 0, column, sums)
        factor = np.float32(126.9) / simd.reduce_max(row_maxima)
        for column in range(0, quantized.shape[1], VECTOR_WIDTH):
            levels = _load_dithered(gradient, noise, row, column, factor)
            simd.store_vector(quantized, row, column, levels)
        row_params[row, 0], row_params[row, 1] = 1 / factor, -128


@compile_kernel("void(f4[:, :], f4[:, ::1], f4[:, ::1], i4[:, ::1], f4[:, ::1])")
def _quantize_columns(gradient: Any, noise: Any, maxima: Any, quads: Any, params: Any) -> None:
    column_count, row_count = len(quads), 4 * quads.shape[1]
    factors = np.float32(126.9) / maxima
    params[:, 0], params[:, 1] = 1 / factors[0], -128
    block = np.empty((VECTOR_WIDTH, column_count + VECTOR_WIDTH), np.int32)
    for start in range(0, row_count, _BLOCK_SIZE):
        for quad in range(VECTOR_WIDTH):
            row = start + 4 * quad
            for column in range(0, column_count, VECTOR_WIDTH):
                factor = simd.load_vector(factors, 0, column)
                a = _load_dithered(gradient, noise, row, column, factor)
                b = _load_dithered(gradient, noise, row + 1, column, factor)
                c = _load_dithered(gradient, noise, row + 2, column, factor)
                d = _load_dithered(gradient, noise, row + 3, column, factor)
                simd.store_packed_bytes(block, quad, column, a, b, c, d)
        for column in range(0, column_count, VECTOR_WIDTH):
            simd.transpose_block(block, column, quads, start // 4)
