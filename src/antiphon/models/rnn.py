"""LSTM encoder-decoders with attention and input feeding, as `RNNConfig` describes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from antiphon.models.base import Network
from antiphon.models.config import RNNConfig
from antiphon.nn.additive_attention import AdditiveAttention
from antiphon.nn.attention import Attention
from antiphon.nn.cuda.static_cache import StaticBatch, StaticCrossAttentionIndex
from antiphon.nn.functional import gather_rows
from antiphon.nn.kv_cache import CrossAttentionIndex
from antiphon.nn.lstm import LSTM, LSTMState, gather_state, iterate_time_steps, pack_time_steps
from antiphon.nn.projection import Dropout, Norm, Projection
from antiphon.ragged import Indices, Ragged

# The CPU attention kernels require a `head_dim` that is a multiple of this.
_HEAD_DIM_MULTIPLE = 16
# These offset the gates, which each scale a copied embedding by about a half.
_COPY_INPUT_STD, _COPY_CONTEXT_GAIN, _COPY_OUTPUT_NORM = 0.7, 3.0, 4.0
_COPY_DEEP_LAYER_GAIN = 4.0


class _TanhProjection(nn.Module):
    """A projection, an optional layer norm, and tanh."""

    def __init__(self, input_size: int, config: RNNConfig) -> None:
        super().__init__()
        self.projection = Projection(input_size, config.hidden_size, bias=config.style == "sockeye")
        self.norm = _create_norm(config)

    def forward(self, states: Tensor) -> Tensor:
        states = self.projection(states)
        return (states if self.norm is None else self.norm(states)).tanh()


def _create_norm(config: RNNConfig) -> Norm | None:
    return Norm(config.hidden_size, "layer", affine=True) if config.layer_norm else None


@dataclass
class _RNNState:
    source_index: CrossAttentionIndex | StaticCrossAttentionIndex
    key_values: Tensor  # of the source tokens
    layer_states: list[LSTMState]
    input_feed: Tensor  # the previous step's attentional state

    def begin_step(self) -> None:
        """Do nothing: the rows are already packed."""

    def reorder(self, parents: Any) -> None:
        self.source_index.reorder(parents)
        self.input_feed = gather_rows(self.input_feed, parents)
        self.layer_states = [gather_state(state, parents) for state in self.layer_states]

    def to_static(self, batch: StaticBatch) -> "_RNNState":
        assert isinstance(self.source_index, CrossAttentionIndex)
        return _StaticRNNState(self, self.source_index.tokens, batch)

    def get_recurrent_tensors(self) -> list[Tensor]:
        return [self.input_feed, *(tensor for state in self.layer_states for tensor in state)]


class _StaticRNNState(_RNNState):
    """A step creates new tensors, and `reorder` gathers them back into the workspace buffers."""

    def __init__(self, packed: _RNNState, sources: Ragged, batch: StaticBatch) -> None:
        self.source_index = StaticCrossAttentionIndex(batch, sources, packed.key_values.dtype)
        self.key_values = self.source_index.copy_to_workspace(packed.key_values)
        rows = batch.pad_to_batch(np.arange(len(sources.lengths))).repeat(batch.beam_size)
        self._buffers = [
            batch.workspace.allocate_copy(gather_rows(tensor, rows))
            for tensor in packed.get_recurrent_tensors()
        ]
        self._batch = batch

    def begin_step(self) -> None:
        self.input_feed, *tensors = map(self._batch.packing.pack_slots, self._buffers)
        self.layer_states = list(zip(tensors[::2], tensors[1::2], strict=True))

    def reorder(self, parents: Tensor) -> None:
        slot_rows = self._batch.packing.slot_rows
        parent_rows = parents if slot_rows is None else gather_rows(slot_rows, parents)
        for buffer, tensor in zip(self._buffers, self.get_recurrent_tensors(), strict=True):
            torch.index_select(tensor, 0, parent_rows, out=buffer)


class RNN(Network):
    def __init__(self, config: RNNConfig, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.config, is_sockeye = config, config.style == "sockeye"
        hidden_size, embedding_size = config.hidden_size, config.embedding_size
        self.source_embedding = nn.Parameter(torch.empty(source_vocab_size, embedding_size))
        self.target_embedding = nn.Parameter(torch.empty(target_vocab_size, embedding_size))
        self.dropout = Dropout()
        # A bidirectional layer is two LSTMs of half the hidden size.
        direction_counts = [1 if is_sockeye and layer else 2 for layer in range(config.layers)]
        self.encoder = nn.ModuleList(
            nn.ModuleList(
                LSTM(hidden_size if layer else embedding_size, hidden_size // direction_count)
                for _ in range(direction_count)
            )
            for layer, direction_count in enumerate(direction_counts)
        )
        self.bridges = nn.ModuleList(
            _TanhProjection(hidden_size, config) for _ in range(2 * config.layers * is_sockeye)
        )
        self.decoder = nn.ModuleList(
            LSTM(hidden_size if layer else embedding_size + hidden_size, hidden_size)
            for layer in range(config.layers)
        )
        self.key_projection = Projection(hidden_size, hidden_size)
        self.query_projection = Projection(hidden_size, hidden_size) if is_sockeye else None
        self._padding = 0 if is_sockeye else -hidden_size % _HEAD_DIM_MULTIPLE
        additive = AdditiveAttention(hidden_size, _create_norm(config)) if is_sockeye else None
        self.attention = additive or Attention(1, hidden_size + self._padding, scale=1.0)
        self.attentional = _TanhProjection(2 * hidden_size, config)
        self.output = Projection(hidden_size, target_vocab_size, bias=True, computes_logits=True)
        if config.tied_output:
            self.output.weight = self.target_embedding

    @torch.no_grad()
    def initialize_weights(self) -> None:
        for name, weight in self.named_parameters():
            if self.config.initial_range:
                weight.uniform_(-self.config.initial_range, self.config.initial_range)
            elif weight.dim() == 2 or name == "attention.vector":
                weight.normal_(std=weight.shape[-1] ** -0.5)

    @torch.no_grad()
    def initialize_source_path_as_copy(self) -> None:
        """Pass the source embeddings through the encoder and the attention to the output layer.

        The source and output embeddings must have unit norm, and `hidden_size` channels.
        """
        hidden_size = self.config.hidden_size
        input_scale = _COPY_INPUT_STD * hidden_size**0.5
        self.source_embedding.mul_(input_scale)
        if not self.config.tied_output:
            self.target_embedding.copy_(self.output.weight * input_scale)
            self.output.weight.mul_(_COPY_OUTPUT_NORM)
        for layer, lstms in enumerate(self.encoder):
            gain = 1 if layer < 2 else _COPY_DEEP_LAYER_GAIN
            for direction, lstm in enumerate(lstms.children()):
                assert isinstance(lstm, LSTM)
                lstm.initialize_as_copy(direction * lstm.hidden_size, gain)
        context_weight = self.attentional.projection.weight[:, hidden_size:]
        context_weight.copy_(_COPY_CONTEXT_GAIN * torch.eye(hidden_size))

    def encode(self, sources: Ragged) -> _RNNState:
        states, layer_states = gather_rows(self.source_embedding, sources.tokens), []
        for layer, lstms in enumerate(self.encoder):
            states = self.dropout(states) if layer else states
            results = [
                lstm(sources, states, reverse=bool(direction))
                for direction, lstm in enumerate(lstms.children())
            ]
            states = torch.cat([outputs for outputs, _ in results], dim=1)
            hidden, cell = (torch.cat([final[i] for _, final in results], dim=1) for i in (0, 1))
            layer_states.append((hidden, cell))
        if self.bridges:
            last_outputs = gather_rows(states, sources.offsets[1:] - 1)
            initial = [bridge(last_outputs) for bridge in self.bridges]
            layer_states = list(zip(initial[::2], initial[1::2], strict=True))
        keys, values = self._pad_head(self.key_projection(states)), self._pad_head(states)
        key_values = self.attention.to_cache_format(torch.cat([keys, values], dim=1))
        input_feed = torch.zeros_like(layer_states[0][0])
        return _RNNState(CrossAttentionIndex(sources), key_values, layer_states, input_feed)

    def decode_step(self, state: _RNNState, tokens: Indices | Tensor) -> Tensor:
        state.begin_step()
        return self._decode_embeddings(state, gather_rows(self.target_embedding, tokens))

    def forward(self, sources: Ragged, inputs: Ragged) -> Tensor:
        state, outputs = self.encode(sources), []
        embeddings = gather_rows(self.target_embedding, inputs.tokens)
        for active, step_embeddings in iterate_time_steps(inputs, embeddings):
            if len(active) < len(state.input_feed):
                state.reorder(active)
            outputs.append(self._decode_embeddings(state, step_embeddings))
        return pack_time_steps(inputs, outputs)

    def _decode_embeddings(self, state: _RNNState, embeddings: Tensor) -> Tensor:
        states = torch.cat([embeddings, state.input_feed], dim=1)
        for layer, lstm in enumerate(self.decoder):
            assert isinstance(lstm, LSTM)
            states = self.dropout(states) if layer else states
            state.layer_states[layer] = lstm.run_step(states, state.layer_states[layer])
            states = state.layer_states[layer][0]
        queries = states if self.query_projection is None else self.query_projection(states)
        metadata = state.source_index.get_attention_metadata()
        context = self.attention(self._pad_head(queries), state.key_values, metadata)
        combined = torch.cat([states, context[:, : self.config.hidden_size]], dim=1)
        state.input_feed = self.dropout(self.attentional(combined))
        return state.input_feed

    def _pad_head(self, states: Tensor) -> Tensor:
        return nn.functional.pad(states, (0, self._padding)) if self._padding else states
