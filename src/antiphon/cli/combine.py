"""`antiphon combine`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from antiphon.cli.arguments import Encoding, TuningMetricName
from antiphon.cli.runtime_arguments import (
    Features,
    RuntimeArguments,
    parse_feature_ensembles,
    parse_model_paths,
)
from antiphon.corpus.reading import read_pairs
from antiphon.errors import AntiphonError
from antiphon.files import check_output_directory
from antiphon.progress import log
from antiphon.runtime.config import Runtime
from antiphon.search.options import SearchOptions


def run_command(
    *,
    generator: list[str],
    out: Path,
    feature: Features = None,
    dev: str | None = None,
    metric: TuningMetricName = "bleu",
    beam: int = 5,
    max_scored: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 8,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Combine trained or imported models into one system. Their vocabularies may differ.

    Parameters
    ----------
    generator
        MODEL[,MODEL...]: an ensemble, language model or endpoint that generates candidates.
        Repeatable.
    out
        The output directory for the system.
    dev
        The corpus to tune feature weights on. Without it, all ensembles have equal weight.
    beam
        The beam size of each generator.
    max_scored
        The number of candidates per sentence that neural scorers see, chosen by the other features.
    """
    if dev is None and metric != "bleu":
        raise AntiphonError(f"--metric {metric} needs a corpus to tune on. Add --dev CORPUS.")
    check_output_directory(out)
    features, search = parse_feature_ensembles(feature), SearchOptions.parse({"beam": beam})
    from antiphon.system.combination import combine_models, tune_system
    from antiphon.system.tuning_metric import load_tuning_metric

    system_config = combine_models(
        [parse_model_paths(models) for models in generator], features, search
    )
    system = system_config.load_system(runtime or Runtime())
    if dev is not None:
        pairs = list(read_pairs(dev, system.languages, encoding))
        sources = [source for source, _ in pairs]
        tuning_metric = load_tuning_metric(metric, sources, runtime or Runtime())
        system = tune_system(system, pairs, tuning_metric, max_scored)
        system_config = system_config.with_updates(weights=system.weights, pruning=system.pruning)
    system_config.save(out)
    log.info(f"Combined. Try: antiphon translate {shlex.quote(str(out))}")
