"""The training loop, with validation and periodic checkpoints."""

import math
import time
from contextlib import suppress
from pathlib import Path

import torch

from antiphon.errors import AntiphonError
from antiphon.models.calibration import calibrate_input_scales, calibrate_shortlist, record_inputs
from antiphon.nn.shortlist import is_shortlist_worthwhile
from antiphon.progress import log, report_progress
from antiphon.training.batching import Batch, split_into_batches
from antiphon.training.checkpoints import TrainingProgress, TrainingState
from antiphon.training.loss import compute_nll
from antiphon.training.lr_scheduler import get_lr_multiplier, has_converged
from antiphon.training.optimizers import OptimizerGroup, get_peak_learning_rate
from antiphon.training.tensorboard_writer import ScalarWriter, open_scalar_writer
from antiphon.training.train_step import (
    MAX_LOSS_PER_TOKEN,
    TrainingContext,
    compute_gradients,
    update_weights,
)

_MAX_SKIPPED_BATCHES = 5
_CHECKPOINT_SECONDS = 20.0
_CHECKPOINT_REQUEST_FILE = ".checkpoint-requested"
_VALIDATION_COUNT, _MAX_VALIDATION_INTERVAL = 8, 4000
_MIN_DEV_PAIRS, _MAX_DEV_PAIRS = 50, 500


def train_model(
    context: TrainingContext, checkpoint_path: Path, tensorboard_directory: Path | None = None
) -> TrainingProgress:
    """Train `context.model` in place, resuming from `checkpoint_path` if it exists.

    Every rank must call this. Only rank 0 writes files.
    """
    network, plan = context.model.network, context.plan
    state = TrainingState(network, OptimizerGroup(network, plan, context.communicator))
    if checkpoint_path.exists():
        state.load_checkpoint(checkpoint_path)
        log.info(f"Resuming at step {state.progress.step:,} of {plan.steps:,}.")
    log_directory = None if context.communicator.rank else tensorboard_directory
    with open_scalar_writer(log_directory, state.progress.step) as write_scalars:
        _Trainer(context, state, checkpoint_path, write_scalars).run()
    return state.progress


def request_checkpoint(directory: Path) -> None:
    """Ask the run whose checkpoint is in `directory` to save at its next step.

    The request is a file, so any thread, signal handler or process can make it.
    """
    with suppress(OSError):  # the run has finished, or the disk has no space for a checkpoint
        (directory / _CHECKPOINT_REQUEST_FILE).touch()


