"""`LogitsOps` as SIMD kernels."""

from typing import Any

import numpy as np
from torch import Tensor

from antiphon.nn.cpu import simd
from antiphon.nn.cpu.simd import VECTOR_WIDTH, compile_kernel
from antiphon.nn.logits_ops import LogitsOps, Values
from antiphon.ragged import Indices


class SimdLogitsOps(LogitsOps):
    def log_sum_exp(self, logits: Tensor) -> Values:
        array = logits.numpy()
        results = np.empty(len(array), np.float32)
        _log_sum_exp(array, results)
        return results

    def top_k(self, logits: Tensor, k: int, suppressed_ids: Indices) -> tuple[Values, Indices]:
        array = logits.numpy()
        values, tokens = np.empty((len(array), k), np.float32), np.zeros((len(array), k), np.int64)
        _top_k(array, suppressed_ids, values, tokens)
        return values, tokens

    def gather_logits(self, logits: Tensor, rows: Indices, tokens: Indices) -> Values:
        return logits.numpy()[rows, tokens]


@compile_kernel("void(f4[:, :], f4[::1])")
def _log_sum_exp(logits: Any, results: Any) -> None:
    vocab_size = logits.shape[1]
    for row in range(len(logits)):
        row_max, sums = simd.compute_row_max(logits, row, vocab_size), simd.broadcast_scalar(0.0)
        for start in range(0, vocab_size, VECTOR_WIDTH):
            block = simd.load_masked(logits, row, start, vocab_size, -np.inf)
            sums = sums + simd.approximate_exp(block - row_max)
        results[row] = row_max + np.log(simd.reduce_sum(sums))


@compile_kernel("void(f4[:, :], i8[::1], f4[:, ::1], i8[:, ::1])")
def _top_k(logits: Any, suppressed_ids: Any, values: Any, tokens: Any) -> None:
    """Insertion-sort into `values` and `tokens`, skipping vectors that have no candidate."""
    vocab_size, last = logits.shape[1], values.shape[1] - 1
    for row in range(len(logits)):
        for token in suppressed_ids:
            logits[row, token] = -np.inf
        for index in range(last + 1):
            values[row, index] = -np.inf
        for start in range(0, vocab_size, VECTOR_WIDTH):
            block = simd.load_masked(logits, row, start, vocab_size, -np.inf)
            if not simd.compare_greater(block, values[row, last]):
                continue
            for token in range(start, min(start + VECTOR_WIDTH, vocab_size)):
                logit, index = logits[row, token], last
                if logit > values[row, last]:
                    while index > 0 and logit > values[row, index - 1]:
                        values[row, index] = values[row, index - 1]
                        tokens[row, index] = tokens[row, index - 1]
                        index -= 1
                    values[row, index], tokens[row, index] = logit, token
