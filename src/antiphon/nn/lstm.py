"""An LSTM layer over packed rows, with torch's gate order."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from antiphon.nn.functional import gather_rows
from antiphon.nn.projection import Projection
from antiphon.ragged import Indices, Ragged

type LSTMState = tuple[Tensor, Tensor]  # hidden state and cell state

_COPY_RECURRENT_SCALE, _COPY_FORGET_BIAS = 0.3, -1.0


def iterate_time_steps(sentences: Ragged, rows: Tensor) -> Iterator[tuple[Indices, Tensor]]:
    """For each position, yield which of the previous step's rows continue, and their inputs."""
    order = np.argsort(sentences.positions, kind="stable")
    lengths = sentences.lengths
    time_steps = gather_rows(rows, order).split(np.bincount(sentences.positions).tolist())
    for position, inputs in enumerate(time_steps):
        active = np.flatnonzero(lengths > position)
        lengths = lengths[active]
        yield active, inputs


def pack_time_steps(sentences: Ragged, time_steps: list[Tensor]) -> Tensor:
    """Invert `iterate_time_steps`: return the rows in sentence-major order."""
    order = np.argsort(sentences.positions, kind="stable")
    return gather_rows(torch.cat(time_steps), np.argsort(order))


def gather_state(state: LSTMState, rows: Indices | Tensor) -> LSTMState:
    return gather_rows(state[0], rows), gather_rows(state[1], rows)


def get_reading_order(sentences: Ragged, reverse: bool) -> Indices:
    """Return the row that is read in place of each row. This permutation is its own inverse."""
    rows = np.arange(len(sentences.tokens))
    return Ragged(rows, sentences.lengths).reverse_sentences().tokens if reverse else rows


class LSTM(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.input_projection = Projection(input_size, 4 * hidden_size, bias=True)
        self.recurrent_projection = Projection(hidden_size, 4 * hidden_size)

    @torch.no_grad()
    def initialize_as_copy(self, first_channel: int, gain: float) -> None:
        """Make the output depend mostly on the current input's channels from `first_channel` on."""
        size, bias = self.hidden_size, self.input_projection.bias
        assert bias is not None
        forget_rows, candidate_rows = slice(size, 2 * size), slice(2 * size, 3 * size)
        identity = torch.eye(self.input_projection.weight.shape[1])
        self.input_projection.weight[candidate_rows] = gain * identity[first_channel:][:size]
        self.recurrent_projection.weight[candidate_rows] *= _COPY_RECURRENT_SCALE
        bias[forget_rows] = _COPY_FORGET_BIAS

    def run_step(self, inputs: Tensor, state: LSTMState) -> LSTMState:
        """Return the state after one time step on `inputs` [rows, input_size]."""
        return self._update_state(self.input_projection(inputs), state)

    def _update_state(self, projected_input: Tensor, state: LSTMState) -> LSTMState:
        gates = projected_input + self.recurrent_projection(state[0])
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        cell = forget_gate.sigmoid() * state[1] + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell

    def forward(self, sentences: Ragged, rows: Tensor, reverse: bool) -> tuple[Tensor, LSTMState]:
        """Return the outputs, [rows, hidden_size], and the final state of each sentence."""
        order = get_reading_order(sentences, reverse)
        zeros = rows.new_zeros(len(sentences.lengths), self.hidden_size)
        state, states = (zeros, zeros), []
        projected = self.input_projection(gather_rows(rows, order))
        for active, projected_input in iterate_time_steps(sentences, projected):
            if len(active) < len(state[0]):
                state = gather_state(state, active)
            state = self._update_state(projected_input, state)
            states.append(state)
        outputs, cells = (
            pack_time_steps(sentences, list(part)) for part in zip(*states, strict=True)
        )
        final_state = gather_state((outputs, cells), sentences.offsets[1:] - 1)
        return gather_rows(outputs, order), final_state
