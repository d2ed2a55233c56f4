"""System combination: build a system from existing models, and tune its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from antiphon.metrics.scores import bleu
from antiphon.progress import log
from antiphon.reranking.candidates import Weights, ranked
from antiphon.reranking.tuning import tune
from antiphon.scorers.base import LikelihoodScorer
from antiphon.scorers.feature_names import FeatureName
from antiphon.search.options import SearchOptions
from antiphon.system.config import ScorerConfig, SystemConfig
from antiphon.system.model_loading import can_score, find_scorer_types
from antiphon.system.pruning import Pruning, list_costly_scorers
from antiphon.system.serialization import get_generator_name
from antiphon.system.system import System
from antiphon.system.tuning_metric import BLEU_METRIC, TuningMetric
from antiphon.text.languages import Pair


def combine_models(
    generators: Sequence[list[Path]], features: Mapping[str, list[Path]], search: SearchOptions
) -> SystemConfig:
    """Return a system that ranks by the mean of its ensembles' per-token scores.

    Each list of paths is an ensemble, or one directory of a registered generator or scorer.
    A registered scorer has an unknown scale, so its weight is 0 until it is tuned.
    """
    scorers = {
        name: ScorerConfig(type=type_name, directory=features[name][0])
        for name, type_name in find_scorer_types(features).items()
    }
    directories, generator_names = dict(features), []
    for paths in generators:
        default_name = get_generator_name(paths[0])
        names = chain([default_name], (f"{default_name}{suffix}" for suffix in count(2)))
        name = next(name for name in names if directories.setdefault(name, paths) == paths)
        generator_names.append(name)
    ensembles = {name: paths for name, paths in directories.items() if name not in scorers}
    scoring_names = [name for name, paths in ensembles.items() if can_score(paths[0])]
    return SystemConfig(
        ensembles=ensembles,
        generators=generator_names,
        scorers=scorers,
        search=search,
        weights=_create_equal_weights(scoring_names) | dict.fromkeys(scorers, 0.0),
    )


def tune_system(
    system: System, dev: Sequence[Pair], metric: TuningMetric, scored_count: int
) -> System:
    """Return `system` with tuned weights. Costly scorers see `scored_count` candidates.

    The cheap features are tuned first and then fixed as the pruning weights, so that the final
    weights are tuned on the same candidates that they will rank.
    """
    costly_names = list_costly_scorers(system.scorers)
    if costly_names and system.search.beam_size * len(system.generators) > scored_count:
        log.info(f"Tuning the features that select candidates for {', '.join(costly_names)}.")
        cheap_system = replace(
            system,
            scorers=_remove_keys(system.scorers, costly_names),
            weights=_remove_keys(system.weights or {}, costly_names),
        )
        weights = dict(tune_system_weights(cheap_system, dev, metric))
        system = replace(system, pruning=Pruning(candidate_count=scored_count, weights=weights))
    return replace(system, weights=tune_system_weights(system, dev, metric))


def _remove_keys[Value](values: Mapping[str, Value], keys: Sequence[str]) -> dict[str, Value]:
    return {key: value for key, value in values.items() if key not in keys}


def tune_system_weights(
    system: System, dev: Sequence[Pair], metric: TuningMetric = BLEU_METRIC
) -> Weights:
    """Tune the system's features on `dev`, together with others that add almost no cost."""
    log.info(f"Translating {len(dev):,} dev sentences to tune the weights.")
    equal_weights, language = system.weights or {}, system.languages[1]
    extra_features = dict.fromkeys(_list_tunable_features(system), 0.0)
    sources, references = [source for source, _ in dev], [[target for _, target in dev]]
    nbest_lists = replace(system, weights={**extra_features, **equal_weights}).candidates(sources)

    def compute_score(weights: Weights) -> float:
        hypotheses = [ranked(candidates, weights)[0].text for candidates in nbest_lists]
        if metric.create_objective is None:
            return bleu(hypotheses, references, language).value
        objective = metric.create_objective([[text] for text in hypotheses], references)
        return objective.compute_score(np.arange(len(hypotheses)))

    # With a weak model, tuning can beat equal weights and still lose to the generators alone.
    scoring_generators = [name for name in system.generators if name in system.scorers]
    baselines = {
        "the generators alone": _create_equal_weights(scoring_generators),
        "equal weights": equal_weights,
    }
    scores = {name: compute_score(weights) for name, weights in baselines.items()}
    best = max(scores, key=scores.__getitem__)
    tuning = tune(
        nbest_lists, references, language, baselines[best], create_objective=metric.create_objective
    )
    results = [f"{metric.format_score(score)} with {name}" for name, score in scores.items()]
    log.info(
        f"Dev {metric.name} is {', '.join(results)}, and "
        f"{metric.format_score(tuning.held_out_score or 0)} with tuned weights on held-out folds; "
        f"keeping {best if tuning.kept_start else 'the tuned weights'}."
    )
    # A feature with weight 0 would still be computed for every translation.
    return {name: weight for name, weight in tuning.weights.items() if weight}


def _list_tunable_features(system: System) -> list[str]:
    scorers = system.scorers
    means = [name for name, scorer in scorers.items() if isinstance(scorer, LikelihoodScorer)]
    variants = [FeatureName(name, "mean") for name in means]
    # A generator without scores is represented by which candidates it produced.
    variants += [FeatureName(name, "proposed") for name in system.generators if name not in scorers]
    return [*scorers, "length", "consensus", *map(str, variants)]


def _create_equal_weights(names: Sequence[str]) -> dict[str, float]:
    return {str(FeatureName(name, "mean")): 1 / len(names) for name in names}
