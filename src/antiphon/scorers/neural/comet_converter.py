"""Convert a checkpoint of the `unbabel-comet` package, without its code or PyTorch Lightning."""

from pathlib import Path
from typing import Any, get_args

import torch
import yaml
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.files import read_text
from antiphon.pretrained.checkpoint import COMET_CONFIG_FILE, Checkpoint, read_weight_file
from antiphon.scorers.neural.bert import TOKENIZER_FILE, BertConfig, convert_bert_weights
from antiphon.scorers.neural.comet import Comet, CometConfig, Variant
from antiphon.scorers.neural.saving import ConvertedScorer

_WEIGHTS_FILE = "checkpoints/model.ckpt"


def convert_comet(checkpoint: Checkpoint) -> ConvertedScorer:
    """The encoder's config and tokenizer come from the checkpoint that `pretrained_model` names."""
    settings = _read_settings(checkpoint)
    variant = settings["class_identifier"]
    is_unified = variant == "unified_metric"
    base_name = str(settings["pretrained_model"])
    base = Checkpoint.from_name(base_name)
    encoder, tokenizer_path = BertConfig.from_checkpoint(base), base.require_file(TOKENIZER_FILE)
    checkpoint.fetch_files([_WEIGHTS_FILE])
    stored = read_weight_file(checkpoint.require_file(_WEIGHTS_FILE))
    # As in COMET's loader, the checkpoint's own hyperparameters apply, with this one exception.
    is_patched = settings.get("layer_transformation") == "sparsemax_patch"
    settings |= stored.get("hyper_parameters", {})
    transformation = settings.get("layer_transformation", "sparsemax" if is_unified else "softmax")
    final_activation = settings.get("final_activation")
    values = {
        "type": "comet",
        "checkpoint": checkpoint.name,
        "variant": variant,
        "encoder": encoder,
        "normalizes_layers": settings.get("layer_norm", True),
        "pooling": "cls" if is_unified else settings.get("pool", "avg"),
        "hidden_sizes": settings["hidden_sizes"],
        "activation": settings.get("activations", "Tanh").title(),
        "final_activation": final_activation and final_activation.title(),
        "accepts_references": "ref" in settings.get("input_segments", ["ref"])
        if is_unified
        else variant == "regression_metric",
    }
    config, state = CometConfig.parse(values, checkpoint.name), stored["state_dict"]
    weights = convert_bert_weights(state, encoder)
    weights |= {
        key.replace("estimator.ff", "head"): weight.float()
        for key, weight in state.items()
        if key.startswith("estimator.")
    }
    keys = (
        f"layerwise_attention.scalar_parameters.{index}"
        for index in range(encoder.num_hidden_layers + 1)
    )
    logits = torch.cat([state[key].float() for key in keys])
    is_sparse = transformation == "sparsemax" and not is_patched
    probabilities = compute_sparsemax(logits) if is_sparse else logits.softmax(0)
    weights["layer_weights"] = probabilities * state["layerwise_attention.gamma"].float()
    return ConvertedScorer(Comet, config, tokenizer_path, weights)


def compute_sparsemax(logits: Tensor) -> Tensor:
    """Project the vector `logits` onto the probability simplex (Martins and Astudillo, 2016)."""
    excess = logits.sort(descending=True).values.cumsum(0) - 1
    threshold = (excess / torch.arange(1, len(logits) + 1)).max()
    return (logits - threshold).clamp(min=0)


def _read_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Read the hyperparameters, and reject an unsupported model before its weights are fetched."""
    path: Path = checkpoint.require_file(COMET_CONFIG_FILE)
    try:
        settings = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        reason = str(error).partition("\n")[0]
        raise AntiphonError(f"{path} is not plain YAML: {reason}. Download it again.") from error
    if not isinstance(settings, dict):
        raise AntiphonError(f"{path} must contain a YAML mapping. Download it again.")
    defaults = {"encoder_model": "XLM-RoBERTa", "layer": "mix", "sent_layer": "mix"}
    supported = {"class_identifier": get_args(Variant)} | {
        key: (value,) for key, value in defaults.items()
    }
    for key, choices in supported.items():
        if (value := settings.get(key, defaults.get(key))) not in choices:
            raise AntiphonError(f"{path} has {key}: {value}. Supported: {', '.join(choices)}.")
    return settings
