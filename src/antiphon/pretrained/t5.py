"""Conversion of T5 (Raffel et al., 2020) and its variants Flan-T5, mT5 and MADLAD-400."""

import re

import torch
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import ModelConfig
from antiphon.nn.projection import ActivationKind
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.generation_config import (
    get_decoder_prefix,
    get_suppressed_ids,
    get_task_settings,
)
from antiphon.pretrained.language_tags import find_language_tag
from antiphon.pretrained.vocabulary import read_vocabulary
from antiphon.text.languages import get_primary_subtag
from antiphon.text.tokenizers.base import Tokenizer

_ACTIVATIONS: dict[str, ActivationKind] = {"relu": "relu", "gated-gelu": "gated_gelu"}
# T5's matrices are about this many times larger than Antiphon's, and its norm weights smaller by
# the same factor. It is a power of four, so rescaling changes no rounding, even in int8.
WEIGHT_SCALE = 16
_SENTINEL = re.compile(r"▁?<extra_id_\d+>")
_MADLAD_TAG = re.compile(r"<2([a-z]{2,3}(?:_[A-Za-z]+)*)>")
# A tied embedding matrix is stored under only one of these keys: in MADLAD, the last.
_EMBEDDING_KEYS = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]


def convert_config(
    checkpoint: Checkpoint, languages: tuple[str, str], prefix: str | None
) -> tuple[ModelConfig, Tokenizer, Tokenizer]:
    """Return the model config and the source and target tokenizers."""
    architecture, vocab_size = _convert_architecture(checkpoint), checkpoint.config["vocab_size"]
    vocabulary = read_vocabulary(checkpoint, "spiece.model")
    # Sentinels are only for pretraining. Without names, every file layout gives one vocabulary.
    for sentinel in list(filter(_SENTINEL.fullmatch, vocabulary.ids)):
        del vocabulary.ids[sentinel]
    tags = {match[1]: match[0] for match in map(_MADLAD_TAG.fullmatch, vocabulary.ids) if match}
    vocabulary.special_tokens.update(tags.values())
    if prefix is None and tags:
        prefix = find_language_tag(checkpoint, languages[1], tags)
    elif prefix is None:
        prefix = _get_task_prefix(checkpoint, languages)
    config = ModelConfig(
        languages=languages,
        architecture=architecture,
        source_prefix=tuple(vocabulary.encode_prefix(prefix)),
        decoder_prefix=get_decoder_prefix(checkpoint),
    )
    target = vocabulary.create_tokenizer(vocab_size, get_suppressed_ids(checkpoint))
    return config, vocabulary.create_tokenizer(vocab_size), target


def _get_task_prefix(checkpoint: Checkpoint, languages: tuple[str, str]) -> str:
    if task := get_task_settings(checkpoint, languages):
        return task.get("prefix", "")
    source, target = map(get_primary_subtag, languages)
    listed_pairs = [
        name.removeprefix("translation_").replace("_", " ")
        for name in checkpoint.config.get("task_specific_params") or {}
        if name.startswith("translation_")
    ]
    raise AntiphonError(
        f"{checkpoint.name} lists no task for {source} to {target} (it lists "
        f"{', '.join(listed_pairs) or 'none'}). If it was trained on this pair, pass the task "
        "prompt, as in --prefix 'translate English to German:', or --prefix '' if it has none."
    )


def _convert_architecture(checkpoint: Checkpoint) -> TransformerConfig:
    config = checkpoint.config
    activation = config.get("feed_forward_proj", "gated-gelu" if _is_mt5(checkpoint) else "relu")
    bucket_count = config.get("relative_attention_num_buckets", 32)
    max_distance = config.get("relative_attention_max_distance", 128)
    if activation not in _ACTIVATIONS or (bucket_count, max_distance) != (32, 128):
        raise AntiphonError(
            f"{checkpoint.name} cannot be imported: it has feed_forward_proj = {activation!r}, "
            f"relative_attention_num_buckets = {bucket_count} and relative_attention_max_distance "
            f"= {max_distance}. The supported values are {' or '.join(_ACTIVATIONS)}, 32 and 128."
        )
    return TransformerConfig(
        hidden_size=config["d_model"],
        ffn_size=config["d_ff"],
        head_count=config["num_heads"],
        head_dim=config["d_kv"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        activation=_ACTIVATIONS[activation],
        positions="relative",
        norm="rms",
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6) / WEIGHT_SCALE**2,
        affine_norms=True,
        scaled_embeddings=False,
        output_bias=False,
    )


def _is_mt5(checkpoint: Checkpoint) -> bool:
    return checkpoint.config["model_type"] == "mt5"


