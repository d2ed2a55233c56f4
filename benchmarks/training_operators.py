"""Count the operators of a network's forward and backward pass on a GPU, without a GPU.

python benchmarks/training_operators.py nict2 umd-rnn umd-deep-rnn

The CUDA backend's layers run on torch's meta device. torch selects its fused LSTM operators by
device, so this script substitutes what they dispatch on CUDA. It measures no speed.
"""

import argparse
from collections import Counter
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from antiphon.models.config import get_preset
from antiphon.models.model import create_network
from antiphon.nn.backends import BACKENDS, apply_backend
from antiphon.ragged import Ragged

SENTENCE_COUNT, MIN_LENGTH, MAX_LENGTH, VOCAB_SIZE = 128, 10, 40, 8000


class OperatorCounter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[Any] = Counter()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.counts[operator] += 1
        return operator(*args, **kwargs or {})


def run_cuda_cell(inputs: Tensor, state: Any, *weights: Tensor) -> tuple[Tensor, Tensor]:
    gates = inputs @ weights[0].T, state[0] @ weights[1].T
    return torch.ops.aten._thnn_fused_lstm_cell(*gates, state[1], *weights[2:])[:2]


class CudnnSequence(torch.autograd.Function):
    """Has the output shapes of `_cudnn_rnn`, and counts one operator for each output."""

    @staticmethod
    def forward(ctx: Any, state: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.inputs = inputs
        outputs = state.new_empty(len(inputs[0]), state.shape[2])
        return outputs, torch.empty_like(state), torch.empty_like(state)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *map(torch.empty_like, ctx.inputs)


def run_cuda_sequence(inputs: Tensor, sizes: Tensor, state: Any, weights: Any, **_: Any) -> Any:
    return CudnnSequence.apply(state[0], inputs, *weights)


def count_operators(preset: str, fused: bool) -> Counter[Any]:
    with torch.device("meta"):
        network = create_network(get_preset(preset), VOCAB_SIZE, VOCAB_SIZE)
    if fused:
        with patch.dict(BACKENDS, meta=BACKENDS["cuda"]):
            apply_backend(network, "meta", "float32", training=True)
    network.set_dropout(0.1)
    lengths = np.random.default_rng(0).integers(MIN_LENGTH, MAX_LENGTH + 1, (2, SENTENCE_COUNT))
    sources, inputs = (Ragged(np.zeros(side.sum(), np.int64), side) for side in lengths)
    with (
        patch.object(torch, "lstm_cell", run_cuda_cell),
        patch.object(torch, "lstm", run_cuda_sequence),
        # The meta device has no autocast.
        patch.object(torch, "is_autocast_enabled", return_value=False),
        patch.object(torch, "autocast"),
        OperatorCounter() as counter,
    ):
        network(sources, inputs).sum().backward()
    return counter.counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="+")
    for preset in parser.parse_args().presets:
        for fused in (False, True):
            counts = count_operators(preset, fused)
            view_count = sum(count for operator, count in counts.items() if operator.is_view)
            layers = "fused" if fused else "reference"
            print(f"{preset}, {layers}: {counts.total():,} operators, {view_count:,} of them views")


if __name__ == "__main__":
    main()
