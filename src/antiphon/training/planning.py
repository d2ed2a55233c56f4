"""Planning from a corpus and a time budget: first the model size, then the training steps."""

import math
from typing import NamedTuple

from pydantic import Field

from antiphon.models.config import (
    ArchitectureConfig,
    TransformerConfig,
    get_preset,
    shrink_to_preset,
)
from antiphon.options import Options
from antiphon.runtime.config import Precision, Runtime
from antiphon.training.batching import CorpusMixture
from antiphon.training.options import OptimizationConfig, TrainingPlan, TrainOptions
from antiphon.training.throughput import measure_multiplications_per_second


class _PresetLimits(NamedTuple):
    max_vocab_size: int
    min_corpus_tokens: int


_PRESET_LIMITS = {
    "tiny": _PresetLimits(4000, 0),
    "mini": _PresetLimits(5000, 100_000),
    "small": _PresetLimits(8000, 300_000),
    "medium": _PresetLimits(16000, 5_000_000),
    "base": _PresetLimits(32000, 30_000_000),
    "big": _PresetLimits(32000, 300_000_000),
}
_BYTES_PER_TOKEN = 4.5
# A network that costs N multiplications per token is chosen only if it can train on 0.7 N tokens.
_MIN_TOKENS_PER_MULTIPLICATION = 0.7
_MIN_STEPS = 20
# The batch size is this factor times the cube root of the training tokens. Smaller batches are
# dominated by optimizer time; larger ones leave a short run too few steps.
_BATCH_FACTOR = 14
_MIN_BATCH_TOKENS, _MAX_CPU_BATCH_TOKENS, _MAX_GPU_BATCH_TOKENS = 500, 8000, 25000
# Bigram embeddings need this many training tokens for each row, and stop paying after some epochs.
_TOKENS_PER_BIGRAM_ROW, _MAX_BIGRAM_EPOCHS = 32, 6
# Beyond this many rows, the tables are most of the model's size, so each row needs more tokens.
_LARGE_BIGRAM_ROWS, _TOKENS_PER_LARGE_ROW, _MAX_BIGRAM_ROWS = 32768, 100, 131072
# A sampled softmax makes ids cheap, so a preset's vocabulary may double if each has these tokens.
_TOKENS_PER_EXTRA_ID = 1000
# Sampled softmax pays if the vocabulary is several times as large as the sample.
_SAMPLED_OUTPUTS, _MIN_SAMPLED_VOCAB_SIZE = 600, 3000
# R-Drop doubles the cost of an epoch, which pays once a model has time to overfit.
_R_DROP_WEIGHT, _MIN_R_DROP_EPOCHS = 3.0, 12
# The time of a step with dropout, and with R-Drop too, relative to a step with neither.
_DROPOUT_COST, _R_DROP_COST = 1.1, 2.0


class CorpusSize(Options):
    pairs: int
    bytes: int  # of both sides

    @property
    def estimated_token_count(self) -> float:
        """The tokens of one side, estimated before a tokenizer exists."""
        return self.bytes / 2 / _BYTES_PER_TOKEN + self.pairs


class SizePlan(Options):
    """The choices that precede tokenizer training."""

    corpus: CorpusSize
    architecture: ArchitectureConfig = Field(alias="shape")
    vocab_size: int = Field(alias="vocabulary")
    batch_tokens: int
    scaled_down: bool = False
    pretrained: bool = False


