"""`ShortlistPredictor` in int8: one kernel estimates all logits and computes the selected ones."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.gemm import (
    CACHE_LINE,
    PANEL_COLUMNS,
    TILE_ROWS,
    multiply_element,
    multiply_tile,
    unpack_weights,
)
from antiphon.nn.cpu.projection import NO_TRANSFORM, Int8Projection, quantize_rows
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel, inline_function
from antiphon.nn.cpu.sparse_gemm import trailing_zeros
from antiphon.nn.projection import Projection
from antiphon.nn.shortlist import SUPPRESSED_LOGIT, ShortlistPredictor
from antiphon.ragged import Indices

# Tokens are estimated in blocks of this size: one token per bit of an int64 mask.
_BLOCK_SIZE = 64


class Int8ShortlistPredictor:
    """Computes the shortlisted logits of `int8_output`, which is `float_output` quantized."""

    def __init__(
        self, predictor: ShortlistPredictor, float_output: Projection, int8_output: Int8Projection
    ) -> None:
        assert float_output.bias is not None
        hidden_size, vocab_size = int8_output.input_size, int8_output.output_size
        transform, input_scale = float_output.input_transform, float_output.input_scale
        rank, common_ids = len(predictor.down), predictor.common_ids

        down = Projection(hidden_size, rank, transform, bias=True)
        down.set_weights(predictor.down, predictor.down_bias, input_scale)
        padding = -len(predictor.up) % _BLOCK_SIZE
        up = Projection(rank, len(predictor.up) + padding, bias=True)
        up.set_weights(
            torch.nn.functional.pad(predictor.up, (0, 0, 0, padding)),
            torch.nn.functional.pad(predictor.up_bias, (0, padding), value=SUPPRESSED_LOGIT),
            predictor.latent_scale,
        )
        common = Projection(hidden_size, len(common_ids), transform, bias=True)
        common.set_weights(
            float_output.weight[common_ids], float_output.bias[common_ids], input_scale
        )
        self._down, self._up, self._common = map(Int8Projection, (down, up, common))
        self.output, self._output_weights = int8_output, unpack_weights(int8_output.panels)
        self._common_ids = common_ids.numpy()
        # [vocab_size]: the shortlist column of each common token, and -1 for all other tokens.
        self.common_token_columns = np.full(vocab_size, -1)
        self.common_token_columns[self._common_ids] = np.arange(len(common_ids))
        self._bias_variance = float(predictor.bias_variance)
        self._threshold = float(predictor.threshold)
        # Cantelli's inequality bounds the number of estimates that can exceed the threshold.
        self._max_length = len(common_ids) + 1 + int(vocab_size / (1 + self._threshold**2))

    def __call__(self, states: Tensor) -> tuple[Tensor, NDArray[np.int32]]:
        """Return the shortlisted logits of `states` [rows, hidden_size], and their token ids.

        The common tokens come first. Logits are padded with -inf to the longest shortlist, and the
        ids of the padding are undefined.
        """
        up, latent = self._up, self._down(states).numpy()
        common_count = len(self._common_ids)
        thresholds = self._threshold * np.sqrt(np.square(latent).sum(1) + self._bias_variance)
        logits = np.empty((len(latent), self._max_length), np.float32)
        tokens = np.empty(logits.shape, np.int32)
        logits[:, :common_count] = self._common(states).numpy()
        tokens[:, :common_count] = self._common_ids
        length = _compute_shortlists(
            *quantize_rows(latent, NO_TRANSFORM, 0.0, up.input_size, up.channel_scale),
            up.panels,
            up.column_params,
            thresholds,
            *self._get_exact_operands(states),
            common_count,
            logits,
            tokens,
        )
        return torch.from_numpy(logits[:, :length]), tokens

    def compute_logits(self, states: Tensor, tokens: Indices) -> NDArray[np.float32]:
        """Return the exact logits of `tokens` [rows, k], which need not be in the shortlists."""
        logits = np.empty(tokens.shape, np.float32)
        _compute_logits(*self._get_exact_operands(states), tokens, logits)
        return logits

    def _get_exact_operands(self, states: Tensor) -> tuple[Any, ...]:
        output = self.output
        quantized = quantize_rows(
            states.numpy(),
            output.transform,
            output.epsilon,
            output.input_size,
            output.channel_scale,
        )
        return *quantized, self._output_weights, output.column_params


@inline_function
def _select_tokens(
    estimates: Any, thresholds: Any, first_token: int, weights: Any, selected: Any
) -> int:
    """Write the (row, token) pairs above `thresholds` to `selected`, and prefetch their weights.

    Returns the number of pairs.
    """
    pair_count = union_mask = 0
    for row in range(len(estimates)):
        mask = 0
        for column in range(0, _BLOCK_SIZE, VECTOR_WIDTH):
            values = simd.load_vector(estimates, row, column)
            mask |= simd.compare_greater(values, thresholds[row]) << column
        union_mask |= mask
        while mask:
            selected[pair_count, 0] = row
            selected[pair_count, 1] = first_token + trailing_zeros(mask)
            mask, pair_count = mask & (mask - 1), pair_count + 1
    while union_mask:
        for channel in range(0, weights.shape[1], CACHE_LINE):
            simd.prefetch_line(weights, first_token + trailing_zeros(union_mask), channel)
        union_mask &= union_mask - 1
    return pair_count


_GEMM_OPERANDS = "u1[:, ::1], f4[:, ::1], i1[:, ::1], f4[:, ::1]"


@compile_kernel(f"void({_GEMM_OPERANDS}, i8[:, :], f4[:, ::1])")
def _compute_logits(
    states: Any, state_params: Any, weights: Any, weight_params: Any, tokens: Any, logits: Any
) -> None:
    for row in range(len(tokens)):
        for column in range(tokens.shape[1]):
            token = tokens[row, column]
            logit = multiply_element(states, state_params, weights, weight_params, row, token)
            logits[row, column] = logit


@compile_kernel(f"i8({_GEMM_OPERANDS}, f4[::1], {_GEMM_OPERANDS}, i8, f4[:, ::1], i4[:, ::1])")
def _compute_shortlists(
    latent: Any,
    latent_params: Any,
    up_panels: Any,
    up_params: Any,
    thresholds: Any,
    states: Any,
    state_params: Any,
    weights: Any,
    weight_params: Any,
    common_count: int,
    logits: Any,
    tokens: Any,
) -> int:
    """Fill `logits` and `tokens` from column `common_count` on. Return the maximum row length.

    The outer loop is over tokens, so the weights of both layers are read once and sequentially.
    """
    row_count, end = len(states), len(up_panels) * PANEL_COLUMNS
    estimates = np.empty((row_count, _BLOCK_SIZE), np.float32)
    lengths = np.full(row_count, common_count)
    pending, pending_count = np.empty((row_count * _BLOCK_SIZE, 2), np.int64), 0
    # A block's exact logits are computed after the next block's estimates, to hide the prefetch.
    for start in range(0, end + 1, _BLOCK_SIZE):
        panels, params = up_panels[start // PANEL_COLUMNS :], up_params[:, start:]
        for panel in range(min(_BLOCK_SIZE // PANEL_COLUMNS, len(panels))):
            for row in range(0, row_count, TILE_ROWS):
                height = min(TILE_ROWS, row_count - row)
                multiply_tile(latent, latent_params, panels, params, estimates, row, height, panel)
        for pair in range(pending_count):
            row, token = pending[pair, 0], pending[pair, 1]
            column = min(lengths[row], logits.shape[1] - 1)
            logit = multiply_element(states, state_params, weights, weight_params, row, token)
            logits[row, column], tokens[row, column], lengths[row] = logit, token, column + 1
        if start < end:
            pending_count = _select_tokens(estimates, thresholds, start, weights, pending)
    max_length = lengths.max()
    for row in range(row_count):
        logits[row, lengths[row] : max_length] = -np.inf
    return max_length
