"""The BART-style config and weight layout that transformers uses for Marian, M2M100 and mBART."""

from typing import Any

import torch
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.pretrained.checkpoint import Checkpoint

_ACTIVATIONS = {"relu": "relu", "swish": "silu", "silu": "silu", "gelu": "gelu"}
# The row of the first token in mBART's learned position embeddings.
LEARNED_POSITION_OFFSET = 2
# A tied embedding matrix is stored under only one of these keys.
_SHARED_EMBEDDING_KEYS = [
    "model.shared.weight",
    "model.encoder.embed_tokens.weight",
    "model.decoder.embed_tokens.weight",
    "lm_head.weight",
]


def convert_architecture(checkpoint: Checkpoint, **overrides: Any) -> TransformerConfig:
    """Convert the checkpoint's config. `overrides` are keyed by external field names."""
    config = checkpoint.config
    for field in ("attention_heads", "ffn_dim"):
        encoder_value, decoder_value = config[f"encoder_{field}"], config[f"decoder_{field}"]
        if encoder_value != decoder_value:
            raise AntiphonError(
                f"{checkpoint.name} cannot be imported: encoder_{field} = {encoder_value} and "
                f"decoder_{field} = {decoder_value} must be equal."
            )
    if (activation := config["activation_function"]) not in _ACTIVATIONS:
        raise AntiphonError(
            f"{checkpoint.name} cannot be imported: activation_function = {activation!r} must be "
            f"one of {', '.join(_ACTIVATIONS)}."
        )
    fields = {
        "width": config["d_model"],
        "heads": config["encoder_attention_heads"],
        "head_size": config["d_model"] // config["encoder_attention_heads"],
        "feed_forward": config["encoder_ffn_dim"],
        "encoder_layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "activation": _ACTIVATIONS[activation],
        "scaled_embeddings": config["scale_embedding"],
        "positions": "sinusoidal",
        "norm_epsilon": 1e-5,
        "learnt_norms": True,
        "biases": True,
        "tied_output": config.get("tie_word_embeddings", True),
    }
    return TransformerConfig.parse(fields | overrides, checkpoint.name)


def get_weight_names(config: TransformerConfig) -> dict[str, list[str]]:
    """Map each layer weight of `Transformer` to the checkpoint's weights that it concatenates."""
    names: dict[str, list[str]] = {}

    def fuse_modules(name: str, *original_modules: str) -> None:
        for parameter in ("weight", "bias"):
            originals = [f"model.{module}.{parameter}" for module in original_modules]
            names[f"{name}.{parameter}"] = originals

    norm = "norm" if config.norm_after_residual else "input_projection.input_transform"
    layer_counts = {"encoder": config.encoder_layers, "decoder": config.decoder_layers}
    for stack, layer_count in layer_counts.items():
        if config.positions == "learned":
            names[f"{stack}.position_embedding"] = [f"model.{stack}.embed_positions.weight"]
        if config.embedding_norm:
            fuse_modules(f"{stack}.embedding_norm", f"{stack}.layernorm_embedding")
        for layer in range(layer_count):
            prefix = f"{stack}.layers.{layer}"
            block, module = f"{stack}.self_attention.{layer}", f"{prefix}.self_attn"
            fuse_modules(f"{block}.input_projection", *(f"{module}.{part}_proj" for part in "qkv"))
            fuse_modules(f"{block}.output_projection", f"{module}.out_proj")
            fuse_modules(f"{block}.{norm}", f"{module}_layer_norm")
            if stack == "decoder":
                block, module = f"{stack}.cross_attention.{layer}", f"{prefix}.encoder_attn"
                fuse_modules(f"{block}.input_projection", f"{module}.q_proj")
                fuse_modules(
                    f"{block}.key_value_projection", f"{module}.k_proj", f"{module}.v_proj"
                )
                fuse_modules(f"{block}.output_projection", f"{module}.out_proj")
                fuse_modules(f"{block}.{norm}", f"{module}_layer_norm")
            block = f"{stack}.feed_forward.{layer}"
            fuse_modules(f"{block}.input_projection", f"{prefix}.fc1")
            fuse_modules(f"{block}.output_projection", f"{prefix}.fc2")
            fuse_modules(f"{block}.{norm}", f"{prefix}.final_layer_norm")
    if not config.norm_after_residual:
        fuse_modules("encoder_norm", "encoder.layer_norm")
        fuse_modules("output.input_transform", "decoder.layer_norm")
    return names


def convert_weights(config: TransformerConfig, original: dict[str, Tensor]) -> dict[str, Tensor]:
    """Map the checkpoint's `original` weights to the keys of `Transformer`."""
    converted = {
        key: torch.cat([original[name] for name in names])
        for key, names in get_weight_names(config).items()
    }
    present_keys = (key for key in _SHARED_EMBEDDING_KEYS if key in original)
    shared = original[next(present_keys, _SHARED_EMBEDDING_KEYS[0])]
    for stack in ("encoder", "decoder"):
        converted[f"{stack}.embedding"] = original.get(f"model.{stack}.embed_tokens.weight", shared)
    # Some OPUS-MT checkpoints with a tied output layer contain an uninitialized `lm_head.weight`.
    output = converted["decoder.embedding"] if config.tied_output else original["lm_head.weight"]
    converted["output.weight"] = output
    converted["output.bias"] = original.get("final_logits_bias", torch.zeros(len(output))).flatten()
    return converted
