"""The BERT and XLM-RoBERTa encoder, on batches without padding."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Literal, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from antiphon.errors import AntiphonError
from antiphon.language_models.quantization import Int8Linear
from antiphon.nn.projection import Activation
from antiphon.options import Options
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.scorers.neural.base import NeuralScorer, TokenIds

TOKENIZER_FILE = "tokenizer.json"
_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_LAYER_KEYS = {
    "attention.output.dense": "attention_output",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "feed_forward_input",
    "output.dense": "feed_forward_output",
    "output.LayerNorm": "feed_forward_norm",
}


class BertConfig(Options):
    """The fields of transformers' config that affect inference, under the same names."""

    model_type: str
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 1
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> Self:
        values = checkpoint.config
        if values.get("model_type") not in _MODEL_TYPES or "auto_map" in values:
            raise AntiphonError(
                f"{checkpoint.name} has model_type {values.get('model_type')!r}"
                f"{' with its own code' if 'auto_map' in values else ''}, but a scorer's encoder "
                f"must be one of {', '.join(_MODEL_TYPES)}. Try sentence-transformers/LaBSE."
            )
        fields = {name: values[name] for name in cls.model_fields if values.get(name) is not None}
        return cls.parse(fields, checkpoint.directory / "config.json")

    @property
    def first_position(self) -> int:
        """RoBERTa numbers its positions from after the padding token's id."""
        return 0 if self.model_type == "bert" else self.pad_token_id + 1

    @property
    def max_length(self) -> int:
        return self.max_position_embeddings - self.first_position


class BertLayer(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        size, self.head_count = config.hidden_size, config.num_attention_heads
        self.attention_input = nn.Linear(size, 3 * size)
        self.attention_output = nn.Linear(size, size)
        self.attention_norm = nn.LayerNorm(size, config.layer_norm_eps)
        self.feed_forward_input = nn.Linear(size, config.intermediate_size)
        self.activation: nn.Module = nn.GELU()
        self.feed_forward_output = nn.Linear(config.intermediate_size, size)
        self.feed_forward_norm = nn.LayerNorm(size, config.layer_norm_eps)

    def forward(self, states: Tensor, lengths: list[int], output_rows: Tensor | None) -> Tensor:
        """Transform `states` [tokens, size], and return only `output_rows` if it is set."""
        context = self._compute_attention(self.attention_input(states), lengths)
        if output_rows is not None:
            states, context = states[output_rows], context[output_rows]
        states = self.attention_norm(self.attention_output(context).add_(states))
        hidden = self.activation(self.feed_forward_input(states))
        output: Tensor = self.feed_forward_norm(self.feed_forward_output(hidden).add_(states))
        return output

    def _compute_attention(self, projected: Tensor, lengths: list[int]) -> Tensor:
        """Consecutive sequences of equal length form one batch, which needs no mask."""
        shapes = [(len(list(group)), length) for length, group in groupby(lengths)]
        parts, contexts = projected.split([count * length for count, length in shapes]), []
        for part, shape in zip(parts, shapes, strict=True):
            query, key, value = part.view(*shape, 3, self.head_count, -1).permute(2, 0, 3, 1, 4)
            context = functional.scaled_dot_product_attention(query, key, value)
            contexts.append(context.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(contexts)


class BertEncoder(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.token_embeddings = nn.Parameter(torch.empty(config.vocab_size, size))
        self.position_embeddings = nn.Parameter(torch.empty(config.max_length, size))
        self.embedding_norm = nn.LayerNorm(size, config.layer_norm_eps)
        self.layers = nn.ModuleList(BertLayer(config) for _ in range(config.num_hidden_layers))

    def iterate_states(self, batch: list[TokenIds], first_token_only: bool) -> Iterator[Tensor]:
        """Yield the embeddings and each layer's output, [tokens, size], for all of `batch`.

        With `first_token_only`, the last layer's output has one row per sequence.
        """
        device, lengths = self.token_embeddings.device, list(map(len, batch))
        token_ids = torch.tensor(list(chain(*batch)), device=device)
        positions = torch.cat([torch.arange(length) for length in lengths]).to(device)
        embeddings = self.token_embeddings[token_ids] + self.position_embeddings[positions]
        yield (states := self.embedding_norm(embeddings))
        for layer in self.layers:
            is_pruned = first_token_only and layer is self.layers[-1]
            yield (states := layer(states, lengths, positions == 0 if is_pruned else None))


class BertScorer(NeuralScorer):
    """A scorer whose backbone is `config.encoder`, with at most `config.max_length` tokens."""

    backbone: BertEncoder

    def __init__(self, config: Any, directory: Path) -> None:
        super().__init__(config, directory)
        self.backbone = BertEncoder(config.encoder)
        try:
            self.tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        except Exception as error:  # The library raises no subclass.
            raise AntiphonError(
                f"{TOKENIZER_FILE} of {config.checkpoint} is invalid: {error}. Download it again."
            ) from error
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(config.max_length)
        self.tokenizer.encode_special_tokens = True  # `[SEP]` in a sentence is ordinary text.

    def tokenize_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        token_ids = {text: tuple(self.tokenizer.encode(text).ids) for text in set(texts)}
        return [token_ids[text] for text in texts]

    def quantize_backbone(self, input_scales: Mapping[str, Tensor]) -> None:
        for name, input_scale in input_scales.items():
            activation = Activation("gelu") if name.endswith("feed_forward_output") else None
            quantized = Int8Linear(self.backbone.get_submodule(name), input_scale, activation)
            self.backbone.set_submodule(name, quantized)
        for layer in self.backbone.layers:
            layer.activation = nn.Identity()  # The next layer's kernel applies it.


def convert_bert_weights(weights: Mapping[str, Tensor], config: BertConfig) -> dict[str, Tensor]:
    """Convert transformers' `weights` to those of a `BertScorer`. A missing key raises KeyError."""
    suffix = "embeddings.word_embeddings.weight"
    prefix = next((key.removesuffix(suffix) for key in weights if key.endswith(suffix)), "")

    def get_weight(key: str) -> Tensor:
        return weights[prefix + key].float()

    positions = get_weight("embeddings.position_embeddings.weight")[config.first_position :]
    # Every token has type 0, so that type's embedding is part of each position's.
    token_type = get_weight("embeddings.token_type_embeddings.weight")[0]
    converted = {
        "token_embeddings": get_weight(suffix),
        "position_embeddings": positions + token_type,
    }
    for kind in ("weight", "bias"):
        converted[f"embedding_norm.{kind}"] = get_weight(f"embeddings.LayerNorm.{kind}")
        for index in range(config.num_hidden_layers):
            old, new = f"encoder.layer.{index}", f"layers.{index}"
            keys = [f"{old}.attention.self.{name}.{kind}" for name in ("query", "key", "value")]
            converted[f"{new}.attention_input.{kind}"] = torch.cat(list(map(get_weight, keys)))
            for old_name, new_name in _LAYER_KEYS.items():
                converted[f"{new}.{new_name}.{kind}"] = get_weight(f"{old}.{old_name}.{kind}")
    return {f"backbone.{key}": weight for key, weight in converted.items()}
