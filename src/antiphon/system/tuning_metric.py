"""Resolve the `--metric` option of `tune` and `combine`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from antiphon.errors import AntiphonError
from antiphon.metrics.references import References
from antiphon.reranking.objectives import (
    Objective,
    ObjectiveFactory,
    create_chrf_objective,
    create_mean_objective,
)
from antiphon.runtime.config import Runtime
from antiphon.scorers.neural.loading import load_metric, score_against_references


class TuningMetric(NamedTuple):
    name: str
    create_objective: ObjectiveFactory | None
    """None for BLEU, the tuner's default."""
    sign: int = 1
    decimals: int = 2

    def format_score(self, score: float) -> str:
        """Format a value of the objective on the metric's published scale."""
        return f"{self.sign * score:.{self.decimals}f}"


BLEU_METRIC = TuningMetric("BLEU", None)
_BUILTIN_METRICS = {"bleu": BLEU_METRIC, "chrf": TuningMetric("chrF", create_chrf_objective)}


def load_tuning_metric(name: str, sources: Sequence[str] | None, runtime: Runtime) -> TuningMetric:
    """`name` is bleu, chrf or a neural scorer's directory. `sources` are the dev sentences."""
    if builtin := _BUILTIN_METRICS.get(name.lower()):
        return builtin
    if not Path(name).is_dir():
        raise AntiphonError(f"--metric {name}: expected bleu, chrf or a neural scorer's directory.")
    scorer = load_metric(Path(name), runtime, sources is not None)

    def create_objective(lists: Sequence[Sequence[str]], references: References) -> Objective:
        return create_mean_objective(score_against_references(scorer, sources, lists, references))

    return TuningMetric(name, create_objective, scorer.metric_sign, decimals=4)
