"""The int8 GEMM: weight packing and the register-tiled microkernel.

Weights are packed into panels of `PANEL_COLUMNS` output columns. Within a panel, each quad (four
consecutive input channels) stores its four bytes for every column, which is the order in which the
dot-product instructions read them. For I8MM, two consecutive quads store their eight bytes for
every column. `depth` is the number of input channels after padding.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.simd import INT32, Matrix, compile_kernel, define_intrinsic, emit_broadcast
from antiphon.nn.cpu.tile import CACHE_LINE as CACHE_LINE
from antiphon.nn.cpu.tile import INDEX, Tile, create_tile_emitter
from antiphon.runtime.cpu_features import CPU_FEATURES, INSTRUCTION_SET

assert INSTRUCTION_SET is not None, "the int8 kernels require AVX2, SDOT or I8MM"
_EMITTER = create_tile_emitter(INSTRUCTION_SET, CPU_FEATURES)
_LANE_COUNT, _QUADS_PER_REGISTER = INSTRUCTION_SET.lanes, _EMITTER.quads_per_register
TILE_ROWS, PANEL_COLUMNS = INSTRUCTION_SET.tile_rows, INSTRUCTION_SET.panel_width
HAS_INT16_SUMS = INSTRUCTION_SET.has_int16_sums

_OUTPUT_VECTOR = ir.VectorType(ir.FloatType(), _LANE_COUNT)
# The rows of `column_params` [3, columns], which dequantizes the integer sums.
SCALE, WEIGHT_SUM, BIAS = range(3)
# The size of a block of quantized input rows, chosen to stay in the L2 cache.
_BLOCK_BYTES = 1 << 18


def allocate_aligned(row_count: int, column_count: int, dtype: Any) -> NDArray[Any]:
    """Allocate an uninitialized matrix on a cache-line boundary, to avoid split vector loads."""
    byte_count = row_count * column_count * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return buffer[start : start + byte_count].view(dtype).reshape(row_count, column_count)


def pack_weights(
    weight: NDArray[np.float32], channel_scale: NDArray[np.float32], bias: NDArray[np.float32]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Quantize `weight * channel_scale` per output column. Return the panels and `column_params`.

    `weight` is [output_size, input_size]. `channel_scale` is [1, depth], zero-padded to a multiple
    of `VECTOR_WIDTH`.
    """
    panel_count = -(-len(weight) // PANEL_COLUMNS)
    panels = allocate_aligned(panel_count, channel_scale.shape[1] * PANEL_COLUMNS, np.int8)
    panels.fill(0)
    column_params = np.zeros((3, panel_count * PANEL_COLUMNS), np.float32)
    column_params[BIAS, : len(bias)] = bias
    _pack_weights(weight, channel_scale, panels.view(np.int32), column_params)
    return panels, column_params


def unpack_weights(panels: NDArray[np.int8]) -> NDArray[np.int8]:
    """Copy `panels` to the layout [columns, depth], which `multiply_element` reads."""
    shape = len(panels), -1, PANEL_COLUMNS, _QUADS_PER_REGISTER
    quads = panels.view(np.int32).reshape(shape).transpose(0, 2, 1, 3)
    depth = panels.shape[1] // PANEL_COLUMNS
    weights = allocate_aligned(len(panels) * PANEL_COLUMNS, depth, np.int8)
    weights.view(np.int32).reshape(quads.shape)[:] = quads
    return weights


@simd.inline_function
def interleave_quads(panels: Any) -> None:
    """Rearrange int32 `panels` from one quad per column to two, if the instruction set needs it."""
    if _QUADS_PER_REGISTER == 2:  # a panel is then one vector wide
        for panel in range(len(panels)):
            for offset in range(0, panels.shape[1], 2 * PANEL_COLUMNS):
                simd.interleave_vectors(panels, panel, offset)


@simd.inline_function
def _compute_max_partial_sum(weights: Any) -> float:
    """Return the largest same-sign sum among four weights whose products AVX2 adds in int16.

    255 * 128 fits in int16, so scaling this sum to 124 leaves a margin for rounding. That loses
    less precision than 7-bit weights would.
    """
    max_sum = np.float32(0)
    for start in range(0, len(weights), 8):
        for i in (start, start + 2):
            a, b, c, d = weights[i], weights[i + 1], weights[i + 4], weights[i + 5]
            max_sum = max(max_sum, abs(a) + abs(b) + abs(c) + abs(d) + abs(a + b + c + d))
    return float(max_sum) / 2


@compile_kernel("void(f4[:, ::1], f4[:, ::1], i4[:, ::1], f4[:, ::1])")
def _pack_weights(weight: Any, channel_scale: Any, panels: Any, column_params: Any) -> None:
    depth = channel_scale.shape[1]
    scaled = np.zeros((1, depth), np.float32)
    quantized = np.zeros((1, depth), np.int8)
    quads = quantized.view(np.int32)
    for column in range(len(weight)):
        maxima = simd.broadcast_scalar(1e-20)
        for channel in range(0, depth, simd.VECTOR_WIDTH):
            values = simd.load_masked(weight, column, channel, weight.shape[1], 0.0)
            values = values * simd.load_vector(channel_scale, 0, channel)
            simd.store_vector(scaled, 0, channel, values)
            maxima = simd.elementwise_max(maxima, simd.elementwise_max(values, 0.0 - values))
        limit = simd.reduce_max(maxima)
        if HAS_INT16_SUMS:
            limit = max(limit, _compute_max_partial_sum(scaled[0]) * (127 / 124))
        sums = simd.broadcast_scalar(0.0)
        for channel in range(0, depth, simd.VECTOR_WIDTH):
            values = simd.round_nearest(simd.load_vector(scaled, 0, channel) * (127 / limit))
            simd.store_vector(quantized, 0, channel, values)
            sums = sums + values
        panel, offset = column // PANEL_COLUMNS, column % PANEL_COLUMNS
        for quad in range(depth // 4):
            panels[panel, quad * PANEL_COLUMNS + offset] = quads[0, quad]
        column_params[SCALE, column] = limit / 127
        column_params[WEIGHT_SUM, column] = simd.reduce_sum(sums)
    interleave_quads(panels)


def _emit_dequantize(
    builder: Any, sums: Any, row_params: Matrix, row: Any, column_params: Matrix, first_column: Any
) -> Any:
    """Convert one row's integer `sums`, from `first_column` on, to float32 and add the bias."""
    floats = ir.VectorType(ir.FloatType(), sums.type.count)
    row_scale, row_offset = (
        emit_broadcast(
            builder, builder.load(row_params.get_pointer(row, field, floats.element)), floats.count
        )
        for field in map(INDEX, range(2))
    )
    if _EMITTER.input_shift:
        row_offset = builder.fadd(row_offset, floats([float(_EMITTER.input_shift)] * floats.count))
    column_scale, weight_sum, bias = (
        builder.load(column_params.get_pointer(INDEX(field), first_column, floats), align=4)
        for field in (SCALE, WEIGHT_SUM, BIAS)
    )
    value = simd.emit_multiply_add(builder, row_offset, weight_sum, builder.sitofp(sums, floats))
    return simd.emit_multiply_add(builder, value, builder.fmul(row_scale, column_scale), bias)


@define_intrinsic(types.none)
def multiply_tile(
    builder: Any,
    inputs: Matrix,  # uint8 [rows, depth]
    row_params: Matrix,  # [rows, 2]: an input is `row_params[row, 0] * (byte + row_params[row, 1])`
    panels: Matrix,
    column_params: Matrix,
    output: Matrix,
    first_row: Any,
    height: Any,
    panel: Any,
) -> None:
    """Compute `height` rows of one panel. The code is unrolled for each height up to TILE_ROWS."""
    start = builder.mul(panel, INDEX(PANEL_COLUMNS))
    columns = [builder.add(start, INDEX(i)) for i in range(0, PANEL_COLUMNS, _LANE_COUNT)]

    for row_count in range(1, TILE_ROWS + 1):
        with builder.if_then(builder.icmp_signed("==", height, INDEX(row_count))):
            rows = [builder.add(first_row, INDEX(offset)) for offset in range(row_count)]
            for row in rows:
                for column in columns[:: CACHE_LINE // (4 * _LANE_COUNT)]:
                    simd.emit_prefetch(builder, output, row, column)
            tile_sums = _EMITTER.emit_tile_sums(builder, Tile(inputs, rows, panels, panel))
            for row, row_sums in zip(rows, tile_sums, strict=True):
                for column, sums in zip(columns, row_sums, strict=True):
                    value = _emit_dequantize(builder, sums, row_params, row, column_params, column)
                    builder.store(value, output.get_pointer(row, column, _OUTPUT_VECTOR), align=4)


@compile_kernel("void(u1[:, ::1], f4[:, ::1], i1[:, ::1], f4[:, ::1], f4[:, ::1])")
def multiply_packed(
    inputs: Any, row_params: Any, panels: Any, column_params: Any, output: Any
) -> None:
    """Multiply quantized `inputs` [rows, depth] by `panels` into `output` [rows, columns]."""
    block_count = 1 + inputs.size // _BLOCK_BYTES
    for block in range(block_count):
        start, end = block * len(inputs) // block_count, (block + 1) * len(inputs) // block_count
        for panel in range(len(panels)):
            for row in range(start, end, TILE_ROWS):
                height = min(TILE_ROWS, end - row)
                multiply_tile(inputs, row_params, panels, column_params, output, row, height, panel)


@define_intrinsic(types.float32)
def multiply_element(
    builder: Any,
    inputs: Matrix,
    row_params: Matrix,
    weights: Matrix,  # from `unpack_weights`, with a depth that is a multiple of 64
    column_params: Matrix,
    row: Any,
    column: Any,
) -> Any:
    """Compute one output element, bit-identical to that of `multiply_tile`."""
    total = _EMITTER.emit_element_sum(builder, inputs, row, weights, column)
    vector = emit_broadcast(builder, total, 1)
    result = _emit_dequantize(builder, vector, row_params, row, column_params, column)
    return builder.extract_element(result, INT32(0))
