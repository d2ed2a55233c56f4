"""The interface that training and search require of every architecture."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

from torch import Tensor, nn

from antiphon.nn.cuda.static_cache import StaticBatch
from antiphon.nn.logits_ops import LogitsOps
from antiphon.nn.projection import Dropout, Projection
from antiphon.ragged import Indices, Ragged


class DecoderState(Protocol):
    """The mutable state of one decoding call. The network itself has only weights."""

    def reorder(self, parents: Any) -> None:
        """Make row i continue row `parents[i]`. Rows must stay sorted by sentence."""

    def to_static(self, batch: StaticBatch) -> "DecoderState":
        """Convert a state that has decoded no token to the static shapes of `batch`.

        The result takes parents and tokens as tensors. Each `decode_step` must be followed by a
        `reorder`, after which all mutable tensors are in `batch.workspace`. Parents and state are
        indexed by slot; tokens and decoder outputs, by the rows of `batch.packing`.
        """


class Network(nn.Module, ABC):
    """An encoder-decoder network.

    Attribute names of submodules are the keys of stored weights, and checkpoints index optimizer
    state by parameter order. Changing either requires a new format version and a migration.
    """

    # Maps the states that `forward` and `decode_step` return to logits.
    output: Projection
    # If false, training leaves `output.bias` at zero.
    has_output_bias: bool = True

    def __init__(self) -> None:
        super().__init__()
        self.logits_ops = LogitsOps()

    @abstractmethod
    def initialize_weights(self) -> None:
        """Draw random initial weights. The constructor leaves the matrices uninitialized."""

    @abstractmethod
    def forward(self, sources: Ragged, inputs: Ragged) -> Tensor:
        """Return the teacher-forced state after each decoder input token: [rows, hidden_size]."""

    @abstractmethod
    def encode(self, sources: Ragged) -> DecoderState:
        """Encode `sources`, and return a decoder state with one row per sentence."""

    @abstractmethod
    def decode_step(self, state: Any, tokens: Indices | Tensor) -> Tensor:
        """Advance `state` by `tokens` [rows]. Return the decoder output: [rows, hidden_size]."""

    def set_dropout(self, probability: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.probability = probability

    def get_tensors(self) -> dict[str, Tensor]:
        """Return all parameters and buffers. A tied matrix appears once, under its first name."""
        return {**dict(self.named_parameters()), **dict(self.named_buffers())}

    def load_tensors(self, values: dict[str, Tensor]) -> None:
        """Copy `values`, keyed as in `get_tensors`, into the parameters and buffers."""
        for name, tensor in self.get_tensors().items():
            tensor.detach().copy_(values[name])
