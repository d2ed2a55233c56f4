"""Load a neural scorer for `--metric` or `--scorer`, and apply it to those commands' inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from antiphon.errors import AntiphonError
from antiphon.metrics.references import References
from antiphon.runtime.config import Runtime
from antiphon.scorers.registry import SCORER_TYPES, load_scorer, read_scorer_type

if TYPE_CHECKING:
    from antiphon.scorers.neural.base import NeuralScorer

_CHUNK_HYPOTHESES = 10_000  # This bounds the memory that embeddings take.


def load_neural_scorer(directory: Path, runtime: Runtime, flag: str) -> "NeuralScorer":
    """Load the value `directory` of the option `flag`."""
    type_name = read_scorer_type(directory)
    if type_name not in SCORER_TYPES or not SCORER_TYPES[type_name].is_neural:
        raise AntiphonError(
            f"{flag} {directory} is not an imported sentence encoder, COMET or MetricX. Create one "
            "with: antiphon import sentence-transformers/LaBSE --out DIRECTORY"
        )
    return cast("NeuralScorer", load_scorer(type_name, directory, runtime))


def load_metric(directory: Path, runtime: Runtime, has_sources: bool) -> "NeuralScorer":
    metric = load_neural_scorer(directory, runtime, "--metric")
    if metric.requires_sources and not has_sources:
        raise AntiphonError(f"--metric {directory} reads the source sentences. Add --source FILE.")
    return metric


def score_against_references(
    metric: "NeuralScorer",
    sources: Sequence[str] | None,
    hypothesis_lists: Sequence[Sequence[str]],
    references: References,
) -> np.ndarray:
    """Return each hypothesis's mean score over `references`, with the lists concatenated.

    `hypothesis_lists[k]` contains the hypotheses for sentence k. Higher scores are better.
    """
    rows = [
        (sources[index] if sources else "", hypothesis, lines[index])
        for index, hypotheses in enumerate(hypothesis_lists)
        for hypothesis in hypotheses
        for lines in references
    ]
    scores: list[float] = []
    for start in range(0, len(rows), _CHUNK_HYPOTHESES):
        scores += metric.compute_scores(*zip(*rows[start : start + _CHUNK_HYPOTHESES], strict=True))
    return np.reshape(scores, (-1, len(references))).mean(axis=1)
