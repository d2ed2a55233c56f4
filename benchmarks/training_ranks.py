"""Wall-clock throughput of two ranks on two cores, against one core. It needs an idle machine.

python benchmarks/training_ranks.py [CORPUS --from en --to de] [--preset small] [--batch 4000]

Two independent runs give the upper bound for two ranks, which is below twice one core if the
cores share a cache or are SMT siblings. The three cases are interleaved.
"""

import argparse
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from training_setup import create_context, write_encoded_corpus

from antiphon.models.config import get_preset
from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import DeviceGroup
from antiphon.training.distributed import Communicator
from antiphon.training.launcher import run_distributed
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.options import TrainingPlan
from antiphon.training.train_step import TrainingContext, compute_gradients, update_weights


class Trainer:
    def __init__(self, context: TrainingContext) -> None:
        self._context, self._batches = context, context.iterate_batches()
        self._optimizers = OptimizerGroup(context.model.network, context.plan, context.communicator)

    def measure_throughput(self, steps: int) -> float:
        start, tokens = time.perf_counter(), 0
        for _, batch in islice(self._batches, steps):
            statistics = compute_gradients(self._context, self._optimizers, batch, 0)
            update_weights(self._context.plan, self._optimizers, statistics, 0.1)
            tokens += statistics.token_count
        return tokens / (time.perf_counter() - start)


def measure_rounds(
    work_directory: Path,
    plan: TrainingPlan,
    seconds: float,
    communicator: Communicator,
    runtime: Runtime,
) -> list[tuple[float, ...]]:
    """Return each round's tokens per second for one core, two independent runs and two ranks."""
    single, distributed = (
        Trainer(create_context(work_directory, plan, runtime, group))
        for group in (Communicator(), communicator)
    )
    single.measure_throughput(4), distributed.measure_throughput(4)
    rounds, end, steps = [], time.monotonic() + seconds, max(2, 8000 // plan.batch_tokens)
    while not any(communicator.all_reduce_sum(time.monotonic() > end)):
        (one_core,) = communicator.all_reduce_sum(
            0 if communicator.rank else single.measure_throughput(steps)
        )
        (independent,) = communicator.all_reduce_sum(single.measure_throughput(steps))
        rounds.append((one_core, independent, distributed.measure_throughput(2 * steps)))
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--from", dest="source", default="en")
    parser.add_argument("--to", dest="target", default="de")
    parser.add_argument("--preset", default="small")
    parser.add_argument("--vocabulary", type=int, default=8000)
    parser.add_argument("--batch", type=int, default=4000, help="of both ranks together")
    parser.add_argument("--seconds", type=float, default=45)
    options, runtime = parser.parse_args(), Runtime(device="cpu", threads=2)
    plan = TrainingPlan(
        architecture=get_preset(options.preset),
        steps=1,
        batch_tokens=options.batch,
        dropout=0,
        precision=runtime.resolve_training_precision(),
    )
    with tempfile.TemporaryDirectory() as directory:
        write_encoded_corpus(
            options.corpus, (options.source, options.target), options.vocabulary, Path(directory)
        )
        # Import it by module name, since the other rank cannot unpickle it from __main__.
        from training_ranks import measure_rounds

        task = partial(measure_rounds, Path(directory), plan, options.seconds)
        rounds = run_distributed(
            task, DeviceGroup.from_devices(runtime, ["cpu", "cpu"]), plan.batch_tokens
        )
    means = [sum(column) / len(rounds) for column in zip(*rounds, strict=True)]
    for name, mean in zip(("One core", "Two independent runs", "Two ranks"), means, strict=True):
        print(f"{name:22} {mean:8,.0f} tokens/s {mean / means[0]:5.2f}")
    print(f"The mean of {len(rounds)} rounds, in {plan.precision}.")


if __name__ == "__main__":
    main()
