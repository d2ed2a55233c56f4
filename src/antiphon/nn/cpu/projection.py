"""`Projection` in int8: one kernel fuses the input transform, quantization, GEMM and residual."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.gemm import allocate_aligned, multiply_packed, pack_weights
from antiphon.nn.cpu.simd import VECTOR_WIDTH, SimdVector, compile_kernel, inline_function
from antiphon.nn.cpu.sparse_gemm import (
    BLOCK_COLUMNS,
    NO_SPARSE_WEIGHTS,
    USES_SPARSE_GEMM,
    multiply_sparse,
    pack_sparse_weights,
)
from antiphon.nn.projection import Activation, Norm, Projection

NO_TRANSFORM, _RMS_NORM, _LAYER_NORM, _RELU, _SILU, _GELU, _GATED_GELU = range(7)
_TRANSFORM_CODES = {
    "rms": _RMS_NORM,
    "layer": _LAYER_NORM,
    "relu": _RELU,
    "silu": _SILU,
    "gelu": _GELU,
    "gated_gelu": _GATED_GELU,
}
_NO_RESIDUAL = np.empty((0, 0), np.float32)
# With fewer rows, aligning the output takes more time than it saves.
_MIN_ALIGNED_ROWS = 32
# Layers with fewer inputs always use the dense GEMM.
_MIN_SPARSE_INPUTS = 1024
OPERAND_TYPES = "Tuple((i8, f8, i8, f4[:, ::1], i1[:, ::1], i1[:, ::1], f4[:, ::1]))"


class Int8Projection(nn.Module):
    """An inference-only, quantized copy of `original`, with its norm's parameters folded in."""

    def __init__(self, original: Projection) -> None:
        super().__init__()
        weight, transform = original.weight.detach(), original.input_transform
        self.output_size, self.input_size = weight.shape
        bias = torch.zeros(self.output_size) if original.bias is None else original.bias.detach()
        norm_weight, self.epsilon = torch.ones(self.input_size), 0.0
        if isinstance(transform, Norm):
            self.epsilon = transform.epsilon
            norm_weight = norm_weight if transform.weight is None else transform.weight.detach()
            bias = bias if transform.bias is None else bias + weight @ transform.bias.detach()
        self.transform = NO_TRANSFORM if transform is None else _TRANSFORM_CODES[transform.kind]

        smoothing = _compute_smoothing_factors(original)
        padding = (0, -self.input_size % VECTOR_WIDTH)
        self.channel_scale = nn.functional.pad(norm_weight / smoothing, padding)[None].numpy()
        weight_scale = nn.functional.pad(smoothing, padding)[None].numpy()
        self.panels, self.column_params = pack_weights(weight.numpy(), weight_scale, bias.numpy())
        sparse_weights = NO_SPARSE_WEIGHTS
        is_wide = self.input_size >= _MIN_SPARSE_INPUTS and self.output_size % BLOCK_COLUMNS == 0
        if USES_SPARSE_GEMM and self.transform == _RELU and is_wide:
            sparse_weights = pack_sparse_weights(self.panels)
        quantization = self.transform, self.epsilon, self.input_size, self.channel_scale
        # The argument of `compute_projection`, whose Numba type is `OPERAND_TYPES`.
        self.operands = *quantization, self.panels, sparse_weights, self.column_params

    def forward(self, states: Tensor, residual: Tensor | None = None) -> Tensor:
        rows, output_size = states.numpy(), self.output_size
        shape = len(rows), self.column_params.shape[1]
        if len(rows) < _MIN_ALIGNED_ROWS:
            output = np.empty(shape, np.float32)
        else:
            output = allocate_aligned(*shape, np.float32)
        addend = _NO_RESIDUAL if residual is None else residual.numpy()
        compute_projection(rows, self.operands, addend, output)
        return torch.from_numpy(output[:, :output_size] if output_size < shape[1] else output)

    # Bypass `nn.Module`'s hook dispatch, since one sentence makes thousands of calls.
    __call__ = forward


def _compute_smoothing_factors(projection: Projection) -> Tensor:
    """Return [input_size] factors that divide each input channel and multiply its weights.

    Outlier channels would leave few quantization levels for the other channels. Scaling by the
    square root of each channel's magnitude splits that error between inputs and weights.
    """

    def clamp_small_values(magnitudes: Tensor) -> Tensor:
        return magnitudes.clamp(min=0.05 * float(magnitudes.median()) + 1e-12)

    magnitudes = clamp_small_values(projection.input_scale)
    if isinstance(projection.input_transform, Activation):
        # Activation outliers occur on few tokens, but coarser weights would affect every token.
        weight_norms = projection.weight.detach().square().sum(0).sqrt()
        magnitudes = magnitudes.sqrt() / clamp_small_values(weight_norms)
    return magnitudes.sqrt()