def choose_size(
    corpus: CorpusSize,
    options: TrainOptions,
    vocab_size: int | None,
    seconds: float | None,
    runtime: Runtime,
    world_size: int = 1,
    max_hidden_size: float = math.inf,
) -> SizePlan:
    """Choose the largest preset that `corpus` and `seconds` on `world_size` ranks can train.

    `options.preset` and `vocab_size` override the choice, unless `options.scale_down` applies.
    """
    multiplication_budget = math.inf
    if seconds:
        multiplication_budget = world_size * seconds * measure_multiplications_per_second(runtime)
    requested = get_preset(options.preset, options.shape) if options.preset else None
    requested_tokens = _estimate_requested_tokens(options, corpus.estimated_token_count)

    def estimate_training_tokens(architecture: ArchitectureConfig, vocab_size: int) -> float:
        token_cost = _estimate_token_cost(architecture, vocab_size)
        return min(requested_tokens, multiplication_budget / token_cost)

    scaled_down = False
    if requested:
        architecture = requested
        chosen_vocab_size = vocab_size or _choose_vocab_size(corpus, options.preset)
        training_tokens = estimate_training_tokens(architecture, chosen_vocab_size)
        scaled_down = options.scale_down and training_tokens < requested_tokens
    if scaled_down:
        options, vocab_size = options.with_short_run_defaults(), None
    if scaled_down or not requested:
        for name, limits in reversed(_PRESET_LIMITS.items()):
            architecture = (
                shrink_to_preset(requested, name) if requested else get_preset(name, options.shape)
            )
            chosen_vocab_size = vocab_size or _choose_vocab_size(corpus, name)
            training_tokens = estimate_training_tokens(architecture, chosen_vocab_size)
            multiplications = architecture.estimate_multiplications(chosen_vocab_size)
            if (
                corpus.estimated_token_count >= limits.min_corpus_tokens
                and architecture.hidden_size <= max_hidden_size
                and training_tokens >= _MIN_TOKENS_PER_MULTIPLICATION * multiplications
            ):
                break
    if not requested and runtime.device == "cpu":
        distinct_tokens = min(training_tokens, corpus.estimated_token_count)
        if "bigram_rows" not in options.shape:
            is_overfitted = training_tokens >= _MAX_BIGRAM_EPOCHS * corpus.estimated_token_count
            row_count = 0 if is_overfitted else _choose_bigram_rows(distinct_tokens)
            architecture = architecture.with_updates(bigram_rows=row_count)
        if not vocab_size and runtime.resolve_training_precision() != "bfloat16":
            id_count = int(round(distinct_tokens / _TOKENS_PER_EXTRA_ID, -3))
            chosen_vocab_size = min(max(id_count, chosen_vocab_size), 2 * chosen_vocab_size)
    return SizePlan(
        corpus=corpus,
        architecture=architecture,
        vocab_size=chosen_vocab_size,
        batch_tokens=options.batch_tokens or _choose_batch_tokens(training_tokens, runtime),
        scaled_down=scaled_down,
    )


def estimate_epochs(
    corpus: CorpusSize,
    options: TrainOptions,
    vocab_size: int | None,
    seconds: float,
    runtime: Runtime,
    world_size: int,
) -> float:
    """Estimate the epochs that fit in `seconds`, for the network that `choose_size` chooses."""
    size_plan = choose_size(corpus, options, vocab_size, seconds, runtime, world_size)
    multiplication_budget = world_size * seconds * measure_multiplications_per_second(runtime)
    token_cost = _estimate_token_cost(size_plan.architecture, size_plan.vocab_size)
    return multiplication_budget / token_cost / corpus.estimated_token_count


def _estimate_token_cost(architecture: ArchitectureConfig, vocab_size: int) -> int:
    """The forward and backward passes together cost the multiplications of three forward passes."""
    return 3 * architecture.estimate_multiplications(vocab_size)


def _choose_bigram_rows(token_count: float) -> int:
    limit = max(_LARGE_BIGRAM_ROWS, token_count / _TOKENS_PER_LARGE_ROW)
    row_count = min(token_count / _TOKENS_PER_BIGRAM_ROW, limit, _MAX_BIGRAM_ROWS)
    return round(row_count / 1024) * 1024


def _choose_vocab_size(corpus: CorpusSize, preset_name: str | None) -> int:
    """Allow one subword for every 50 corpus tokens, so that each is frequent enough to learn."""
    limits = _PRESET_LIMITS.get(preset_name or "", _PRESET_LIMITS["base"])
    return max(
        1000, min(limits.max_vocab_size, round(corpus.estimated_token_count / 50_000) * 1000)
    )


def _choose_batch_tokens(training_tokens: float, runtime: Runtime) -> int:
    max_tokens = _MAX_CPU_BATCH_TOKENS if runtime.device == "cpu" else _MAX_GPU_BATCH_TOKENS
    batch_tokens = _BATCH_FACTOR * math.cbrt(training_tokens)
    return int(round(min(max(batch_tokens, _MIN_BATCH_TOKENS), max_tokens), -2))


def _estimate_requested_tokens(options: TrainOptions, corpus_tokens: float) -> float:
    """Return the number of training tokens that `options` asks for, ignoring the time budget."""
    if options.steps:
        # This solves batch_tokens = _BATCH_FACTOR * cbrt(steps * batch_tokens).
        batch_tokens = math.sqrt(_BATCH_FACTOR**3 * options.steps)
        batch_tokens = min(max(batch_tokens, _MIN_BATCH_TOKENS), _MAX_CPU_BATCH_TOKENS)
        return options.steps * (options.batch_tokens or batch_tokens)
    return (options.epochs or estimate_useful_epochs(corpus_tokens)) * corpus_tokens


def estimate_useful_epochs(corpus_tokens: float) -> float:
    """Estimate the epochs to convergence: 30 for half a million tokens, 8 for 400 million."""
    return min(60.0, max(5.0, 30 * (corpus_tokens / 5e5) ** -0.2))


