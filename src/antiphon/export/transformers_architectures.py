"""Selection of the transformers architecture that can express a `TransformerConfig`."""

from typing import Any

from antiphon.export.settings import Problems, describe_changes
from antiphon.models.config import TransformerConfig
from antiphon.models.model import Model
from antiphon.pretrained.bart import LEARNED_POSITION_OFFSET

CLASS_NAMES = {
    "pegasus": "PegasusForConditionalGeneration",
    "marian": "MarianMTModel",
    "m2m_100": "M2M100ForConditionalGeneration",
    "mbart": "MBartForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
}


def select_model_type(model: Model, config: TransformerConfig) -> tuple[str, Problems]:
    """Return the `model_type` that is closest to `model`, and the settings that it lacks."""
    output_bias = model.network.output.bias
    config = config.with_updates(output_bias=output_bias is not None and bool(output_bias.any()))
    has_equal_sizes = model.source_tokenizer.vocab_size == model.target_tokenizer.vocab_size
    problems = {}
    for model_type, allowed_values in _get_allowed_values(model, config).items():
        changes = {
            name: values[0]
            for name, values in allowed_values.items()
            if getattr(config, name) not in values
        }
        problems[model_type] = describe_changes(config, changes)
        # Only an output bias can mask the rows that pad the smaller vocabulary.
        if "output_bias" in allowed_values and not has_equal_sizes:
            problems[model_type]["text.joint = false"] = "--set text.joint=true"
    model_type = min(problems, key=lambda name: len(problems[name]))
    return model_type, problems[model_type]


def _get_allowed_values(model: Model, config: TransformerConfig) -> dict[str, dict[str, list[Any]]]:
    """Return the values that each architecture allows for each field that it restricts."""
    half_size = config.hidden_size // 2
    bart: dict[str, list[Any]] = {
        "positions": ["sinusoidal"],
        "first_position": [0],
        "sinusoid_span": [None, half_size],
        "embedding_norm": [False],
        "norm": ["layer"],
        # transformers fixes 1e-5. Sinusoids give the input a variance above 0.25, so the
        # difference from 1e-6 changes the norm's output by less than 2e-5 of its value.
        "norm_epsilon": [1e-5, 1e-6],
        "norm_after_residual": [False],
        "activation": ["relu", "silu", "gelu"],
        "scaled_attention": [True],
        "hidden_size": [config.head_count * config.head_dim],
    }
    allowed_values: dict[str, dict[str, list[Any]]] = {
        "pegasus": bart,
        "marian": bart | {"norm_after_residual": [True]},
        "t5": {
            "positions": ["relative"],
            "embedding_norm": [False],
            "norm": ["rms"],
            "norm_after_residual": [False],
            "activation": ["relu", "gated_gelu"],
            "biases": [False],
            "output_bias": [False],
        },
        "mbart": bart
        | {
            "positions": ["learned"],
            "first_position": [LEARNED_POSITION_OFFSET],
            "embedding_norm": [True],
            "norm_epsilon": [1e-5],
        },
    }
    # M2M100 counts positions from its padding token's id.
    if "<pad>" in (tokens := model.source_tokenizer.get_tokens()):
        allowed_values["m2m_100"] = bart | {
            "first_position": [tokens.index("<pad>") + 1],
            "sinusoid_span": [half_size - 1],
            "output_bias": [False],
        }
    return allowed_values
