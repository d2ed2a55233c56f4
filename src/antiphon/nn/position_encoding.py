"""Sinusoidal, rotary and relative position encodings."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from antiphon.nn.functional import gather_rows, to_device
from antiphon.ragged import Indices

_BUCKET_COUNT, MAX_RELATIVE_DISTANCE = 32, 128


def _compute_phasors(
    positions: Indices | Tensor, frequency_count: int, span: int, device: torch.device
) -> Tensor:
    """Return `exp(i * position * 10000^(-k / span))` for each k: [rows, frequency_count]."""
    if isinstance(positions, Tensor):
        angles = positions[:, None] * _get_frequencies(frequency_count, span, device)
        return torch.complex(angles.cos().float(), angles.sin().float())
    table = get_phasor_table(int(positions.max()) + 1, frequency_count, span)
    return to_device(table[positions], device)


def get_phasor_table(min_length: int, frequency_count: int, span: int) -> np.ndarray:
    """Return the phasors of at least `min_length` positions: [positions, frequency_count]."""
    return _compute_phasor_table(max(256, 1 << min_length.bit_length()), frequency_count, span)


@cache
def _compute_phasor_table(length: int, frequency_count: int, span: int) -> np.ndarray:
    frequencies = _get_frequencies(frequency_count, span, torch.device("cpu")).numpy()
    return np.exp(1j * np.outer(np.arange(length), frequencies)).astype(np.complex64)


# This and `_get_bucket_table` are never evicted, since CUDA graphs refer to their addresses.
@cache
def _get_frequencies(frequency_count: int, span: int, device: torch.device) -> Tensor:
    return torch.as_tensor(10000.0 ** (-np.arange(frequency_count) / span), device=device)


def compute_sinusoids(
    positions: Indices | Tensor, hidden_size: int, span: int, device: torch.device
) -> Tensor:
    """Return [rows, hidden_size], with sines in the first half and cosines in the second."""
    phasors = _compute_phasors(positions, hidden_size // 2, span, device)
    return torch.cat([phasors.imag, phasors.real], dim=1)


def compute_rotary_factors(
    positions: Indices | Tensor, head_dim: int, device: torch.device
) -> Tensor:
    """Return complex [rows, 3, 1, head_dim / 2]: factors for queries and keys, and 1 for values."""
    phasors = _compute_phasors(positions, head_dim // 2, head_dim // 2, device)
    return torch.stack([phasors, phasors, torch.ones_like(phasors)], dim=1)[:, :, None]


def apply_rotary_encoding(qkv: Tensor, rotary_factors: Tensor) -> Tensor:
    """Apply rotary position encoding (Su et al., 2021) to `qkv` [rows, 3 * attention size]."""
    pairs = torch.view_as_complex(qkv.float().unflatten(1, (3, -1, rotary_factors.shape[-1], 2)))
    rotated = torch.view_as_real(pairs * rotary_factors).flatten(1)
    return rotated if torch.is_autocast_enabled("cpu") else rotated.to(qkv.dtype)


class RelativeBias(nn.Module):
    """T5's learned attention bias per head: one bucket per short distance, then logarithmic."""

    def __init__(self, head_count: int, bidirectional: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(_BUCKET_COUNT, head_count))
        self._bidirectional = bidirectional

    def forward(self) -> Tensor:
        """Return the bias by distance: [head_count, 2 * MAX_RELATIVE_DISTANCE + 1]."""
        buckets = _get_bucket_table(self._bidirectional, self.weight.device)
        return gather_rows(self.weight, buckets).T


@cache
@torch.inference_mode(False)  # the cached tensor is also used in training
def _get_bucket_table(bidirectional: bool, device: torch.device) -> Tensor:
    distances = np.arange(-MAX_RELATIVE_DISTANCE, MAX_RELATIVE_DISTANCE + 1)
    bucket_count = _BUCKET_COUNT // 2 if bidirectional else _BUCKET_COUNT
    magnitudes, exact_count = np.abs(distances), bucket_count // 2
    log_ratios = np.log2(np.maximum(magnitudes, 1) / exact_count)
    log_offsets = (
        log_ratios / np.log2(MAX_RELATIVE_DISTANCE / exact_count) * (bucket_count - exact_count)
    )
    log_buckets = np.minimum(exact_count + log_offsets.astype(np.int64), bucket_count - 1)
    buckets = np.where(magnitudes < exact_count, magnitudes, log_buckets)
    return torch.as_tensor(buckets + bidirectional * bucket_count * (distances > 0), device=device)
