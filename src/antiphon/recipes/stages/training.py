"""Stages that plan and train models."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from antiphon.files import read_json, write_json
from antiphon.models.config import PRESETS, TransformerConfig, get_preset, shrink_to_preset
from antiphon.models.model import Model
from antiphon.models.serialization import load_model, read_model_config, save_model
from antiphon.progress import log
from antiphon.recipes.stages.data import load_tokenizers
from antiphon.recipes.time_budget import TimeBudget, estimate_held_out_tokens
from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import get_rank_runtime
from antiphon.system.serialization import get_generator_hidden_size
from antiphon.text.languages import Languages
from antiphon.training import planning, throughput, trainer
from antiphon.training.batching import CorpusMixture
from antiphon.training.dataset import EncodedCorpus
from antiphon.training.distributed import Communicator
from antiphon.training.initialization import initialize_model, prepare_for_training
from antiphon.training.launcher import get_world_size, run_distributed
from antiphon.training.options import TrainingPlan, TrainOptions
from antiphon.training.planning import CorpusSize, SizePlan
from antiphon.training.train_step import TrainingContext
from antiphon.training.warm_start import copy_shared_weights
from antiphon.workflow.stage import StageContext


def plan_model_size(
    context: StageContext,
    corpus_size_path: Path,
    options: TrainOptions,
    vocab_size: int | None,
    initial_model: Path | None,
    teacher: Path | None,
    time_budget: TimeBudget | None,
) -> None:
    """Write the `SizePlan` that the corpus and `time_budget` allow to `size.json`."""
    corpus_size, runtime = (
        CorpusSize.parse(read_json(corpus_size_path)),
        get_rank_runtime(context.runtime),
    )
    seconds = time_budget.estimated_seconds_per_model if time_budget else None
    # A student that is wider than its teacher is slower and learns no more from it.
    max_hidden_size = get_generator_hidden_size(teacher) if teacher else math.inf
    size_plan = planning.choose_size(
        corpus_size, options, vocab_size, seconds, runtime, get_world_size(runtime), max_hidden_size
    )
    if initial_model:
        architecture = read_model_config(initial_model).architecture
        size_plan = size_plan.with_updates(architecture=architecture, pretrained=True)
    write_json(context.output_directory / "size.json", size_plan.model_dump())


def measure_step_time(
    context: StageContext,
    size_plan_path: Path,
    options: TrainOptions,
    corpora: Sequence[Path],
    tokenizer_directory: Path,
    languages: Languages,
    other_worker_count: int,
    budget_seconds: float,
) -> None:
    """Write the seconds per step, with `other_worker_count` models training, to `seconds.json`."""
    data, size_plan = open_mixture(corpora), SizePlan.parse(read_json(size_plan_path))
    plan = planning.create_probe_plan(size_plan, options, data, get_rank_runtime(context.runtime))
    create_model = partial(_create_model, plan, data, tokenizer_directory, languages, "L2R", 1)
    task = partial(_measure_on_rank, create_model, plan, data, other_worker_count, budget_seconds)
    step_seconds = run_distributed(task, context.runtime, plan.batch_tokens)
    write_json(context.output_directory / "seconds.json", step_seconds)


def _measure_on_rank(
    create_model: Callable[[], Model],
    plan: TrainingPlan,
    data: CorpusMixture,
    other_worker_count: int,
    budget_seconds: float,
    communicator: Communicator,
    runtime: Runtime,
) -> float:
    prepare_for_training(model := create_model(), plan, runtime)
    training_context = TrainingContext(model, plan, data, data.corpora[0], 1, communicator)
    competitor_count = other_worker_count if runtime.device == "cpu" else 0
    return throughput.measure_seconds_per_step(training_context, competitor_count, budget_seconds)


def plan_training(
    context: StageContext,
    size_plan_path: Path,
    options: TrainOptions,
    corpora: Sequence[Path],
    step_time_path: Path | None,
    dev: Path,
    time_budget: TimeBudget | None,
    held_out: Sequence[Path],
    languages: Languages,
) -> None:
    """Write the `TrainingPlan`, with as many steps as `time_budget` allows, to `plan.json`."""
    data, size_plan = open_mixture(corpora), SizePlan.parse(read_json(size_plan_path))
    plan = planning.create_plan(size_plan, options, data, get_rank_runtime(context.runtime))
    if time_budget and step_time_path:
        dev_tokens = estimate_held_out_tokens(dev, held_out, languages)
        max_steps = time_budget.compute_max_steps(
            read_json(step_time_path), plan.batch_tokens, dev_tokens, size_plan.corpus.bytes
        )
        plan = planning.create_plan(
            size_plan, options, data, get_rank_runtime(context.runtime), max_steps
        )
    write_json(context.output_directory / "plan.json", plan.model_dump())
    epochs = plan.steps * plan.batch_tokens / (data.pair_count * data.mean_target_length)
    log.info(
        f"{plan.architecture.summary}; {plan.steps:,} steps of {plan.batch_tokens:,} tokens, "
        f"{epochs:.1f} epochs, in {plan.precision}."
    )


def plan_preset_variant(
    context: StageContext,
    plan_path: Path,
    size_plan_path: Path,
    corpora: Sequence[Path],
    options: TrainOptions,
) -> None:
    """Plan `options.preset` with the batches, steps and scaling down of the build's own plan."""
    size_plan = SizePlan.parse(read_json(size_plan_path))
    architecture = get_preset(options.preset or "", options.shape)
    if size_plan.scaled_down:
        hidden_size = size_plan.architecture.hidden_size
        name = next(name for name, preset in PRESETS.items() if preset.hidden_size >= hidden_size)
        architecture = shrink_to_preset(architecture, name)
    size_plan = size_plan.with_updates(architecture=architecture)
    steps = TrainingPlan.parse(read_json(plan_path)).steps
    plan = planning.create_plan(
        size_plan, options, open_mixture(corpora), get_rank_runtime(context.runtime), steps
    )
    write_json(context.output_directory / "plan.json", plan.model_dump())


