"""Checks that a target format can express a model's settings."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import Model
from antiphon.options import Options

# The fields that both exporters handle. Any other field must have its default value, so that a new
# setting is rejected until it is handled.
_ARCHITECTURE_FIELDS = """
    architecture hidden_size ffn_size head_count head_dim encoder_layers decoder_layers positions
    first_position sinusoid_span max_positions norm norm_epsilon affine_norms norm_after_residual
    embedding_norm biases output_bias activation scaled_attention scaled_embeddings
    shared_embeddings tied_output
"""
_MODEL_FIELDS = """
    languages right_to_left architecture source_prefix decoder_prefix max_source_length
    length_ratio search
"""


# Maps each setting that a format cannot express to what to train with instead.
type Problems = dict[str, str]


def check_exportable(
    model: Model,
    format_name: str,
    find_format_problems: Callable[[Model, TransformerConfig], Problems],
) -> TransformerConfig:
    """Return the architecture of `model`, or raise with all settings that the format lacks."""
    architecture, problems = model.config.architecture, {}
    if model.config.right_to_left:
        problems["right_to_left = true"] = "no --right-to-left"
    if (kind := model.source_tokenizer.kind) not in ("sentencepiece", "imported"):
        problems[f"text.kind = {kind}"] = "--text sentencepiece"
    for name in _find_unknown_fields(model.config, _MODEL_FIELDS):
        problems[f"{name} = {getattr(model.config, name)}"] = f"the default value of {name}"
    if not isinstance(architecture, TransformerConfig):
        problems["architecture = recurrent"] = "a Transformer preset, such as --preset base"
        raise _create_export_error(model, format_name, problems)
    fields = type(architecture).model_fields
    defaults = {
        name: fields[name].get_default(call_default_factory=True)
        for name in _find_unknown_fields(architecture, _ARCHITECTURE_FIELDS)
    }
    problems |= describe_changes(architecture, defaults)
    format_problems = find_format_problems(model, architecture)
    if problems or format_problems:
        alternative = "" if problems else " Or use --format ctranslate2."
        raise _create_export_error(model, format_name, problems | format_problems, alternative)
    return architecture


def describe_changes(config: TransformerConfig, changes: Mapping[str, Any]) -> Problems:
    """Map each setting of `config` in `changes` to the flag that trains with its changed value."""
    problems = {}
    for name, required in changes.items():
        key = type(config).model_fields[name].alias or name
        flag = f"--set training.shape.{key}={_format_value(required)}"
        problems[f"{key} = {_format_value(getattr(config, name))}"] = (
            f"no training.shape.{key}" if required is None else flag
        )
    return problems


def _create_export_error(
    model: Model, format_name: str, problems: Problems, alternative: str = ""
) -> AntiphonError:
    fix = f"Train with {' and '.join(problems.values())}."
    # Fine-tuning cannot change the architecture. Imports in formats 1 and 2 train an output bias.
    if model.source_tokenizer.kind == "imported" and list(problems) == ["output_bias = true"]:
        fix = "Import its checkpoint again, and fine-tune the new import."
    return AntiphonError(
        f"{model.name} cannot be exported: {format_name} cannot express {', '.join(problems)}. "
        f"{fix}{alternative}"
    )


def _find_unknown_fields(config: Options, known_fields: str) -> list[str]:
    return [
        name
        for name, field in type(config).model_fields.items()
        if name not in known_fields.split()
        and getattr(config, name) != field.get_default(call_default_factory=True)
    ]


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
