"""Attention over a `StaticBatch`. Packed input, as in the encoder, takes the reference path."""

from torch import Tensor

from antiphon.nn.additive_attention import AdditiveAttention
from antiphon.nn.attention import Attention, AttentionMetadata, gather_relative_bias
from antiphon.nn.cuda.static_cache import StaticAttentionMask


class StaticAttention(Attention):
    def forward(
        self,
        queries: Tensor,
        key_values: Tensor,  # [groups, keys, 2 * head_count * head_dim] with a static mask
        metadata: AttentionMetadata | StaticAttentionMask,
        bias: Tensor | None = None,
    ) -> Tensor:
        if isinstance(metadata, AttentionMetadata):
            return super().forward(queries, key_values, metadata, bias)
        mask = metadata.additive_mask
        if bias is not None:
            assert metadata.distances is not None
            mask = mask + gather_relative_bias(bias, metadata.distances).T.contiguous()[:, None]
        queries = metadata.packing.unpack_rows(queries).unflatten(0, (len(key_values), -1))
        return metadata.packing.pack_slots(self._attend_padded(queries, key_values, mask))


class StaticAdditiveAttention(AdditiveAttention):
    """Shares the parameters of `original`."""

    def __init__(self, original: AdditiveAttention) -> None:
        super().__init__(len(original.vector), original.norm)
        self.vector = original.vector

    def forward(
        self, queries: Tensor, key_values: Tensor, metadata: AttentionMetadata | StaticAttentionMask
    ) -> Tensor:
        if isinstance(metadata, AttentionMetadata):
            return super().forward(queries, key_values, metadata)
        keys, values = key_values.chunk(2, dim=2)
        queries = metadata.packing.unpack_rows(queries).unflatten(0, (len(keys), -1, 1))
        scores = self._compute_scores(queries + keys[:, None]) + metadata.additive_mask[:, 0]
        return metadata.packing.pack_slots((scores.softmax(2) @ values).flatten(0, 1))