def train_model(
    context: StageContext,
    plan_path: Path,
    corpora: Sequence[Path],
    weights: Sequence[float] | None,
    synthetic: tuple[Path, float] | None,
    dev: Path,
    tokenizer_directory: Path,
    direction: str,
    seed: int,
    initial_model: Path | None,
    languages: Languages,
    tensorboard_directory: Path | None = None,
    parent_model: Path | None = None,
) -> None:
    """Write `model` and `training.json`, resuming from the checkpoint in the scratch directory.

    `direction` is L2R, R2L or T2S. `synthetic` is an encoded corpus and the number of parallel
    pairs to sample for each of its pairs. `parent_model` has the same plan and another direction.
    """
    plan, swap_sides = TrainingPlan.parse(read_json(plan_path)), direction == "T2S"
    data = open_mixture(corpora, weights, swap_sides)
    if synthetic:
        synthetic_corpus, parallel_ratio = synthetic
        data = CorpusMixture.from_corpora(
            [*data.corpora, EncodedCorpus.open(synthetic_corpus)],
            [*(probability * parallel_ratio for probability in data.probabilities), 1],
        )
    create_model = (
        partial(load_model, initial_model)
        if initial_model
        else partial(
            _create_model, plan, data, tokenizer_directory, languages, direction, seed, parent_model
        )
    )
    dev_corpus = EncodedCorpus.open(dev, swap_sides)
    # The task is pickled, so it cannot hold `context.runtime`, which has torchrun's connections.
    directories = context.output_directory, context.scratch_directory
    task = partial(
        _train_on_rank,
        *directories,
        create_model,
        plan,
        data,
        dev_corpus,
        seed,
        tensorboard_directory,
    )
    run_distributed(task, context.runtime, plan.batch_tokens)


def _create_model(
    plan: TrainingPlan,
    data: CorpusMixture,
    tokenizer_directory: Path,
    languages: Languages,
    direction: str,
    seed: int,
    parent_model: Path | None = None,
) -> Model:
    tokenizers = load_tokenizers(tokenizer_directory)
    if direction == "T2S":
        tokenizers, languages = tokenizers[::-1], languages[::-1]
    model = initialize_model(plan, data, tokenizers, languages, direction == "R2L", seed)
    if parent_model and isinstance(plan.architecture, TransformerConfig):
        copy_shared_weights(load_model(parent_model), model)
    return model


def _train_on_rank(
    output_directory: Path,
    scratch_directory: Path,
    create_model: Callable[[], Model],
    plan: TrainingPlan,
    data: CorpusMixture,
    dev: EncodedCorpus,
    seed: int,
    tensorboard_directory: Path | None,
    communicator: Communicator,
    runtime: Runtime,
) -> None:
    prepare_for_training(model := create_model(), plan, runtime)
    if communicator.world_size > 1:
        log.info(f"{communicator.world_size} processes share each batch.")
    training_context = TrainingContext(model, plan, data, dev, seed, communicator)
    checkpoint_path = scratch_directory / "checkpoint.safetensors"
    progress = trainer.train_model(training_context, checkpoint_path, tensorboard_directory)
    if communicator.rank == 0:
        save_model(model, output_directory / "model")
        parameter_count = sum(weight.numel() for weight in model.network.parameters())
        record = {"parameters": parameter_count, "curve": progress.curve}
        write_json(output_directory / "training.json", record)


def open_mixture(
    corpora: Sequence[Path], weights: Sequence[float] | None = None, swap_sides: bool = False
) -> CorpusMixture:
    """Open the encoded `corpora`, to be sampled by `weights` or else by size."""
    encoded = [EncodedCorpus.open(corpus, swap_sides) for corpus in corpora]
    return CorpusMixture.from_corpora(encoded, weights)


def warm_up() -> None:
    """Compile the CPU kernels, and import what torch imports when it creates an optimizer."""
    import torch._dynamo  # noqa: F401

    from antiphon.nn.cpu.backend import compile_kernels

    compile_kernels()
