"""Incremental decoding of a quantized Transformer on NumPy arrays.

With few rows, dispatching torch operators and modules takes several times as long as the kernels.
This module makes one kernel call for each layer instead, with bit-identical results.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from antiphon.models.base import Network
from antiphon.models.transformer import LayerStack, Transformer
from antiphon.nn.attention import AttentionMetadata
from antiphon.nn.bigram_embedding import START_TOKEN, get_previous_tokens
from antiphon.nn.cpu.attention import NO_BIAS, RaggedAttention
from antiphon.nn.cpu.transformer_layer import apply_layer
from antiphon.nn.cuda.static_cache import StaticBatch
from antiphon.nn.kv_cache import BeamSlotTable
from antiphon.nn.position_encoding import get_phasor_table
from antiphon.ragged import Indices, Ragged

type _Rows = NDArray[np.float32]  # [rows, hidden_size]
type _KeyValues = NDArray[np.int16]  # [slots, 2 * attention size], in float16
type _Metadata = tuple[Indices, Indices, Indices]  # query offsets, key rows and key counts

_NO_PHASORS = np.empty((0, 0), np.complex64)


def _unpack_metadata(metadata: AttentionMetadata) -> _Metadata:
    return metadata.query_offsets, metadata.key_rows, metadata.key_counts


def _list_operands(blocks: tuple[Any, ...]) -> tuple[Any, ...]:
    pairs = ((block.input_projection, block.output_projection) for block in blocks)
    return tuple(projection.operands for pair in pairs for projection in pair)


class _Int8LayerStack:
    def __init__(self, stack: LayerStack, attention: RaggedAttention) -> None:
        self._stack, self._config = stack, stack.config
        # The kernel skips an encoder's second block, but needs operands of the same type.
        second_blocks = stack.cross_attention or stack.self_attention
        layers = zip(stack.self_attention, second_blocks, stack.feed_forward, strict=True)
        bias = NO_BIAS if stack.relative_bias is None else stack.relative_bias().numpy()
        self._layers = [
            (_list_operands(blocks), attention.head_count, attention.scale, bias)
            for blocks in layers
        ]
        self._embedding, self._bigram_embedding = stack.embedding.numpy(), stack.bigram_embedding
        self._inner_size = attention.head_count * attention.head_dim

    def allocate_cache(self, slot_count: int) -> _KeyValues:
        """Return an uninitialized cache for one layer."""
        return np.empty((slot_count, 2 * self._inner_size), np.int16)

    def embed_tokens(self, tokens: Indices, previous_tokens: Indices, positions: Indices) -> _Rows:
        config = self._config
        if config.positions in ("rotary", "relative") and not config.embedding_norm:
            states = self._embedding.take(tokens, 0)
            if config.scaled_embeddings:
                states *= config.hidden_size**0.5
        else:
            states = self._stack.embed_tokens(tokens, positions).numpy()
        if self._bigram_embedding is not None:
            self._bigram_embedding.add_to_array(previous_tokens, tokens, states)
        return states

    def apply_layers(
        self,
        states: _Rows,
        positions: Indices,
        slots: Indices,  # [rows]: where each row's keys and values are stored
        key_values: list[tuple[_KeyValues, _KeyValues]],  # by layer: self- and cross-attention's
        metadata: tuple[_Metadata, _Metadata],
    ) -> Tensor:
        config, phasors = self._config, _NO_PHASORS
        if config.positions == "rotary":
            max_length, pair_count = metadata[0][1].shape[1], config.head_dim // 2
            phasors = get_phasor_table(max_length, pair_count, pair_count)
        for layer, arrays in zip(self._layers, key_values, strict=True):
            states = apply_layer(states, *layer, phasors, positions, slots, arrays, metadata)
        return torch.from_numpy(states[:, : config.hidden_size])


@dataclass
class _Int8State:
    source_metadata: _Metadata  # one group for each row
    slot_table: BeamSlotTable
    key_values: list[tuple[_KeyValues, _KeyValues]]  # by layer: the cache, and the source's
    previous_tokens: Indices  # [rows]

    def reorder(self, parents: Indices) -> None:
        _, key_rows, key_counts = self.source_metadata
        query_offsets = np.arange(len(parents) + 1)
        self.source_metadata = query_offsets, key_rows.take(parents, 0), key_counts[parents]
        self.slot_table.reorder(parents)
        self.previous_tokens = self.previous_tokens[parents]

    def to_static(self, batch: StaticBatch) -> NoReturn:
        raise TypeError("An int8 network runs on the CPU, which has no static batches.")


class Int8Transformer(Network):
    """Wraps `original`, whose layers `apply_backend` has converted for int8 inference."""

    def __init__(self, original: Transformer) -> None:
        super().__init__()
        self.original, self.output, self.logits_ops = original, original.output, original.logits_ops
        attention = original.decoder.self_attention[0].attention
        assert isinstance(attention, RaggedAttention)
        self._encoder = _Int8LayerStack(original.encoder, attention)
        self._decoder = _Int8LayerStack(original.decoder, attention)

    @staticmethod
    def is_supported(original: Transformer) -> bool:
        block = original.decoder.self_attention[0]
        return block.norm is None and isinstance(block.attention, RaggedAttention)

    def initialize_weights(self) -> NoReturn:
        raise TypeError("The weights of an int8 network are frozen.")

    def forward(self, sources: Ragged, inputs: Ragged) -> Tensor:
        return self.original(sources, inputs)

    def encode(self, sources: Ragged) -> _Int8State:
        encoder, config = self._encoder, self.original.encoder.config
        token_count, sentence_count = len(sources.tokens), len(sources.lengths)
        metadata = _unpack_metadata(AttentionMetadata.from_batches(sources, sources))
        empty_cache = encoder.allocate_cache(0)
        states = encoder.apply_layers(
            encoder.embed_tokens(sources.tokens, get_previous_tokens(sources), sources.positions),
            sources.positions,
            np.arange(token_count),
            [(encoder.allocate_cache(token_count), empty_cache)] * config.encoder_layers,
            (metadata, metadata),
        )
        return _Int8State(
            (np.arange(sentence_count + 1), *metadata[1:]),
            BeamSlotTable(sentence_count),
            [(empty_cache, part.numpy()) for part in self.original.project_encoder_states(states)],
            np.full(sentence_count, START_TOKEN),
        )

    def decode_step(self, state: _Int8State, tokens: Indices | Tensor) -> Tensor:
        decoder, table, ids = self._decoder, state.slot_table, np.asarray(tokens)
        positions, self_metadata = table.begin_step()
        if len(state.key_values[0][0]) < table.capacity:
            for layer, (cache, source) in enumerate(state.key_values):
                resized = decoder.allocate_cache(table.capacity)
                resized[: len(cache)] = cache
                state.key_values[layer] = resized, source
        states = decoder.embed_tokens(ids, state.previous_tokens, positions)
        state.previous_tokens = ids
        metadata = _unpack_metadata(self_metadata), state.source_metadata
        return decoder.apply_layers(states, positions, table.step_slots, state.key_values, metadata)