def create_plan(
    size_plan: SizePlan,
    options: TrainOptions,
    data: CorpusMixture,
    runtime: Runtime,
    max_steps: float = math.inf,
) -> TrainingPlan:
    """Resolve every remaining option.

    `max_steps` is the number of steps of `create_probe_plan` that fit in the time budget.
    """
    is_planned_network = not (options.preset or size_plan.pretrained)
    options = options.with_short_run_defaults() if size_plan.scaled_down else options
    corpus_tokens = sum(corpus.target_token_count for corpus in data.corpora)
    batch_tokens = min(size_plan.batch_tokens, corpus_tokens)
    if options.batch_sentences:
        pair_count = min(options.batch_sentences, data.pair_count)
        batch_tokens = round(pair_count * data.mean_target_length)
    requested_steps = options.steps or math.ceil(
        (options.epochs or estimate_useful_epochs(corpus_tokens)) * corpus_tokens / batch_tokens
    )
    steps_per_epoch = corpus_tokens / batch_tokens
    is_unset = {options.r_drop, options.dropout, options.steps, options.epochs} == {None}
    r_drop_epochs = min(requested_steps, max_steps / _R_DROP_COST) / steps_per_epoch
    if is_planned_network and is_unset and r_drop_epochs >= _MIN_R_DROP_EPOCHS:
        r_drop, epochs = _R_DROP_WEIGHT, r_drop_epochs
    else:
        r_drop, epochs = options.r_drop or 0, min(requested_steps, max_steps) / steps_per_epoch
    dropout = _choose_dropout(epochs) if options.dropout is None else options.dropout
    max_steps /= estimate_relative_step_cost(options, dropout, r_drop)
    precision, sampled_outputs = _choose_precision(size_plan, runtime), options.sampled_outputs
    if sampled_outputs is None:
        # bfloat16 matmuls would be compiled for each sample's size.
        is_worthwhile = (
            size_plan.vocab_size >= _MIN_SAMPLED_VOCAB_SIZE
            and runtime.device == "cpu"
            and precision != "bfloat16"
        )
        is_allowed = is_planned_network or size_plan.scaled_down
        sampled_outputs = _SAMPLED_OUTPUTS if is_allowed and is_worthwhile else 0
    architecture = size_plan.architecture
    is_transformer = isinstance(architecture, TransformerConfig)
    has_planned_bigrams = is_planned_network and "bigram_rows" not in options.shape
    # `choose_size` only estimated the epochs, before any step had been timed.
    if is_transformer and has_planned_bigrams and epochs >= _MAX_BIGRAM_EPOCHS:
        architecture = architecture.with_updates(bigram_rows=0)
    return TrainingPlan(
        **options.model_dump(include=set(OptimizationConfig.model_fields)),
        architecture=architecture,
        steps=int(min(requested_steps, max(_MIN_STEPS, max_steps))),
        batch_tokens=batch_tokens,
        bucket_by_length=not is_transformer or runtime.device != "cpu",
        dropout=dropout,
        r_drop=r_drop,
        sampled_outputs=sampled_outputs,
        threads=runtime.thread_count,
        precision=precision,
    )


def create_probe_plan(
    size_plan: SizePlan, options: TrainOptions, data: CorpusMixture, runtime: Runtime
) -> TrainingPlan:
    """Return the plan whose steps are timed. It has only the regularization that `options` sets."""
    return create_plan(size_plan, options, data, runtime, max_steps=0)


def estimate_relative_step_cost(options: TrainOptions, dropout: float, r_drop: float) -> float:
    """Estimate a step's time with `dropout` and `r_drop`, relative to a step of the probe."""
    if r_drop and options.r_drop is None:
        return _R_DROP_COST
    return _DROPOUT_COST if dropout and options.dropout is None else 1


def _choose_precision(size_plan: SizePlan, runtime: Runtime) -> Precision:
    if not isinstance(size_plan.architecture, TransformerConfig):
        # An RNN's row count shrinks at each time step, and on a CPU, bfloat16 matmuls are
        # compiled for each row count.
        if runtime.device == "cpu" and not runtime.precision:
            return "float32"
        return runtime.resolve_float_precision()
    if size_plan.pretrained:  # its outlier channels would leave the others too few int8 levels
        return runtime.resolve_float_precision()
    return runtime.resolve_training_precision()


def _choose_dropout(epochs: float) -> float:
    """Scale dropout with `epochs`, since it only slows down a run too short to overfit."""
    return 0.0 if epochs < 8 else 0.1 if epochs < 16 else 0.2 if epochs < 32 else 0.3
