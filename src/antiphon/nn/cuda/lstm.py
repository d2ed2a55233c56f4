"""LSTM training through torch's fused operators: cuDNN for a sequence, one kernel for a cell."""

import warnings

import numpy as np
import torch
from torch import Tensor

from antiphon.nn.functional import gather_rows
from antiphon.nn.lstm import LSTM, LSTMState, gather_state, get_reading_order
from antiphon.ragged import Ragged


class FusedLSTM(LSTM):
    """Shares the projections of `original`.

    Without gradients it takes the reference path, since calibration observes each projection.
    """

    def __init__(self, original: LSTM) -> None:
        super().__init__(0, 0)
        self.hidden_size = original.hidden_size
        self.input_projection = original.input_projection
        self.recurrent_projection = original.recurrent_projection

    def _get_weights(self) -> list[Tensor]:
        weight, bias = self.input_projection.weight, self.input_projection.bias
        assert bias is not None
        # torch's operators take two biases or none.
        return [weight, self.recurrent_projection.weight, bias, torch.zeros_like(bias)]

    def run_step(self, inputs: Tensor, state: LSTMState) -> LSTMState:
        if not torch.is_grad_enabled():
            return super().run_step(inputs, state)
        return torch.lstm_cell(inputs, state, *self._get_weights())

    def forward(self, sentences: Ragged, rows: Tensor, reverse: bool) -> tuple[Tensor, LSTMState]:
        if not torch.is_grad_enabled():
            return super().forward(sentences, rows, reverse)
        # The layout of a `PackedSequence`: by position, and then by descending sentence length.
        ranks = np.argsort(np.argsort(-sentences.lengths, kind="stable"))
        time_major = np.lexsort((np.repeat(ranks, sentences.lengths), sentences.positions))
        order = get_reading_order(sentences, reverse)[time_major]
        batch_sizes = torch.from_numpy(np.bincount(sentences.positions))
        outputs, hidden, cell = self._run_packed(gather_rows(rows, order), batch_sizes)
        return gather_rows(outputs, np.argsort(order)), gather_state((hidden[0], cell[0]), ranks)

    def _run_packed(self, inputs: Tensor, batch_sizes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Autocast can run cuDNN's LSTM in float16, whose gradients underflow without loss scaling.
        device_type, dtype = inputs.device.type, inputs.dtype
        if torch.is_autocast_enabled(device_type):
            dtype = torch.get_autocast_dtype(device_type)
        weights = [weight.to(dtype) for weight in self._get_weights()]
        zeros = inputs.new_zeros(1, int(batch_sizes[0]), self.hidden_size, dtype=dtype)
        with torch.autocast(device_type, enabled=False), warnings.catch_warnings():
            # cuDNN copies separate weights into one buffer, which costs as little as the cast.
            warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            return torch.lstm(
                inputs.to(dtype),
                batch_sizes,
                (zeros, zeros),
                weights,
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=True,
                bidirectional=False,
            )
