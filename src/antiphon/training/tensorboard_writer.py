"""Logging of training scalars to TensorBoard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Takes a step and values by tag.
ScalarWriter = Callable[[int, dict[str, float]], None]


@contextmanager
def open_scalar_writer(directory: Path | None, start_step: int) -> Iterator[ScalarWriter]:
    """Yield a function that logs to `directory`, or does nothing if that is None.

    Events after `start_step`, left by an interrupted run, are purged.
    """
    if directory is None:
        yield lambda *_: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def write_scalars(step: int, values: dict[str, float]) -> None:
        for tag, value in values.items():
            writer.add_scalar(tag, value, step)

    with SummaryWriter(str(directory), purge_step=start_step + 1, flush_secs=5) as writer:
        yield write_scalars
