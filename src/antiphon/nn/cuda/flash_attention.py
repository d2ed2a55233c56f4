"""Variable-length flash attention for training: one fused kernel over the packed rows."""

import numpy as np
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn

from antiphon.nn.attention import Attention, AttentionMetadata
from antiphon.nn.cuda.attention_backends import disable_cudnn_attention
from antiphon.nn.functional import to_device
from antiphon.ragged import compute_offsets

_FULL_WINDOW, _CAUSAL_WINDOW = (-1, -1), (-1, 0)


class FlashAttention(Attention):
    @staticmethod
    def is_supported(attention: Attention) -> bool:
        head_dim = attention.head_dim
        return attention.has_contiguous_keys and head_dim % 8 == 0 and head_dim <= 128

    def forward(
        self,
        queries: Tensor,
        key_values: Tensor,
        metadata: AttentionMetadata,
        bias: Tensor | None = None,
    ) -> Tensor:
        if bias is not None or not self.training:
            return super().forward(queries, key_values, metadata, bias)
        head_shape = (self.head_count, self.head_dim)
        keys, values = key_values.bfloat16().unflatten(1, (2, *head_shape)).unbind(1)
        offsets = np.array([metadata.query_offsets, compute_offsets(metadata.key_counts)], np.int32)
        query_offsets, key_offsets = to_device(offsets, queries.device)
        max_query_count, max_key_count = np.diff(offsets).max(1).tolist()
        with disable_cudnn_attention():
            context = varlen_attn(
                queries.bfloat16().unflatten(1, head_shape),
                keys,
                values,
                query_offsets,
                key_offsets,
                max_query_count,
                max_key_count,
                scale=self.scale,
                window_size=_CAUSAL_WINDOW if metadata.causal else _FULL_WINDOW,
            )
        assert isinstance(context, Tensor)
        return context.flatten(1)
