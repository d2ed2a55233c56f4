"""Learning rate schedules and early stopping, as pure functions of the step and the dev losses."""

from collections.abc import Sequence

from antiphon.training.options import TrainingPlan

# The fraction of the steps over which the linear schedule decays to zero.
_DECAY_FRACTION = 0.7
# Sockeye's plateau schedule. Patience is counted in validations without improvement.
_PLATEAU_FACTOR, _PLATEAU_PATIENCE, _EARLY_STOPPING_PATIENCE = 0.7, 8, 32


def get_lr_multiplier(plan: TrainingPlan, step: int, dev_losses: Sequence[float]) -> float:
    """Return the learning rate for the zero-based `step`, as a fraction of its peak."""
    warmup = min(1.0, (step + 1) / (plan.warmup_ratio * plan.steps + 1))
    if plan.schedule == "linear":
        return min(warmup, (1 - step / plan.steps) / _DECAY_FRACTION)
    if plan.schedule == "halving":
        # Ten sixteenths of the steps at the peak, then one halving in each of the other six.
        return warmup * 0.5 ** max(0, 16 * step // plan.steps - 9)
    reduction_count = sum(
        age > 0 and age % _PLATEAU_PATIENCE == 0 for age in _count_since_best(dev_losses)
    )
    return warmup * _PLATEAU_FACTOR**reduction_count


def has_converged(plan: TrainingPlan, dev_losses: Sequence[float]) -> bool:
    """Return whether to stop early, which only the plateau schedule does."""
    return plan.schedule == "plateau" and _EARLY_STOPPING_PATIENCE in _count_since_best(dev_losses)


def _count_since_best(losses: Sequence[float]) -> list[int]:
    """Return, for each validation, the number of validations since the lowest loss so far."""
    counts, best_index = [], 0
    for index, loss in enumerate(losses):
        best_index = index if loss < losses[best_index] else best_index
        counts.append(index - best_index)
    return counts
