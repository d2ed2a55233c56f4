"""The Transformer (Vaswani et al., 2017), in the variants that `TransformerConfig` describes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from antiphon.models.base import Network
from antiphon.models.config import TransformerConfig
from antiphon.nn.attention import Attention, AttentionMetadata
from antiphon.nn.bigram_embedding import START_TOKEN, BigramEmbedding, get_previous_tokens
from antiphon.nn.cuda.row_packing import RowPacking
from antiphon.nn.cuda.static_cache import (
    StaticAttentionMask,
    StaticBatch,
    StaticCrossAttentionIndex,
    StaticKVCache,
)
from antiphon.nn.functional import gather_rows, to_device
from antiphon.nn.kv_cache import BeamKVCache, CrossAttentionIndex
from antiphon.nn.position_encoding import (
    RelativeBias,
    apply_rotary_encoding,
    compute_rotary_factors,
    compute_sinusoids,
)
from antiphon.nn.projection import Activation, Dropout, Norm, Projection
from antiphon.ragged import Indices, Ragged

type _Metadata = AttentionMetadata | StaticAttentionMask

# Scales the initial weights of each block's output projection. Layers then start near the
# identity, which short training runs need.
_RESIDUAL_INIT_SCALE = 0.3


@dataclass
class _SelfAttentionContext:
    """The inputs that all self-attention layers of one forward pass share."""

    metadata: _Metadata
    rotary_factors: Tensor | None
    relative_bias: Tensor | None
    cache: BeamKVCache | StaticKVCache | None


def _create_norm(config: TransformerConfig, enabled: bool) -> Norm | None:
    if not enabled:
        return None
    return Norm(config.hidden_size, config.norm, config.affine_norms, config.norm_epsilon)


class _ResidualBlock(nn.Module):
    """Projects to `projected_size`, and from `inner_size` back to the residual stream."""

    def __init__(
        self,
        config: TransformerConfig,
        projected_size: int,
        inner_size: int,
        activation: Activation | None = None,
    ) -> None:
        super().__init__()
        hidden_size = config.hidden_size
        pre_norm = _create_norm(config, not config.norm_after_residual)
        self.input_projection = Projection(hidden_size, projected_size, pre_norm, config.biases)
        self.output_projection = Projection(inner_size, hidden_size, activation, config.biases)
        self.norm = _create_norm(config, config.norm_after_residual)

    def project_output(self, inner_states: Tensor, residual: Tensor) -> Tensor:
        states = self.output_projection(inner_states, residual)
        return states if self.norm is None else self.norm(states)


class _FeedForward(_ResidualBlock):
    def __init__(self, config: TransformerConfig) -> None:
        projected_size = config.ffn_size * (2 if config.activation == "gated_gelu" else 1)
        super().__init__(config, projected_size, config.ffn_size, Activation(config.activation))

    def forward(self, states: Tensor) -> Tensor:
        return self.project_output(self.input_projection(states), states)


class _AttentionBlock(_ResidualBlock):
    def __init__(self, config: TransformerConfig, fused_count: int) -> None:
        inner_size = config.head_count * config.head_dim
        super().__init__(config, fused_count * inner_size, inner_size)
        self.inner_size = inner_size
        scale = config.head_dim**-0.5 if config.scaled_attention else 1.0
        self.attention = Attention(
            config.head_count, config.head_dim, scale, has_contiguous_keys=True
        )


class _SelfAttention(_AttentionBlock):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, fused_count=3)  # queries, keys and values

    def forward(self, states: Tensor, context: _SelfAttentionContext, layer: int) -> Tensor:
        qkv = self.input_projection(states)
        if context.rotary_factors is not None:
            qkv = apply_rotary_encoding(qkv, context.rotary_factors)
        queries, key_values = qkv.split_with_sizes([self.inner_size, 2 * self.inner_size], dim=1)
        key_values = self.attention.to_cache_format(key_values)
        if context.cache is not None:
            key_values = context.cache.append(layer, key_values)
        attended = self.attention(queries, key_values, context.metadata, context.relative_bias)
        return self.project_output(attended, states)


class _CrossAttention(_AttentionBlock):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, fused_count=1)  # queries
        self.key_value_projection = Projection(
            config.hidden_size, 2 * self.inner_size, bias=config.biases
        )

    def compute_key_values(self, encoder_states: Tensor) -> Tensor:
        return self.attention.to_cache_format(self.key_value_projection(encoder_states))

    def forward(self, states: Tensor, key_values: Tensor, metadata: _Metadata) -> Tensor:
        attended = self.attention(self.input_projection(states), key_values, metadata)
        return self.project_output(attended, states)


class LayerStack(nn.Module):
    """The encoder or, with cross-attention in each layer, the decoder."""

    def __init__(self, config: TransformerConfig, vocab_size: int, is_decoder: bool) -> None:
        super().__init__()
        layers = range(config.decoder_layers if is_decoder else config.encoder_layers)
        self.config = config
        self.embedding = nn.Parameter(torch.empty(vocab_size, config.hidden_size))
        self.position_embedding = (
            nn.Parameter(
                torch.empty(config.first_position + config.max_positions, config.hidden_size)
            )
            if config.positions == "learned"
            else None
        )
        self.embedding_norm = _create_norm(config, config.embedding_norm)
        self.dropout = Dropout()
        self.relative_bias = (
            RelativeBias(config.head_count, bidirectional=not is_decoder)
            if config.positions == "relative"
            else None
        )
        self.self_attention = nn.ModuleList(_SelfAttention(config) for _ in layers)
        self.cross_attention = nn.ModuleList(_CrossAttention(config) for _ in layers if is_decoder)
        self.feed_forward = nn.ModuleList(_FeedForward(config) for _ in layers)
        self.bigram_embedding = (
            BigramEmbedding(config.bigram_rows, config.hidden_size) if config.bigram_rows else None
        )

    def embed_bigrams(self, sentences: Ragged) -> Tensor | None:
        """Return the bigram embeddings of `sentences`, [rows, hidden_size], if there are any."""
        if self.bigram_embedding is None:
            return None
        token_arrays = get_previous_tokens(sentences), sentences.tokens
        return self.bigram_embedding(
            *(to_device(ids, self.embedding.device) for ids in token_arrays)
        )

    def forward(
        self,
        tokens: Indices | Tensor,
        positions: Indices | Tensor,
        bigram_states: Tensor | None,
        self_metadata: _Metadata,
        cross_key_values: list[Tensor] | None = None,  # one tensor per layer
        cross_metadata: _Metadata | None = None,
        cache: BeamKVCache | StaticKVCache | None = None,
    ) -> Tensor:
        states, rotary_factors = self.embed_tokens(tokens, positions), None
        states = self.dropout(states if bigram_states is None else states + bigram_states)
        if self.config.positions == "rotary":
            rotary_factors = compute_rotary_factors(positions, self.config.head_dim, states.device)
        relative_bias = None if self.relative_bias is None else self.relative_bias()
        context = _SelfAttentionContext(self_metadata, rotary_factors, relative_bias, cache)
        cross_layers = zip(self.cross_attention, cross_key_values or [], strict=True)
        for layer, (self_attention, feed_forward) in enumerate(
            zip(self.self_attention, self.feed_forward, strict=True)
        ):
            states = self_attention(states, context, layer)
            if cross_key_values:
                cross_attention, key_values = next(cross_layers)
                states = cross_attention(states, key_values, cross_metadata)
            states = feed_forward(states)
        return states

    def embed_tokens(self, tokens: Indices | Tensor, positions: Indices | Tensor) -> Tensor:
        config, states = self.config, gather_rows(self.embedding, tokens)
        if config.scaled_embeddings:
            states = states * config.hidden_size**0.5
        if config.positions == "sinusoidal":
            span = config.sinusoid_span or config.hidden_size // 2
            sinusoids = compute_sinusoids(
                positions + config.first_position, config.hidden_size, span, states.device
            )
            states = states + sinusoids.to(states.dtype)
        if self.position_embedding is not None:
            rows = positions.clip(0, config.max_positions - 1) + config.first_position
            states = states + gather_rows(self.position_embedding, rows)
        if self.embedding_norm is not None:
            states = self.embedding_norm(states)
        return states


@dataclass
class _TransformerState:
    source_index: CrossAttentionIndex | StaticCrossAttentionIndex
    cross_key_values: list[Tensor]  # one tensor per layer
    cache: BeamKVCache | StaticKVCache
    previous_tokens: Tensor | None  # [rows]: the last input, if there are bigram embeddings

    def reorder(self, parents: Any) -> None:
        self.source_index.reorder(parents)
        self.cache.reorder(parents)
        if self.previous_tokens is not None:
            tokens = gather_rows(self.previous_tokens, parents)
            is_static = isinstance(self.cache, StaticKVCache)
            self.previous_tokens = self.previous_tokens.copy_(tokens) if is_static else tokens

    def to_static(self, batch: StaticBatch) -> "_TransformerState":
        assert isinstance(self.source_index, CrossAttentionIndex)
        key_value_size, dtype = self.cross_key_values[0].shape[1], self.cross_key_values[0].dtype
        source_index = StaticCrossAttentionIndex(batch, self.source_index.tokens, dtype)
        key_values = [source_index.copy_to_workspace(layer) for layer in self.cross_key_values]
        cache = StaticKVCache(batch, len(key_values), key_value_size, dtype)
        tokens = None
        if self.previous_tokens is not None:
            tokens = batch.workspace.allocate_filled((batch.slot_count,), START_TOKEN, torch.int64)
        return _TransformerState(source_index, key_values, cache, tokens)


class Transformer(Network):
    def __init__(
        self, config: TransformerConfig, source_vocab_size: int, target_vocab_size: int
    ) -> None:
        super().__init__()
        self.encoder = LayerStack(config, source_vocab_size, is_decoder=False)
        self.encoder_norm = _create_norm(config, not config.norm_after_residual)
        self.decoder = LayerStack(config, target_vocab_size, is_decoder=True)
        final_norm = _create_norm(config, not config.norm_after_residual)
        self.output = Projection(
            config.hidden_size, target_vocab_size, final_norm, bias=True, computes_logits=True
        )
        self.has_output_bias = config.output_bias
        if config.shared_embeddings:
            self.decoder.embedding = self.encoder.embedding
        if config.tied_output:
            self.output.weight = self.decoder.embedding

    @torch.no_grad()
    def initialize_weights(self) -> None:
        modules = list(self.modules())
        blocks = [module for module in modules if isinstance(module, _ResidualBlock)]
        residual_weights = {block.output_projection.weight for block in blocks}
        relative_biases = {module.weight for module in modules if isinstance(module, RelativeBias)}
        bigram_tables = {module.weight for module in modules if isinstance(module, BigramEmbedding)}
        for weight in self.parameters():
            if weight in bigram_tables:
                weight.zero_()
            elif weight.dim() == 2 and weight not in relative_biases:
                scale = _RESIDUAL_INIT_SCALE if weight in residual_weights else 1
                weight.normal_(std=scale * weight.shape[1] ** -0.5)

    @torch.no_grad()
    def initialize_cross_attention_as_copy(self) -> None:
        """Set each cross-attention output projection to the transpose of its value projection.

        The block then approximately adds the attended encoder states to the residual stream.
        """
        for block in self._get_cross_attention_blocks():
            value_weight = block.key_value_projection.weight[block.inner_size :]
            block.output_projection.weight.copy_(value_weight.T)

    def _get_cross_attention_blocks(self) -> list[_CrossAttention]:
        blocks = self.decoder.cross_attention
        return [block for block in blocks if isinstance(block, _CrossAttention)]

    def _compute_cross_key_values(self, sources: Ragged) -> list[Tensor]:
        metadata = AttentionMetadata.from_batches(sources, sources)
        states = self.encoder(
            sources.tokens, sources.positions, self.encoder.embed_bigrams(sources), metadata
        )
        return self.project_encoder_states(states)

    def project_encoder_states(self, states: Tensor) -> list[Tensor]:
        """Map the last encoder layer's output to each decoder layer's keys and values."""
        if self.encoder_norm is not None:
            states = self.encoder_norm(states)
        return [block.compute_key_values(states) for block in self._get_cross_attention_blocks()]

    def forward(self, sources: Ragged, inputs: Ragged) -> Tensor:
        return self.decoder(
            inputs.tokens,
            inputs.positions,
            self.decoder.embed_bigrams(inputs),
            AttentionMetadata.from_batches(inputs, inputs, causal=True),
            self._compute_cross_key_values(sources),
            AttentionMetadata.from_batches(inputs, sources),
        )

    def encode(self, sources: Ragged) -> _TransformerState:
        key_values = self._compute_cross_key_values(sources)
        cache = BeamKVCache(len(sources.lengths))
        tokens = None
        if self.decoder.bigram_embedding is not None:
            tokens = torch.full((len(sources.lengths),), START_TOKEN, device=key_values[0].device)
        return _TransformerState(CrossAttentionIndex(sources), key_values, cache, tokens)

    def decode_step(self, state: _TransformerState, tokens: Indices | Tensor) -> Tensor:
        positions, self_metadata = state.cache.begin_step()
        cross_metadata = state.source_index.get_attention_metadata()
        bigram_states = None
        if self.decoder.bigram_embedding is not None and state.previous_tokens is not None:
            ids = torch.as_tensor(tokens, device=state.previous_tokens.device)
            packing = RowPacking()
            if isinstance(self_metadata, StaticAttentionMask):
                packing = self_metadata.packing
            previous_ids = packing.pack_slots(state.previous_tokens)
            bigram_states = self.decoder.bigram_embedding(previous_ids, ids)
            state.previous_tokens.copy_(packing.unpack_rows(ids))
        return self.decoder(
            tokens,
            positions,
            bigram_states,
            self_metadata,
            state.cross_key_values,
            cross_metadata,
            state.cache,
        )