@inline_function
def _compute_norm_statistics(
    states: Any, row: int, input_size: int, transform: int, epsilon: float
) -> tuple[Any, Any]:
    """Return the mean to subtract from a row and the factor to multiply it by."""
    mean = np.float32(0)
    if transform == _LAYER_NORM:
        sums = simd.broadcast_scalar(0.0)
        for channel in range(0, input_size, VECTOR_WIDTH):
            sums = sums + simd.load_masked(states, row, channel, input_size, 0.0)
        mean = np.float32(simd.reduce_sum(sums) / input_size)
    if transform != _LAYER_NORM and transform != _RMS_NORM:
        return mean, 1.0
    squares = simd.broadcast_scalar(0.0)
    for channel in range(0, input_size, VECTOR_WIDTH):
        centered = simd.load_masked(states, row, channel, input_size, mean) - mean
        squares = simd.multiply_add(centered, centered, squares)
    return mean, 1 / np.sqrt(simd.reduce_sum(squares) / input_size + epsilon)


@inline_function
def _apply_activation(values: SimdVector, transform: int) -> SimdVector:
    if transform < _RELU:
        return values
    if transform == _RELU:
        return simd.elementwise_max(values, 0.0)
    if transform == _SILU:
        return values / (1.0 + simd.approximate_exp(0.0 - values))
    # The tanh approximation of GELU. Its error is far below one quantization step.
    exponent = values * simd.multiply_add(values * values, -0.07135481627, -1.5957691216)
    return values / (1.0 + simd.approximate_exp(exponent))


@compile_kernel("(f4[:, :], i8, f8, i8, f4[:, ::1])")
def quantize_rows(
    states: Any, transform: int, epsilon: float, input_size: int, channel_scale: Any
) -> tuple[Any, Any]:
    """Transform `states`, multiply by `channel_scale` [1, depth], and quantize each row to uint8.

    Quantization is asymmetric and represents zero exactly. Returns the bytes, [rows, depth], and
    the row parameters, [rows, 2], in the format that `gemm.multiply_tile` describes.
    """
    depth = channel_scale.shape[1]
    quantized = np.empty((len(states), depth), np.uint8)
    row_params = np.empty((len(states), 2), np.float32)
    transformed = np.empty((1, depth), np.float32)
    for row in range(len(states)):
        mean, factor = _compute_norm_statistics(states, row, input_size, transform, epsilon)
        minima = maxima = simd.broadcast_scalar(0.0)
        for channel in range(0, depth, VECTOR_WIDTH):
            values = simd.load_masked(states, row, channel, input_size, 0.0)
            values = _apply_activation(values - mean, transform)
            if transform == _GATED_GELU:
                gated = simd.load_masked(states, row, input_size + channel, 2 * input_size, 0.0)
                values = values * gated
            values = values * simd.load_vector(channel_scale, 0, channel)
            simd.store_vector(transformed, 0, channel, values)
            minima = simd.elementwise_min(minima, values)
            maxima = simd.elementwise_max(maxima, values)
        negative_range = simd.reduce_max(0.0 - minima)
        scale = max((simd.reduce_max(maxima) + negative_range) / 255, 1e-30)
        zero_point = np.rint(negative_range / scale)
        for channel in range(0, depth, VECTOR_WIDTH):
            values = simd.load_vector(transformed, 0, channel)
            levels = simd.multiply_add(values, 1 / scale, zero_point + 0.5)
            simd.store_vector(quantized, row, channel, simd.elementwise_min(levels, 255.0))
        row_params[row, 0], row_params[row, 1] = scale * factor, -zero_point
    return quantized, row_params


@compile_kernel(f"void(f4[:, :], {OPERAND_TYPES}, f4[:, :], f4[:, ::1])")
def compute_projection(states: Any, operands: Any, residual: Any, output: Any) -> None:
    """Write the result of `Int8Projection.forward` to `output`. `residual` may have no rows."""
    transform, epsilon, input_size, channel_scale, panels, sparse_weights, column_params = operands
    quantized, row_params = quantize_rows(states, transform, epsilon, input_size, channel_scale)
    if len(sparse_weights):
        multiply_sparse(quantized, row_params, panels, sparse_weights, column_params, output)
    else:
        multiply_packed(quantized, row_params, panels, column_params, output)
    for row in range(len(residual)):
        for column in range(0, residual.shape[1], VECTOR_WIDTH):
            addend = simd.load_masked(residual, row, column, residual.shape[1], 0.0)
            simd.store_vector(output, row, column, addend + simd.load_vector(output, row, column))
