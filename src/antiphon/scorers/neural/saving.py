"""Store a converted scorer, after testing whether int8 reproduces its scores."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor

from antiphon.files import create_output_directory, write_json
from antiphon.language_models.quantization import measure_input_scales
from antiphon.progress import log
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.scorers.neural.base import (
    GPU_BATCH_TOKENS,
    INPUT_SCALES_FILE,
    WEIGHTS_FILE,
    NeuralScorer,
    NeuralScorerConfig,
)
from antiphon.scorers.registry import SCORER_CONFIG_FILE
from antiphon.text.languages import Pair

_CALIBRATION_PAIRS = (
    ("The council approved the budget on 14 May.", "Der Rat billigte den Haushalt am 14. Mai."),
    ("Nous avons reçu votre lettre.", "Hemos recibido su carta (n.º 31)."),
    ("Завтра будет дождь.", "明日は雨が降るでしょう。"),
    ("我们明天再谈这个问题。", '"Save the file before you close it," he said.'),
    ("Settings", "الإعدادات"),
    ("Where is the station?", "स्टेशन कहाँ है?"),
)
_PROBE_PAIRS = (
    ("The old bridge was closed for repairs.", "Die alte Brücke war wegen Reparaturen gesperrt."),
    ("Please enter your password again.", "Veuillez saisir votre adresse."),
    ("Has anybody seen my dog?", "El tren sale a las ocho."),
    ("We took the ferry.", "私たちはフェリーに乗った。"),
)


class ConvertedScorer(NamedTuple):
    scorer_class: type[NeuralScorer]
    config: NeuralScorerConfig
    tokenizer_path: Path
    weights: dict[str, Tensor]


def save_scorer(converted: ConvertedScorer, output_directory: Path) -> None:
    """Write `converted` to the new directory `output_directory`."""
    scorer_class, config, tokenizer_path, weights = converted
    with create_output_directory(output_directory) as directory:
        directory.mkdir()
        shutil.copyfile(tokenizer_path, directory / tokenizer_path.name)
        scorer = scorer_class.from_weights(config, directory, weights)
        write_json(directory / SCORER_CONFIG_FILE, config.model_dump(mode="json"))
        save_file(scorer.state_dict(), directory / WEIGHTS_FILE)
        if INSTRUCTION_SET and (input_scales := _calibrate_int8(scorer)):
            save_file(input_scales, directory / INPUT_SCALES_FILE)


def _calibrate_int8(scorer: NeuralScorer) -> dict[str, Tensor] | None:
    """Quantize `scorer`, and return the input scales unless its error is too large."""
    scorer.batch_tokens = GPU_BATCH_TOKENS  # The scales are those of the last batch.
    with measure_input_scales(scorer.backbone) as input_scales:
        _score_pairs(scorer, _CALIBRATION_PAIRS)
    expected = _score_pairs(scorer, _PROBE_PAIRS)
    scorer.quantize_backbone(input_scales)
    error = float((_score_pairs(scorer, _PROBE_PAIRS) - expected).abs().mean())
    is_accurate = error <= scorer.max_int8_error
    log.info(f"int8 changes scores by {error:.4f}, so it is {'on' if is_accurate else 'off'}.")
    return input_scales if is_accurate else None


def _score_pairs(scorer: NeuralScorer, pairs: Sequence[Pair]) -> Tensor:
    sources, targets = zip(*pairs, strict=True)
    references = sources if scorer.requires_references else None
    return torch.tensor(scorer.compute_scores(sources, targets, references))