def _has_scaled_output(checkpoint: Checkpoint) -> bool:
    """Return whether the decoder's output is divided by sqrt(d_model), as in the original T5."""
    config = checkpoint.config
    if _is_mt5(checkpoint):
        # transformers 5 writes tie_word_embeddings = true for every mT5, and never scales.
        is_version_4 = str(config.get("transformers_version")).startswith("4.")
        return is_version_4 and config.get("tie_word_embeddings", False)
    return config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))


def get_weight_names(config: TransformerConfig) -> dict[str, list[str]]:
    """Map each layer weight of `Transformer` to the checkpoint's weights that it concatenates."""
    names: dict[str, list[str]] = {}

    def fuse_modules(name: str, prefix: str, *modules: str) -> None:
        names[f"{name}.weight"] = [f"{prefix}.{module}.weight" for module in modules]

    fuse_modules("encoder_norm", "encoder", "final_layer_norm")
    fuse_modules("output.input_transform", "decoder", "final_layer_norm")
    # For each block: its name here, and T5's module, input matrices and output matrix.
    ffn_inputs = ("wi_0", "wi_1") if config.activation == "gated_gelu" else ("wi",)
    self_attention = ("self_attention", "SelfAttention", ("q", "k", "v"), "o")
    cross_attention = ("cross_attention", "EncDecAttention", ("q",), "o")
    feed_forward = ("feed_forward", "DenseReluDense", ffn_inputs, "wo")
    for stack, layer_count, blocks in (
        ("encoder", config.encoder_layers, (self_attention, feed_forward)),
        ("decoder", config.decoder_layers, (self_attention, cross_attention, feed_forward)),
    ):
        first_module = f"{stack}.block.0.layer.0.SelfAttention"
        fuse_modules(f"{stack}.relative_bias", first_module, "relative_attention_bias")
        for layer in range(layer_count):
            for index, (name, module_name, inputs, output) in enumerate(blocks):
                block, prefix = f"{stack}.{name}.{layer}", f"{stack}.block.{layer}.layer.{index}"
                module = f"{prefix}.{module_name}"
                fuse_modules(f"{block}.input_projection.input_transform", prefix, "layer_norm")
                fuse_modules(f"{block}.input_projection", module, *inputs)
                fuse_modules(f"{block}.output_projection", module, output)
                if name == "cross_attention":
                    fuse_modules(f"{block}.key_value_projection", module, "k", "v")
    return names


def convert_weights(checkpoint: Checkpoint, original: dict[str, Tensor]) -> dict[str, Tensor]:
    """Map the checkpoint's `original` weights to the keys and scales of `Transformer`."""
    config = _convert_architecture(checkpoint)
    converted = {
        key: torch.cat([original[name] for name in names])
        for key, names in get_weight_names(config).items()
    }
    shared = original[next((key for key in _EMBEDDING_KEYS if key in original), "shared.weight")]
    for stack in ("encoder", "decoder"):
        converted[f"{stack}.embedding"] = original.get(f"{stack}.embed_tokens.weight", shared)
    is_tied = checkpoint.config.get("tie_word_embeddings", True)
    output = original.get("lm_head.weight", shared) if is_tied else original["lm_head.weight"]
    converted |= {"output.weight": output, "output.bias": torch.zeros(len(output))}
    if _has_scaled_output(checkpoint):
        converted["output.input_transform.weight"] *= config.hidden_size**-0.5
    # T5 folds the attention scale into its query weights.
    return rescale_weights(converted, config, WEIGHT_SCALE, config.head_dim**0.5)


def rescale_weights(
    weights: dict[str, Tensor], config: TransformerConfig, scale: float, query_scale: float
) -> dict[str, Tensor]:
    """Divide the matrices by `scale`, and multiply the query weights by `query_scale`.

    At T5's scales, fine-tuning would destroy the norm weights before it changed the matrices.
    `scale` moves from each matrix to the preceding norm weight, and the norms cancel the remaining
    factor in the residual stream, so the function is preserved if their epsilon is scaled too.
    """
    is_tied = torch.equal(weights["output.weight"], weights["decoder.embedding"])

    def rescale_weight(key: str, weight: Tensor) -> Tensor:
        if ".relative_bias." in key or (key.startswith("output.") and not is_tied):
            return weight
        is_norm_weight = key.endswith(("encoder_norm.weight", "input_transform.weight"))
        weight = weight * scale if is_norm_weight else weight / scale
        if key.endswith("input_projection.weight") and ".feed_forward." not in key:
            weight[: config.head_count * config.head_dim] *= query_scale
        return weight

    return {key: rescale_weight(key, weight) for key, weight in weights.items()}
