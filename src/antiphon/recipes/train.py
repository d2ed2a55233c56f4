"""`antiphon.train`: one model, trained by the same stages as in a build."""

import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files import (
    PathLike,
    check_output_directory,
    copy_directory,
    create_output_directory,
    read_json,
    read_lines,
    write_json,
)
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap
from antiphon.models.config import get_preset
from antiphon.models.serialization import read_model_config
from antiphon.progress import log
from antiphon.recipes.config import Recipe
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.fine_tuning_report import log_fine_tuning_effect
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.migration import compute_legacy_key
from antiphon.recipes.size_limits import SizeLimits
from antiphon.recipes.stages.data import read_targets
from antiphon.recipes.stages.training import warm_up
from antiphon.recipes.time_budget import TimeBudget, parse_budget
from antiphon.runtime.config import Precision, Runtime
from antiphon.runtime.devices import allocate_devices, get_devices, pool_devices
from antiphon.text.languages import Languages, compare_language_pairs
from antiphon.text.tokenizers.registry import TokenizerKind, load_tokenizer
from antiphon.training.launcher import TorchrunRuntime, run_on_main_rank
from antiphon.type_checks import check_argument_types
from antiphon.workflow.cache import claim_cache_directory, remove_cache_directory
from antiphon.workflow.layout import lock_directory
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.stage import Stage, compute_request_digests

TRAINING_RECORD_FILE = "training.json"
# Pretrained weights need far smaller updates than randomly initialized ones.
_FINE_TUNING_LEARNING_RATES = {"muon": 0.002, "adam": 0.0001, "sgd": 0.1}
# Starting the ranks takes several seconds, and a batch is too small for more of them.
_MIN_DATA_PARALLEL_SECONDS, _MAX_CPU_RANKS = 60, 4


@check_argument_types
def train(
    *,
    source: str,
    target: str,
    train: PathLike | Sequence[PathLike],
    out: PathLike,
    dev: PathLike | None = None,
    weights: Sequence[float] | None = None,
    preset: str | None = None,
    text: TokenizerKind | None = None,
    right_to_left: bool = False,
    seed: int | None = None,
    budget: str | float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    codecs: PathLike | None = None,
    init: PathLike | None = None,
    settings: Sequence[str] = (),
    encoding: str = "utf-8",
    device: str = "auto",
    threads: int | None = None,
    precision: Precision | None = None,
) -> None:
    """Train one model on the corpora `train`, and write it to the directory `out`.

    The keywords are the options of `antiphon train`. `source` and `target` are language codes.
    `dev` is split off the corpus if None. `weights` has a sampling weight for each corpus. `text`
    is the kind of tokenizer, `codecs` a model whose tokenizers to reuse, and `init` a model to
    fine-tune. `budget` is in seconds, or text such as "30m". `settings` are `KEY=VALUE` overrides
    of the default recipe.

    The dev BLEU, plan and learning curve are in `out/training.json`. After an interruption, the
    same call resumes from its checkpoint. Under torchrun, call this in every process.
    """
    flags = {
        "data": {"weights": weights, "clean": False},
        "training": {"preset": preset, "steps": steps, "epochs": epochs},
        "text": {"kind": text},
        "models": {"seed": seed},
    }
    run_training = partial(
        train_model,
        read_recipe("default", settings, flags),
        (source, target),
        [train] if isinstance(train, str | os.PathLike) else train,
        dev,
        Path(out),
        right_to_left=right_to_left,
        budget_seconds=parse_budget(budget),
        tokenizer_model=None if codecs is None else Path(codecs),
        initial_model=None if init is None else Path(init),
        encoding=encoding,
    )
    runtime = Runtime.parse({"device": device, "threads": threads, "precision": precision})
    run_on_main_rank(run_training, runtime)


