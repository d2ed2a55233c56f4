"""`antiphon.build`: from corpora to a system and its report."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, check_readable
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.recipes.config import Recipe
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.reranking import TRAINABLE_SCORERS
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.loader import apply_reranking_recipe, read_recipe
from antiphon.recipes.migration import compute_legacy_key
from antiphon.recipes.model_allocation import can_afford_ensembles, get_single_model_recipe
from antiphon.recipes.publishing import (
    check_build_directory,
    publish_directories,
    publish_report,
    remove_temporary_files,
)
from antiphon.recipes.report.results import collect_results
from antiphon.recipes.size_limits import SizeLimits
from antiphon.recipes.stages.training import warm_up
from antiphon.recipes.time_budget import parse_budget, split_budget
from antiphon.recipes.time_estimate import log_time_estimate
from antiphon.runtime.config import Precision, Runtime
from antiphon.runtime.devices import allocate_devices, pool_devices
from antiphon.scorers.feature_names import list_feature_names
from antiphon.type_checks import check_argument_types
from antiphon.workflow.cache import claim_cache_directory
from antiphon.workflow.executors.slurm.jobs import check_no_jobs
from antiphon.workflow.executors.slurm.scheduler import SlurmScheduler
from antiphon.workflow.layout import CACHE_DIRECTORY, lock_directory
from antiphon.workflow.scheduler import Scheduler


@check_argument_types
def build(
    recipe: PathLike = "default",
    *,
    source: str,
    target: str,
    train: PathLike | Sequence[PathLike],
    out: PathLike,
    dev: PathLike | None = None,
    test: PathLike | None = None,
    mono: PathLike | None = None,
    budget: str | float | None = None,
    settings: Sequence[str] = (),
    encoding: str = "utf-8",
    dry_run: bool = False,
    slurm: bool = False,
    credit: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    precision: Precision | None = None,
) -> dict[str, Any]:
    """Build a system from the corpora `train`, and return the contents of `out/report.json`.

    This writes `out/system`, `out/translations` and the report, and runs only the stages that are
    not cached in `out/stages`. `recipe` is a bundled recipe's name or a TOML file, and `settings`
    are `KEY=VALUE` overrides. `source` and `target` are language codes. `dev` and `test` are split
    off the corpus if None. `mono` is target-language text to back-translate. `budget` is in
    seconds, or text such as "30m". `credit` is the report's attribution of the data.

    With `dry_run`, write nothing and return `{"stages": [{"name", "done"}]}`. With `slurm`, run
    the stages as jobs, which continue if this call is interrupted.
    """
    start_time, seconds, output_directory = time.time(), parse_budget(budget), Path(out)
    config, cache = read_recipe(recipe, settings), output_directory / CACHE_DIRECTORY
    _check_features(config)
    check_build_directory(output_directory)
    if mono is not None:
        check_plain_text(mono)
        check_readable(mono, encoding)
    runtime = Runtime.parse({"device": device, "threads": threads, "precision": precision})
    workers, concurrency = _allocate_workers(config, runtime, slurm)
    corpora = [train] if isinstance(train, str | os.PathLike) else train

    def create_graph(variant: Recipe, pools_devices: bool = False) -> BuildGraph:
        system_budget = student_budget = None
        if seconds:
            deadline_start = None if slurm else start_time
            system_budget, student_budget = split_budget(
                variant, mono is not None, concurrency, seconds, deadline_start, pools_devices
            )
        held_out, worker_count = {"dev": dev, "test": test}, 1 if pools_devices else len(workers)
        training = TrainingStages(
            variant,
            (source, target),
            corpora,
            held_out,
            encoding,
            system_budget,
            worker_count,
            size_limits=None if slurm else SizeLimits.from_budget(seconds, runtime),
        )
        return BuildGraph(training, None if mono is None else Path(mono), student_budget)

    graph = create_graph(config)
    if seconds and not slurm and mono is None and (variant := get_single_model_recipe(config)):
        single_graph = create_graph(variant, pools_devices=True)
        if _prefers_single_model(single_graph, graph, cache, workers):
            log.info("The budget is too short for ensembles to pay, so it goes to one model.")
            graph, workers = single_graph, [pool_devices(worker, workers) for worker in workers]
    scheduler = _create_scheduler(graph, cache, workers, slurm)
    if dry_run:
        return _list_stages(graph, scheduler)
    claim_cache_directory(cache)
    with lock_directory(cache):
        if not slurm:
            check_no_jobs(cache, "attach to them with --slurm")
        remove_temporary_files(output_directory)
        scheduler.callbacks[graph.training.plan.stage] = lambda: log_time_estimate(graph, scheduler)
        scheduler.run(warm_up)
        publish_directories(graph, scheduler, output_directory)
        results = collect_results(graph, scheduler.results)
        report = {"recipe": Path(recipe).stem, "credit": credit, **results}
        publish_report(report, output_directory)
    return report


def _check_features(recipe: Recipe) -> None:
    """Reject unknown features, which would otherwise fail only after training."""
    variants = [apply_reranking_recipe(recipe, name) for name in recipe.experiments.recipes]
    for variant in (recipe, *variants):
        available = list_feature_names(
            variant.models.by_ensemble, variant.generators, TRAINABLE_SCORERS
        )
        if unknown := [name for name in variant.features if name not in available]:
            raise AntiphonError(
                f"There is no feature {unknown[0]}; choose from {', '.join(available)}."
            )


def _allocate_workers(recipe: Recipe, runtime: Runtime, slurm: bool) -> tuple[list[Runtime], int]:
    """Return the local workers, and the number of models that can train concurrently."""
    model_count = sum(recipe.models.by_ensemble.values())
    if not slurm:
        workers = allocate_devices(runtime, model_count)
        return workers, len(workers)
    if runtime.device != "auto" or runtime.threads:
        raise AntiphonError(
            "--device and --threads do not apply with --slurm. Set the jobs' resources in the "
            "recipe, as in --set slurm.training.gpus=0 --set slurm.training.cpus=8."
        )
    # Each job detects the devices of its own node.
    return [runtime], min(model_count, recipe.slurm.max_jobs)


def _prefers_single_model(
    single_graph: BuildGraph, ensemble_graph: BuildGraph, cache: Path, workers: list[Runtime]
) -> bool:
    """Repeat the choice of an earlier run in `cache`, since a new timing could reverse it."""
    for graph in (ensemble_graph, single_graph):
        stage = graph.training.size_plan.stage
        cached = Scheduler(cache, workers, [stage], compute_fallback_key=compute_legacy_key).results
        if stage in cached:
            return graph is single_graph
    return not can_afford_ensembles(ensemble_graph.training, workers[0])


def _create_scheduler(
    graph: BuildGraph, cache: Path, workers: list[Runtime], slurm: bool
) -> Scheduler:
    targets, fallback = graph.targets, compute_legacy_key
    if slurm:
        precision, options = workers[0].precision, graph.training.recipe.slurm
        return SlurmScheduler(cache, precision, targets, options, compute_fallback_key=fallback)
    return Scheduler(cache, workers, targets, write_listing=True, compute_fallback_key=fallback)


def _list_stages(graph: BuildGraph, scheduler: Scheduler) -> dict[str, Any]:
    results = scheduler.results
    if graph.training.plan.stage in results:
        log_time_estimate(graph, scheduler)
    stages = [{"name": stage.name, "done": stage in results} for stage in scheduler.stages]
    return {"stages": stages}
