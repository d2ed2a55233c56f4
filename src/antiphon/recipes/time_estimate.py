"""Estimating a build's remaining time before it trains any model.

A plan is fitted to the budget once and then cached. A build therefore exceeds its budget if models
were added since, or if the stages before and after training leave too little time.
"""

import math
import time

from antiphon.files import read_json
from antiphon.progress import log
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.time_budget import (
    TimeBudget,
    estimate_held_out_tokens,
    estimate_training_seconds,
)
from antiphon.training.options import TrainingPlan
from antiphon.training.planning import estimate_relative_step_cost
from antiphon.workflow.layout import get_partial_directory
from antiphon.workflow.monitor import read_progress
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.stage import Stage

# The estimate is rough, so it must exceed the budget by this factor to cause a warning.
_OVERRUN_FACTOR = 1.15


def log_time_estimate(graph: BuildGraph, scheduler: Scheduler) -> None:
    """Log the remaining time if the build has a deadline. The plan stage must be done."""
    training, budget, models = graph.training, graph.training.time_budget, graph.model_stages
    if not budget or not budget.deadline or graph.reranking.final_translation in scheduler.results:
        return
    unfinished = [model for model in models if model not in scheduler.results]
    remaining_models = sum(_get_remaining_fraction(model, scheduler) for model in unfinished)
    rounds_per_model = math.ceil(len(unfinished) / training.worker_count) / max(len(unfinished), 1)
    round_count = remaining_models * max(rounds_per_model, budget.round_count / len(models))
    model_seconds, post_training_seconds = _estimate_seconds(training, budget, scheduler)
    training_seconds = round_count * model_seconds
    remaining_seconds = training_seconds + post_training_seconds
    note = " Experiments and the student are extra." * bool(graph.experiments or graph.student)
    log.info(
        f"About {_format_duration(remaining_seconds)} remaining: "
        f"{_format_duration(training_seconds)} to train {len(unfinished)} of {len(models)} models, "
        f"and {_format_duration(post_training_seconds)} to tune and test.{note}"
    )
    elapsed_seconds = time.time() - (budget.deadline - budget.total_seconds)
    if elapsed_seconds + remaining_seconds > _OVERRUN_FACTOR * budget.total_seconds:
        cause = (
            "the stages before and after training use most of it. "
            "For better models, increase --budget, or use smaller dev and test sets"
            if elapsed_seconds + post_training_seconds > budget.total_seconds / 2
            else "every model uses the cached plan, so that finished models can be reused. "
            "A different --budget would retrain all models within it"
        )
        duration = _format_duration(budget.total_seconds)
        log.warning(f"The build will exceed the budget of {duration}, because {cause}.")


def _get_remaining_fraction(model: Stage, scheduler: Scheduler) -> float:
    directory = scheduler.directories.get(model)
    progress = directory and read_progress(get_partial_directory(directory))
    return 1 - progress.completed / progress.total if progress else 1.0


def _estimate_seconds(
    training: TrainingStages, budget: TimeBudget, scheduler: Scheduler
) -> tuple[float, float]:
    """Return the seconds to train one model, and the seconds of all stages after training."""
    plan = TrainingPlan.parse(read_json(scheduler.verify_output(training.plan)))
    corpus_size, step_seconds = (
        read_json(scheduler.verify_output(output))
        for output in (training.corpus_size, training.step_time)
    )
    mean_tokens = estimate_held_out_tokens(
        scheduler.verify_output(training.encoded_dev),
        list(map(scheduler.verify_output, training.held_out_corpora.values())),
        training.languages,
    )
    post_training_seconds = budget.estimate_post_training_seconds(
        step_seconds, plan.batch_tokens, mean_tokens, corpus_size["bytes"]
    )
    options = training.recipe.training
    step_seconds *= estimate_relative_step_cost(options, plan.dropout, plan.r_drop)
    return estimate_training_seconds(plan.steps, step_seconds), post_training_seconds


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