class _Trainer:
    """Advances `state` to the end of the plan. Elapsed time never affects the weights."""

    def __init__(
        self,
        context: TrainingContext,
        state: TrainingState,
        checkpoint_path: Path,
        write_scalars: ScalarWriter,
    ) -> None:
        self._context, self._state = context, state
        self._checkpoint_path, self._write_scalars = checkpoint_path, write_scalars
        self._dev_batches = _create_dev_batches(context)
        self._start_time, self._start_token_count = time.monotonic(), state.progress.token_count
        self._next_checkpoint_time = self._start_time + _CHECKPOINT_SECONDS

    def run(self) -> None:
        context, plan = self._context, self._context.plan
        optimizers, progress = self._state.optimizers, self._state.progress
        interval = min(_MAX_VALIDATION_INTERVAL, math.ceil(plan.steps / _VALIDATION_COUNT))
        skipped_count = 0
        for position, batch in context.iterate_batches(progress.data_position):
            progress.data_position = position
            statistics = compute_gradients(context, optimizers, batch, progress.step)
            if statistics.has_diverged:
                skipped_count += 1
                _report_skipped_batch(progress.step, skipped_count)
                continue
            skipped_count = 0
            # Saving before the update stores only weights that have just produced a valid loss.
            self._save_checkpoint_if_due()
            lr_multiplier = get_lr_multiplier(plan, progress.step, progress.dev_losses)
            update_weights(plan, optimizers, statistics, lr_multiplier)
            progress.record_step(statistics.token_count, statistics.loss)
            self._log_step(statistics.loss / statistics.token_count, lr_multiplier)
            if progress.step % interval == 0 or progress.step == plan.steps:
                self._run_validation()
            if progress.step == plan.steps or has_converged(plan, progress.dev_losses):
                break
        self._finalize_network()

    def _save_checkpoint_if_due(self) -> None:
        communicator, start_time = self._context.communicator, time.monotonic()
        request_path = self._checkpoint_path.with_name(_CHECKPOINT_REQUEST_FILE)
        is_due = communicator.rank == 0 and (
            start_time >= self._next_checkpoint_time or request_path.exists()
        )
        # Saving is a collective operation, so all ranks follow rank 0's decision.
        if not any(communicator.all_reduce_sum(is_due)):
            return
        if is_due:
            request_path.unlink(missing_ok=True)
        self._state.save_checkpoint(self._checkpoint_path)
        # Save a large model less often, so that saving takes at most 2% of the time.
        save_seconds = time.monotonic() - start_time
        self._next_checkpoint_time = start_time + max(_CHECKPOINT_SECONDS, 50 * save_seconds)

    def _log_step(self, loss_per_token: float, lr_multiplier: float) -> None:
        plan, step = self._context.plan, self._state.progress.step
        report_progress(step, plan.steps, self._format_status())
        learning_rate = lr_multiplier * get_peak_learning_rate(plan)
        self._write_scalars(step, {"loss/train": loss_per_token, "rate": learning_rate})

    def _format_status(self) -> str:
        progress = self._state.progress
        token_count = progress.token_count - self._start_token_count
        throughput = token_count / (time.monotonic() - self._start_time)
        return f"loss {progress.recent_loss_per_token:.3f}, {throughput:,.0f} tokens/s"

    def _run_validation(self) -> None:
        plan, communicator = self._context.plan, self._context.communicator
        network, progress = self._state.network.eval(), self._state.progress
        local_batches = self._dev_batches[communicator.rank :: communicator.world_size]
        local_nll = sum(compute_nll(network, batch, plan.precision) for batch in local_batches)
        (nll,) = communicator.all_reduce_sum(float(local_nll))
        loss = nll / sum(batch.token_count for batch in self._dev_batches)
        if plan.schedule == "plateau" and loss < min(progress.dev_losses, default=math.inf):
            self._state.best_weights = {
                name: tensor.detach().clone() for name, tensor in network.get_tensors().items()
            }
        status = self._format_status()
        log.info(f"Step {progress.step:,} of {plan.steps:,}: dev loss {loss:.3f}, {status}")
        progress.record_validation(loss)
        self._write_scalars(progress.step, {"loss/dev": loss})

    def _finalize_network(self) -> None:
        """Restore the best weights, if any were kept, and calibrate for int8 inference."""
        network, progress = self._state.network, self._state.progress
        if self._state.best_weights:
            network.load_tensors(self._state.best_weights)
        elif not progress.dev_losses[-1] < MAX_LOSS_PER_TOKEN:
            raise _create_divergence_error(progress.step)
        with calibrate_input_scales(network), torch.no_grad():
            for batch in self._dev_batches[:: max(1, len(self._dev_batches) // 4)]:
                network.output(network(batch.sources, batch.inputs))
        if self._context.communicator.rank == 0 and is_shortlist_worthwhile(network.output):
            with record_inputs(network.output) as inputs, torch.no_grad():
                for batch in _sample_dev_batches(self._context, _MAX_DEV_PAIRS):
                    network.output(network(batch.sources, batch.inputs))
                calibrate_shortlist(self._context.model, inputs)


def _create_dev_batches(context: TrainingContext) -> list[Batch]:
    plan = context.plan
    # Validating a token costs a third of training on it, so this takes a tenth of a short run.
    training_pairs = plan.steps * plan.batch_tokens / context.data.mean_target_length
    sample_size = min(max(training_pairs / _VALIDATION_COUNT / 3, _MIN_DEV_PAIRS), _MAX_DEV_PAIRS)
    return _sample_dev_batches(context, int(sample_size))


def _sample_dev_batches(context: TrainingContext, pair_count: int) -> list[Batch]:
    plan, pairs = context.plan, context.dev.read_pairs(context.dev.sample_indices(pair_count))
    dev_plan = plan.with_updates(batch_tokens=min(plan.batch_tokens, context.micro_batch_tokens))
    batches = split_into_batches(pairs, dev_plan, [0])
    return [Batch.from_pairs(context.model, pairs.select_pairs(batch)) for batch in batches]


def _report_skipped_batch(step: int, consecutive_count: int) -> None:
    if consecutive_count == _MAX_SKIPPED_BATCHES:
        raise _create_divergence_error(step)
    log.warning(
        f"Step {step + 1:,}: skipped a batch with a non-finite gradient "
        f"or a loss of at least {MAX_LOSS_PER_TOKEN:g} per token."
    )


def _create_divergence_error(step: int) -> AntiphonError:
    return AntiphonError(
        f"Training diverged at step {step:,}; the diverged weights were not saved. "
        "Lower the learning rate, for example with --set training.learning_rate=0.003."
    )
