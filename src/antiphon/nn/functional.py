"""Tensor helpers for index arrays that are computed on the host."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from antiphon.ragged import Indices


def to_device(values: NDArray[Any], device: torch.device) -> Tensor:
    """Convert `values` to a tensor on `device`, without waiting for work that is queued there."""
    tensor = torch.from_numpy(values)
    return tensor if device.type == "cpu" else tensor.to(device, non_blocking=True)


def gather_rows(states: Tensor, rows: Indices | Tensor) -> Tensor:
    """Return `states[rows]`, with a faster and deterministic backward pass."""
    flat_rows = rows.ravel() if isinstance(rows, Tensor) else to_device(rows.ravel(), states.device)
    selected = states.index_select(0, flat_rows)
    return selected if rows.ndim == 1 else selected.unflatten(0, rows.shape)
