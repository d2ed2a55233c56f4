"""Export to a checkpoint that transformers loads with one of its own architectures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from antiphon.export.settings import Problems
from antiphon.export.tokenizer_files import get_padding_id, get_prefix_text
from antiphon.export.transformers_architectures import CLASS_NAMES, select_model_type
from antiphon.export.weights import WeightReader
from antiphon.files import write_json
from antiphon.models.config import TransformerConfig
from antiphon.models.model import Model
from antiphon.models.serialization import save_tensors
from antiphon.pretrained import bart, t5
from antiphon.search.options import SearchOptions
from antiphon.text.languages import get_primary_subtag

_MATRIX_KEYS = ("encoder.embedding", "decoder.embedding", "output.weight")
# Gives zero probability to the rows that pad the target vocabulary, and is finite in float16.
_PADDING_BIAS = -1e4
_MAX_GENERATED_TOKENS = 512
_EXAMPLE = """\
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained("."), AutoModelForSeq2SeqLM.from_pretrained(".")
output = model.generate(**tokenizer([{source!r}], padding=True, return_tensors="pt"))
print(tokenizer.batch_decode(output, skip_special_tokens=True)[0])
"""

# The fields of config.json, and the tensors of model.safetensors.
type _Conversion = tuple[dict[str, Any], dict[str, Tensor]]


def find_problems(model: Model, config: TransformerConfig) -> Problems:
    return select_model_type(model, config)[1]


def write_model(model: Model, config: TransformerConfig, directory: Path) -> None:
    """Write the network and generation settings of `model` to `directory`, in float32."""
    (model_type, _), reader = select_model_type(model, config), WeightReader(model, config)
    if model_type == "t5":
        fields, tensors = _convert_to_t5(model, config, reader)
    else:
        fields, tensors = _convert_to_bart(model_type, config, reader)
    reader.check_all_read()
    special_ids = {
        "decoder_start_token_id": model.config.decoder_prefix[0],
        "eos_token_id": model.target_tokenizer.eos_id,
        "pad_token_id": get_padding_id(model.source_tokenizer),
    }
    header = {"model_type": model_type, "architectures": [CLASS_NAMES[model_type]]}
    write_json(directory / "config.json", header | fields | special_ids | {"dtype": "float32"})
    write_json(directory / "generation_config.json", special_ids | _get_generation_settings(model))
    # safetensors rejects tensors that share memory, and creates its file with mode 0600.
    path = directory / "model.safetensors"
    save_tensors({key: tensor.clone() for key, tensor in tensors.items()}, path, format="pt")
    path.chmod((directory / "config.json").stat().st_mode)


def format_example(model: Model, source: str) -> str:
    """Return a program that translates `source` with the exported `model`."""
    return _EXAMPLE.format(source=source)


def _get_generation_settings(model: Model) -> dict[str, Any]:
    search, target = SearchOptions.parse(model.config.search), model.target_tokenizer
    forced_ids = model.config.decoder_prefix[1:]
    settings = {
        "num_beams": search.beam_size,
        "max_length": _MAX_GENERATED_TOKENS,
        "suppress_tokens": sorted(set(target.suppressed_ids) - set(forced_ids)),
        "begin_suppress_tokens": [target.eos_id],
        "forced_bos_token_id": forced_ids[0] if forced_ids else None,
    }
    if forced_ids:  # unlike `suppress_tokens`, this yields to `forced_bos_token_id`
        settings["bad_words_ids"] = [[token_id] for token_id in forced_ids]
    return settings | ({"length_penalty": search.length_penalty} if search.beam_size > 1 else {})


def _convert_to_t5(model: Model, config: TransformerConfig, reader: WeightReader) -> _Conversion:
    names = t5.get_weight_names(config)
    weights = {key: reader.read_weight(key) for key in (*names, *_MATRIX_KEYS, "output.bias")}
    if config.scaled_embeddings:
        weights |= {key: weights[key] * config.hidden_size**0.5 for key in _MATRIX_KEYS[:2]}
    query_scale = config.head_dim**-0.5 if config.scaled_attention else 1
    weights = t5.rescale_weights(weights, config, 1 / t5.WEIGHT_SCALE, query_scale)
    source, target, output = (weights[key] for key in _MATRIX_KEYS)
    tensors = {"shared.weight": source}
    if not torch.equal(source, target):
        tensors["decoder.embed_tokens.weight"] = target
    if is_tied := torch.equal(output, source) and torch.equal(output, target):
        weights["output.input_transform.weight"] *= config.hidden_size**0.5
    else:
        tensors["lm_head.weight"] = output
    task = "translation_{}_to_{}".format(*map(get_primary_subtag, model.config.languages))
    fields = {
        "vocab_size": len(source),
        "d_model": config.hidden_size,
        "d_ff": config.ffn_size,
        "d_kv": config.head_dim,
        "num_heads": config.head_count,
        "num_layers": config.encoder_layers,
        "num_decoder_layers": config.decoder_layers,
        "decoder_layers": config.decoder_layers,  # otherwise the cache has `num_layers` layers
        "feed_forward_proj": config.activation.replace("_", "-"),
        "layer_norm_epsilon": config.norm_epsilon * t5.WEIGHT_SCALE**2,
        "tie_word_embeddings": is_tied,  # in T5, this also divides the output by sqrt(d_model)
        "task_specific_params": {task: {"prefix": get_prefix_text(model)}},
    }
    return fields, tensors | _split_fused_weights(weights, names)


def _convert_to_bart(
    model_type: str, config: TransformerConfig, reader: WeightReader
) -> _Conversion:
    names = bart.get_weight_names(config)
    tensors = _split_fused_weights({key: reader.read_weight(key) for key in names}, names)
    matrices = [reader.read_weight(key) for key in _MATRIX_KEYS]
    vocab_size = max(map(len, matrices))
    # These architectures have one vocabulary size, so the smaller side gets unused rows.
    source, target, output = (
        functional.pad(matrix, (0, 0, 0, vocab_size - len(matrix))) for matrix in matrices
    )
    tensors["model.shared.weight"] = source
    if not (is_tied := config.shared_embeddings and config.tied_output):
        tensors["model.encoder.embed_tokens.weight"] = source
        tensors |= {"model.decoder.embed_tokens.weight": target, "lm_head.weight": output}
    bias = reader.read_weight("output.bias")
    if model_type != "m2m_100":
        padded_bias = functional.pad(bias, (0, vocab_size - len(bias)), value=_PADDING_BIAS)
        tensors["final_logits_bias"] = padded_bias[None]
    fields: dict[str, Any] = {
        "vocab_size": vocab_size,
        "d_model": config.hidden_size,
        "activation_function": config.activation,
        "scale_embedding": config.scaled_embeddings,
        "max_position_embeddings": config.max_positions,
        "tie_word_embeddings": is_tied,
        "forced_eos_token_id": None,
    }
    for stack in ("encoder", "decoder"):
        fields[f"{stack}_layers"] = getattr(config, f"{stack}_layers")
        fields[f"{stack}_attention_heads"] = config.head_count
        fields[f"{stack}_ffn_dim"] = config.ffn_size
        if model_type == "pegasus":
            tensors[f"model.{stack}.embed_positions.weight"] = reader.read_position_table(stack)
    if model_type == "marian" and not is_tied:
        fields["share_encoder_decoder_embeddings"] = False
        del tensors["model.shared.weight"]
    return fields, tensors


def _split_fused_weights(
    weights: Mapping[str, Tensor], names: Mapping[str, list[str]]
) -> dict[str, Tensor]:
    """Split each of `weights` evenly among the checkpoint keys that `names` lists for it."""
    return {
        name: part
        for key, part_names in names.items()
        for name, part in zip(part_names, weights[key].chunk(len(part_names)), strict=True)
    }
