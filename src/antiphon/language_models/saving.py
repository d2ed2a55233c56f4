"""Store a checkpoint as a language model, after testing which optimizations suit its network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from antiphon.files import write_json
from antiphon.language_models.loading import load_network, report_loading_errors
from antiphon.language_models.model import (
    CAPABILITIES_FILE,
    INPUT_SCALES_FILE,
    Capabilities,
    LanguageModel,
)
from antiphon.language_models.prefix_tree import ScoringRequest
from antiphon.language_models.quantization import measure_input_scales, quantize_network
from antiphon.progress import log
from antiphon.runtime.cpu_features import INSTRUCTION_SET

# Outlier channels depend on the network far more than on the text, so a few lines suffice.
_CALIBRATION_TEXT = """The council met on 14 May, and approved the budget (by 31 votes to 9).
"I don't know where she went," he said. Could you save the file before you close it?
Der Zug nach München fährt heute eine halbe Stunde später ab.
Nous avons reçu votre lettre et nous vous répondrons bientôt.
Завтра будет дождь. 明日は雨が降るでしょう。我们明天再谈这个问题。"""
_PROBE_TEXTS = (
    "The old bridge was closed for repairs, so we took the ferry across the river.",
    "The old bridge was built in a year when the river froze.",
    "The old man asked whether anybody had seen his dog.",
    "Please enter your password again to continue.",
)
# Mean errors in a text's log-probability per token. Rounding in bfloat16 stays below the first.
_MAX_TREE_ERROR, _MAX_INT8_ERROR = {True: 0.001, False: 0.03}, 0.1


def save_language_model(
    checkpoint_directory: Path, name: str, tokenizer: Any, output_directory: Path
) -> None:
    """Write the network of the checkpoint `name`, and `tokenizer`, to `output_directory`."""
    network = load_network(checkpoint_directory, name)
    network.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
    log.info(f"Calibrating {name} for int8.")
    if network.dtype == torch.float16:  # It is slow on a CPU, and may overflow.
        network.to(torch.bfloat16)
    plain, packed = (LanguageModel(network, tokenizer, uses_tree) for uses_tree in (False, True))
    with report_loading_errors(name):
        with measure_input_scales(network) as input_scales:
            _score_texts(plain, [_CALIBRATION_TEXT])
        expected = _score_texts(plain, _PROBE_TEXTS)
    max_tree_error = _MAX_TREE_ERROR[network.dtype == torch.float32]
    supports_prefix_tree = _measure_error(packed, expected) < max_tree_error
    input_scales = _select_int8_layers(plain, input_scales, expected) if INSTRUCTION_SET else {}
    save_file(input_scales, output_directory / INPUT_SCALES_FILE)
    capabilities = Capabilities(
        supports_prefix_tree=supports_prefix_tree, supports_int8=bool(input_scales)
    )
    write_json(output_directory / CAPABILITIES_FILE, capabilities.model_dump())


def _select_int8_layers(
    model: LanguageModel, input_scales: dict[str, torch.Tensor], expected: torch.Tensor
) -> dict[str, torch.Tensor]:
    """Quantize `model` in two steps, and return the `input_scales` of the accurate steps.

    The second step has the layers that read feed-forward activations, whose outliers are largest.
    """
    hidden_size = model.network.get_input_embeddings().weight.shape[1]
    selected: dict[str, torch.Tensor] = {}
    for is_wide in (False, True):
        step = {
            name: scale
            for name, scale in input_scales.items()
            if (len(scale) > hidden_size) == is_wide
        }
        quantize_network(model.network, step)
        if not _measure_error(model, expected) < _MAX_INT8_ERROR:
            break
        selected |= step
    return selected


def _score_texts(model: LanguageModel, texts: Sequence[str]) -> torch.Tensor:
    """Return each text's mean log-probability per token."""
    encoded = [model.encode_text(text, adds_special_tokens=True) for text in texts]
    requests = [ScoringRequest(tokens[: model.max_length], 1, False) for tokens in encoded]
    likelihoods = model.score_requests(requests, model.line_end_ids)
    return torch.tensor([total / token_count for total, token_count in likelihoods])


def _measure_error(model: LanguageModel, expected: torch.Tensor) -> float:
    try:
        return float((_score_texts(model, _PROBE_TEXTS) - expected).abs().mean())
    except Exception:  # An architecture may reject a custom mask or layer in any way.
        return float("inf")
