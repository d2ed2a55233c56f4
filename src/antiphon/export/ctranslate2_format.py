"""Export to a CTranslate2 model, through its layer specifications."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from antiphon.errors import import_extra
from antiphon.export.settings import Problems
from antiphon.export.weights import WeightReader
from antiphon.models.config import TransformerConfig
from antiphon.models.model import Model
from antiphon.nn.position_encoding import MAX_RELATIVE_DISTANCE
from antiphon.search.options import SearchOptions

_ACTIVATIONS = {"relu": "RELU", "silu": "SWISH", "gelu": "GELU", "gated_gelu": "GELUTanh"}
# A CTranslate2 model has no list of suppressed tokens, so they get this output bias instead.
_SUPPRESSED_BIAS = -1e4
_EXAMPLE = """\
import ctranslate2
from transformers import AutoTokenizer

tokenizer, translator = AutoTokenizer.from_pretrained("."), ctranslate2.Translator(".")
tokens = tokenizer.convert_ids_to_tokens(tokenizer({source!r}).input_ids)
(result,) = translator.translate_batch([tokens], {options})
print(tokenizer.decode(tokenizer.convert_tokens_to_ids(result.hypotheses[0]{slice})))
"""


def find_problems(model: Model, config: TransformerConfig) -> Problems:
    return {}  # CTranslate2 expresses every setting that `check_exportable` accepts


def write_model(model: Model, config: TransformerConfig, directory: Path) -> None:
    """Write the network and vocabularies of `model` to `directory`, in float32."""
    specs = import_extra("ctranslate2", "export").specs
    options = {
        "num_heads": config.head_count,
        "head_dim": config.head_dim,
        "pre_norm": not config.norm_after_residual,
        "activation": specs.Activation[_ACTIVATIONS[config.activation]],
        "ffn_glu": config.activation == "gated_gelu",
        "rms_norm": config.norm == "rms",
        "layernorm_embedding": config.embedding_norm,
        "relative_attention_bias": config.positions == "relative",
        "rotary_dim": config.head_dim if config.positions == "rotary" else None,
    }
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(config.encoder_layers, **options),
        specs.TransformerDecoderSpec(config.decoder_layers, **options),
    )
    reader = WeightReader(model, config)
    writer = _SpecWriter(reader, config)
    writer.set_stack(spec.encoder, "encoder")
    writer.set_stack(spec.decoder, "decoder")
    bias = reader.read_weight("output.bias").clone()
    source, target = model.source_tokenizer, model.target_tokenizer
    start_id, *forced_ids = model.config.decoder_prefix
    bias[sorted(set(target.suppressed_ids) - set(forced_ids))] = _SUPPRESSED_BIAS
    spec.decoder.projection.weight = reader.read_weight("output.weight")
    spec.decoder.projection.bias = bias
    reader.check_all_read()
    spec.register_source_vocabulary(source.get_tokens())
    spec.register_target_vocabulary(target.get_tokens())
    spec.config.decoder_start_token = target.get_tokens()[start_id]
    spec.config.layer_norm_epsilon = config.norm_epsilon
    if config.positions == "relative":  # T5's residual stream can exceed the range of float16
        spec.config.add_attribute("requires_float32_activations", True)
    spec.validate()
    spec.optimize()  # stores equal matrices once
    spec.save(str(directory))


def format_example(model: Model, source: str) -> str:
    """Return a program that translates `source` with the exported `model`."""
    search = SearchOptions.parse(model.config.search)
    options = f"beam_size={search.beam_size}, length_penalty={search.length_penalty}"
    tokens = model.target_tokenizer.get_tokens()
    if forced_tokens := [tokens[token_id] for token_id in model.config.decoder_prefix[1:]]:
        options += f", target_prefix={[forced_tokens]}, suppress_sequences={[forced_tokens]}"
    hypothesis_slice = f"[{len(forced_tokens)}:]" if forced_tokens else ""
    return _EXAMPLE.format(source=source, options=options, slice=hypothesis_slice)


class _SpecWriter:
    """Copies weights into the layer specifications of CTranslate2."""

    def __init__(self, reader: WeightReader, config: TransformerConfig) -> None:
        self._reader, self._config = reader, config

    def set_stack(self, spec: Any, stack: str) -> None:
        config, is_encoder = self._config, stack == "encoder"
        embeddings = spec.embeddings[0] if is_encoder else spec.embeddings
        embeddings.weight = self._reader.read_weight(f"{stack}.embedding")
        spec.scale_embeddings = config.scaled_embeddings
        if config.positions in ("sinusoidal", "learned"):
            spec.position_encodings.encodings = self._reader.read_position_table(stack)
        elif hasattr(spec, "position_encodings"):
            # The encoder adds sinusoids even with rotary positions, unless it is given a table.
            shape = config.max_positions, config.hidden_size
            spec.position_encodings.encodings = np.zeros(shape, np.float32)
        if config.embedding_norm:
            self._set_norm(spec.layernorm_embedding, f"{stack}.embedding_norm")
        if not config.norm_after_residual:
            key = "encoder_norm" if is_encoder else "output.input_transform"
            self._set_norm(spec.layer_norm, key)
        for index, layer in enumerate(spec.layer):
            self._set_attention(layer.self_attention, f"{stack}.self_attention.{index}")
            if config.positions == "relative":
                bias = self._reader.read_weight(f"{stack}.relative_bias.weight")
                layer.self_attention.relative_attention_bias = bias
                max_distance = np.int32(MAX_RELATIVE_DISTANCE)
                layer.self_attention.relative_attention_max_distance = max_distance
            if not is_encoder:
                self._set_attention(layer.attention, f"{stack}.cross_attention.{index}")
            self._set_feed_forward(layer.ffn, f"{stack}.feed_forward.{index}")

    def _set_attention(self, spec: Any, block: str) -> None:
        self._set_block_norm(spec, block)
        self._set_linear([spec.linear[0]], f"{block}.input_projection")
        if ".cross_attention." in block:
            self._set_linear([spec.linear[1]], f"{block}.key_value_projection")
        self._set_linear([spec.linear[-1]], f"{block}.output_projection")
        spec.queries_scale = self._config.head_dim**-0.5 if self._config.scaled_attention else 1.0

    def _set_feed_forward(self, spec: Any, block: str) -> None:
        self._set_block_norm(spec, block)
        is_gated = self._config.activation == "gated_gelu"
        inputs = [spec.linear_0, spec.linear_0_noact] if is_gated else [spec.linear_0]
        self._set_linear(inputs, f"{block}.input_projection")
        self._set_linear([spec.linear_1], f"{block}.output_projection")

    def _set_linear(self, specs: list[Any], key: str) -> None:
        """Split the projection `key` evenly among `specs`."""
        for parameter in ("weight", "bias") if self._config.biases else ("weight",):
            fused: Tensor = self._reader.read_weight(f"{key}.{parameter}")
            for spec, part in zip(specs, fused.chunk(len(specs)), strict=True):
                setattr(spec, parameter, part)

    def _set_block_norm(self, spec: Any, block: str) -> None:
        name = "norm" if self._config.norm_after_residual else "input_projection.input_transform"
        self._set_norm(spec.layer_norm, f"{block}.{name}")

    def _set_norm(self, spec: Any, key: str) -> None:
        spec.gamma = self._reader.read_weight(f"{key}.weight")
        if self._config.norm == "layer":
            spec.beta = self._reader.read_weight(f"{key}.bias")
