"""Recognize a scorer's checkpoint, and write its directory."""

from collections.abc import Callable
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.pretrained.checkpoint import COMET_CONFIG_FILE, Checkpoint
from antiphon.scorers.neural.comet_converter import convert_comet
from antiphon.scorers.neural.metricx import ARCHITECTURE, convert_metricx
from antiphon.scorers.neural.saving import ConvertedScorer, save_scorer
from antiphon.scorers.neural.sentence_encoder import MODULES_FILE, convert_sentence_encoder

Converter = Callable[[Checkpoint], ConvertedScorer]


def find_converter(checkpoint: Checkpoint) -> Converter | None:
    """Return the converter for `checkpoint`, or None if it is not a neural scorer."""
    if (checkpoint.directory / MODULES_FILE).is_file():
        return convert_sentence_encoder
    if ARCHITECTURE in (checkpoint.config.get("architectures") or ()):
        return convert_metricx
    has_settings = (checkpoint.directory / COMET_CONFIG_FILE).is_file()
    return convert_comet if has_settings and not checkpoint.config else None


def import_scorer(checkpoint: Checkpoint, converter: Converter, output_directory: Path) -> None:
    try:
        converted = converter(checkpoint)
    except KeyError as error:
        raise AntiphonError(
            f"{checkpoint.name} lacks the weight or setting {error}. Download it again."
        ) from error
    save_scorer(converted, output_directory)
