"""The registry of scorer types. A scorer's module is imported only when a system uses it."""

import pkgutil
from pathlib import Path
from typing import NamedTuple

from antiphon.errors import AntiphonError
from antiphon.files import read_json
from antiphon.runtime.config import Runtime
from antiphon.scorers.base import Scorer

# Marks a directory as a scorer's model, and names its type: `{"type": "ngram"}`.
SCORER_CONFIG_FILE = "scorer.json"


class ScorerType(NamedTuple):
    class_path: str
    """The class, as `module:Class`."""
    has_model: bool = False
    """If true, instances come from `Class.load(directory, runtime)`; otherwise from `Class()`."""
    is_neural: bool = False
    """If true, the class is a `NeuralScorer`, which is also a metric and a corpus filter."""


SCORER_TYPES = {
    "length": ScorerType("antiphon.scorers.length:LengthScorer"),
    "consensus": ScorerType("antiphon.scorers.consensus:ConsensusScorer"),
    "ngram": ScorerType("antiphon.scorers.ngram:NgramScorer", has_model=True),
    "lexical": ScorerType("antiphon.scorers.lexical:LexicalScorer", has_model=True),
    "coverage": ScorerType("antiphon.scorers.coverage:CoverageScorer", has_model=True),
    "language_model": ScorerType(
        "antiphon.scorers.language_model:LanguageModelScorer", has_model=True
    ),
    "sentence_encoder": ScorerType(
        "antiphon.scorers.neural.sentence_encoder:SentenceEncoder", has_model=True, is_neural=True
    ),
    "comet": ScorerType("antiphon.scorers.neural.comet:Comet", has_model=True, is_neural=True),
    "metricx": ScorerType(
        "antiphon.scorers.neural.metricx:MetricX", has_model=True, is_neural=True
    ),
}


def list_builtin_scorers() -> list[str]:
    """Return the types without a model, which every system has as features under these names."""
    return [name for name, scorer_type in SCORER_TYPES.items() if not scorer_type.has_model]


def create_builtin_scorer(name: str) -> Scorer:
    """Instantiate one of `list_builtin_scorers()`."""
    scorer: Scorer = pkgutil.resolve_name(SCORER_TYPES[name].class_path)()
    return scorer


def load_scorer(type_name: str, directory: Path, runtime: Runtime) -> Scorer:
    """Load the model in `directory` as a scorer of the registered type `type_name`."""
    available = [name for name, scorer_type in SCORER_TYPES.items() if scorer_type.has_model]
    if type_name not in available:
        raise AntiphonError(
            f"{directory} has the unknown scorer type {type_name!r}. Available: "
            f"{', '.join(available)}. If a newer release wrote it, upgrade Antiphon."
        )
    scorer_class = pkgutil.resolve_name(SCORER_TYPES[type_name].class_path)
    scorer: Scorer = scorer_class.load(directory, runtime)
    return scorer


def read_scorer_type(directory: Path) -> str | None:
    """Return the type in `directory`'s `scorer.json`, or None if it has no such file."""
    if not (path := directory / SCORER_CONFIG_FILE).is_file():
        return None
    match read_json(path):
        case {"type": str(type_name)}:
            return type_name
    raise AntiphonError(f'{path} must name the scorer type, as in {{"type": "ngram"}}.')