def train_model(
    recipe: Recipe,
    languages: Languages,
    corpora: Sequence[PathLike],
    dev: PathLike | None,
    output_directory: Path,
    runtime: Runtime,
    *,
    right_to_left: bool = False,
    budget_seconds: float | None = None,
    tokenizer_model: Path | None = None,
    initial_model: Path | None = None,
    teacher: Path | None = None,
    encoding: str = "utf-8",
) -> None:
    """Train, fine-tune or distill one model, unless `output_directory` already contains it.

    The stages are cached in `OUTPUT_DIRECTORY.partial`, which is deleted on success.
    """
    budget = TimeBudget(budget_seconds, time.time() + budget_seconds) if budget_seconds else None
    if initial_model:
        recipe = _configure_fine_tuning(recipe, initial_model, languages, right_to_left)
    if existing_model := initial_model or tokenizer_model:
        _check_tokenizer_options(recipe, existing_model)
    training = TrainingStages(
        recipe,
        languages,
        corpora,
        {"dev": dev},
        encoding,
        budget,
        1,
        tokenizer_model,
        initial_model,
        teacher,
        SizeLimits.from_budget(budget_seconds, runtime),
    )
    name, direction = output_directory.resolve().name, "R2L" if right_to_left else "L2R"
    model = training.create_model("model", direction, recipe.models.seed, tensorboard_name=name)
    cache = output_directory.resolve().with_name(f"{name}.partial")
    if not _is_trained(model, output_directory):
        check_output_directory(output_directory)
        translation = training.create_translation("dev", [model], "dev")
        workers = allocate_devices(runtime, 1)
        if not initial_model and (budget_seconds or 0) >= _MIN_DATA_PARALLEL_SECONDS:
            workers = [_split_into_cpu_ranks(workers[0])]
        # The initial model translates first, so that the plan sees what is left of the budget.
        targets = list(filter(None, [training.initial_translation, translation]))
        scheduler = Scheduler(cache, workers, targets, compute_fallback_key=compute_legacy_key)
        claim_cache_directory(cache)
        with lock_directory(cache):
            scheduler.run(warm_up)
            record = _create_record(training, model, translation, scheduler)
            with create_output_directory(output_directory) as directory:
                copy_directory(scheduler.verify_output(model / "model"), directory)
                write_json(directory / TRAINING_RECORD_FILE, record)
    remove_cache_directory(cache)
    score = read_json(output_directory / TRAINING_RECORD_FILE)["dev"]
    log.info(f"{output_directory} is trained. Dev BLEU {score['bleu']:.2f} ({score['signature']})")
    log_fine_tuning_effect(score)


def _split_into_cpu_ranks(runtime: Runtime) -> Runtime:
    """Train with processes instead of threads, which small networks use less efficiently."""
    if isinstance(runtime, TorchrunRuntime) or get_devices(runtime) != ["cpu"]:
        return runtime
    return pool_devices(runtime, allocate_devices(runtime, _MAX_CPU_RANKS))


def _create_record(
    training: TrainingStages, model: Stage, translation: Stage, scheduler: Scheduler
) -> dict[str, Any]:
    get_path, languages = scheduler.verify_output, training.languages
    references = list(read_targets(get_path(training.imported / "dev"), languages))
    hypotheses = list(read_lines(get_path(translation / "dev.txt")))
    metric_arguments = [references], languages[1], training.recipe.tokenizer
    score, comparison = bleu(hypotheses, *metric_arguments), {}
    if training.initial_translation:
        baseline = list(read_lines(get_path(training.initial_translation / "dev.txt")))
        comparison = {
            "initial_bleu": bleu(baseline, *metric_arguments).value,
            "p": paired_bootstrap(baseline, hypotheses, *metric_arguments),
            "sentences": len(references),
        }
    return {
        "request": compute_request_digests([model])[model],
        "dev": {"bleu": score.value, "signature": score.signature, **comparison},
        "plan": read_json(get_path(training.plan)),
        **read_json(get_path(model / TRAINING_RECORD_FILE)),
    }


def _is_trained(model: Stage, output_directory: Path) -> bool:
    """Return whether `output_directory` was trained with the inputs and options of `model`."""
    if not (record_path := output_directory / TRAINING_RECORD_FILE).is_file():
        return False
    return read_json(record_path).get("request", "") in (
        compute_request_digests([model])[model],
        compute_request_digests([model], compute_legacy_key)[model],
    )


def _check_tokenizer_options(recipe: Recipe, model_directory: Path) -> None:
    read_model_config(model_directory)  # Raises if this is not a model directory.
    kind = load_tokenizer(model_directory / "target").kind
    if recipe.text.model_dump(exclude_unset=True) not in ({}, {"kind": kind}):
        raise AntiphonError(
            f"The {kind} tokenizers of {model_directory} are reused unchanged; "
            "remove --text and any text.* setting."
        )


def _configure_fine_tuning(
    recipe: Recipe, initial_model: Path, languages: Languages, right_to_left: bool
) -> Recipe:
    """Check `recipe` against `initial_model`, and add the default learning rate and epochs."""
    config, options = read_model_config(initial_model), recipe.training
    if compare_language_pairs(config.languages, languages) != "same":
        raise AntiphonError(
            f"--init {initial_model} translates {' to '.join(config.languages)}, not "
            f"{' to '.join(languages)}; change --from and --to."
        )
    requested = get_preset(options.preset, options.shape) if options.preset else options.shape
    if requested and requested != config.architecture:
        raise AntiphonError(
            f"--init {initial_model} has the architecture '{config.architecture.summary}', which "
            "fine-tuning cannot change; remove --preset and any training.shape setting."
        )
    if right_to_left and not config.right_to_left:
        raise AntiphonError(
            f"--init {initial_model} is a left-to-right model, which fine-tuning cannot change; "
            "remove --right-to-left."
        )
    learning_rate = options.learning_rate or _FINE_TUNING_LEARNING_RATES[options.optimizer]
    epochs = options.epochs or (None if options.steps else 3)
    options = options.with_updates(learning_rate=learning_rate, epochs=epochs)
    return recipe.with_updates(training=options)
