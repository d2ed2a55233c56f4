"""One training step: `compute_gradients` (loss, backward, reduce), `update_weights` (clip, step).

Between the two, the caller can skip a diverged batch or save a checkpoint.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.model import Model
from antiphon.training.batching import Batch, CorpusMixture, DataPosition
from antiphon.training.dataset import EncodedCorpus, EncodedPairs
from antiphon.training.distributed import Communicator
from antiphon.training.loss import compute_loss
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.options import TrainingPlan

# An untrained model has a loss of about 10 per token.
MAX_LOSS_PER_TOKEN = 40.0
_CPU_MICRO_BATCH_TOKENS, _GPU_MICRO_BATCH_TOKENS = 2500, 8500


@dataclass(frozen=True)
class StepBatch:
    """The data of one step."""

    micro_batches: dict[int, Batch]  # this rank's, by their index among those of all ranks
    pair_count: int  # over all ranks
    token_count: int  # over all ranks


@dataclass(frozen=True)
class TrainingContext:
    """The inputs of a training run. `TrainingState` holds what changes during it."""

    model: Model
    plan: TrainingPlan
    data: CorpusMixture
    dev: EncodedCorpus
    seed: int
    communicator: Communicator = field(default_factory=Communicator)

    @property
    def on_gpu(self) -> bool:
        return self.model.network.output.weight.is_cuda

    @property
    def micro_batch_tokens(self) -> int:
        default = _GPU_MICRO_BATCH_TOKENS if self.on_gpu else _CPU_MICRO_BATCH_TOKENS
        return self.plan.micro_batch_tokens or default // self.plan.pass_count

    def assemble_batch(self, pairs: EncodedPairs) -> StepBatch:
        """Split `pairs` into equal micro-batches, and pack those of this rank."""
        rank, world_size = self.communicator.rank, self.communicator.world_size
        lengths = (pairs.sources.lengths + pairs.targets.lengths) / 2 + 1
        count_per_rank = math.ceil(lengths.sum() / world_size / self.micro_batch_tokens)
        bounds = np.linspace(0, lengths.sum(), count_per_rank * world_size + 1)
        spans = list(pairwise(np.searchsorted(np.cumsum(lengths) - lengths / 2, bounds)))
        micro_batches = {
            index: Batch.from_pairs(self.model, pairs.select_pairs(np.arange(*spans[index])))
            for index in range(rank, len(spans), world_size)
        }
        return StepBatch(micro_batches, len(pairs), pairs.target_token_count)

    def iterate_batches(
        self, start: DataPosition = (0, 0)
    ) -> Iterator[tuple[DataPosition, StepBatch]]:
        """Yield batches endlessly from `start`. A thread assembles the next one meanwhile."""
        stream = self.data.iterate_batches(self.plan, self.seed, start)
        batches = ((position, self.assemble_batch(pairs)) for position, pairs in stream)
        with ThreadPoolExecutor(1) as executor:
            pending = executor.submit(next, batches)
            while True:
                item, pending = pending.result(), executor.submit(next, batches)
                yield item


@dataclass(frozen=True)
class BatchStatistics:
    """Totals for one batch over all ranks."""

    loss: float  # summed negative log-likelihood, without label smoothing
    token_count: int
    squared_grad_norm: float  # before clipping

    @property
    def has_diverged(self) -> bool:
        is_loss_valid = self.loss < MAX_LOSS_PER_TOKEN * self.token_count  # False for NaN
        return not (is_loss_valid and math.isfinite(self.squared_grad_norm))


def compute_gradients(
    context: TrainingContext, optimizers: OptimizerGroup, batch: StepBatch, step: int
) -> BatchStatistics:
    """Accumulate gradients over the micro-batches of `batch`, and sum them across ranks."""
    if not context.model.network.training:
        context.model.network.train()
    optimizers.zero_grad()
    scale = 1 / (batch.token_count if context.plan.loss_per == "token" else batch.pair_count)
    losses = []
    for index, micro_batch in batch.micro_batches.items():
        _seed_generators(context, step, index)
        losses.append(_run_forward_backward(context, micro_batch, scale))
    optimizers.reduce_gradients()
    grad_norm = torch.nn.utils.get_total_norm(optimizers.local_gradients, foreach=True)
    # This is the step's only synchronization between the host and a GPU.
    *local_losses, local_norm = torch.stack([*losses, grad_norm.to(losses[0].device)]).tolist()
    loss, squared_norm = context.communicator.all_reduce_sum(
        sum(local_losses), local_norm * local_norm
    )
    return BatchStatistics(loss, batch.token_count, squared_norm)


def update_weights(
    plan: TrainingPlan,
    optimizers: OptimizerGroup,
    statistics: BatchStatistics,
    lr_multiplier: float,
) -> None:
    """Clip the gradients to `plan.max_grad_norm`, and take an optimizer step."""
    clip_gradients(optimizers.local_gradients, statistics.squared_grad_norm, plan.max_grad_norm)
    optimizers.step(lr_multiplier)


def clip_gradients(gradients: list[Tensor], squared_norm: float, max_norm: float) -> None:
    """Scale `gradients` in place if the global norm, `sqrt(squared_norm)`, exceeds `max_norm`."""
    if gradients and squared_norm > max_norm**2:
        torch._foreach_mul_(gradients, max_norm / math.sqrt(squared_norm))


def _seed_generators(context: TrainingContext, step: int, micro_batch_index: int) -> None:
    """Derive the seed from the position in the run, so that checkpoints need no RNG state."""
    seed = int(np.random.default_rng([context.seed, step, micro_batch_index]).integers(1 << 62))
    torch.default_generator.manual_seed(seed)
    if context.on_gpu:
        torch.cuda.manual_seed(seed)


def _run_forward_backward(context: TrainingContext, batch: Batch, scale: float) -> Tensor:
    """Accumulate `scale` times the gradient of `batch`, and return its summed NLL."""
    plan = context.plan
    try:
        loss = compute_loss(
            context.model.network,
            batch,
            plan.precision,
            plan.label_smoothing,
            plan.sampled_outputs,
            plan.r_drop,
        )
        loss.backward(scale)
    except torch.OutOfMemoryError as error:
        raise AntiphonError(
            f"CUDA out of memory for a micro-batch of {batch.token_count:,} tokens. "
            f"Reduce it with --set training.pass_tokens={max(1, batch.token_count // 2)}."
        ) from error
    return loss.nll
