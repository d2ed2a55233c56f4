"""Throughput measurements, from which the planner converts a time budget into steps."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from statistics import fmean

import torch

from antiphon.runtime.config import Runtime
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.train_step import TrainingContext, compute_gradients, update_weights

# Training throughput as a fraction of the throughput of one large matmul.
_CPU_EFFICIENCY, _GPU_EFFICIENCY = 0.45, 0.1
_INT8_SPEEDUP = 1.3
# Steps are timed for this fraction of the budget, within these bounds.
_PROBE_FRACTION, _MIN_PROBE_SECONDS, _MAX_PROBE_SECONDS = 0.01, 2.5, 30
_WARM_UP_STEPS, _MAX_PROBE_STEPS = 3, 200


def measure_multiplications_per_second(runtime: Runtime) -> float:
    """Estimate training throughput on `runtime` by timing a square matmul."""
    torch.set_num_threads(runtime.thread_count)
    on_cpu, dtype = runtime.device == "cpu", getattr(torch, runtime.resolve_float_precision())
    dimension = 512 if on_cpu else 4096
    matrix = torch.ones(dimension, dimension, device=runtime.device, dtype=dtype)
    min_seconds = math.inf
    for _ in range(20):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        min_seconds = min(min_seconds, time.perf_counter() - start)
    speedup = _INT8_SPEEDUP if runtime.resolve_training_precision() == "int8" else 1
    return dimension**3 / min_seconds * speedup * (_CPU_EFFICIENCY if on_cpu else _GPU_EFFICIENCY)


def measure_seconds_per_step(
    context: TrainingContext, busy_core_count: int, budget_seconds: float
) -> float:
    """Return the mean duration of a training step while `busy_core_count` cores are loaded.

    This modifies the weights of `context.model`.
    """
    plan, durations = context.plan, []
    optimizers = OptimizerGroup(context.model.network, plan, context.communicator)
    probe_seconds = min(
        max(_PROBE_FRACTION * budget_seconds, _MIN_PROBE_SECONDS), _MAX_PROBE_SECONDS
    )
    # bfloat16 kernels are compiled for each new batch shape, so only a second run is timed.
    run_count = 2 if plan.precision == "bfloat16" else 1
    with _simulate_cpu_load(busy_core_count):
        for _, batch in islice(context.iterate_batches(), _MAX_PROBE_STEPS):
            for _ in range(run_count):
                start = time.perf_counter()
                statistics = compute_gradients(context, optimizers, batch, 0)
                update_weights(plan, optimizers, statistics, 0.01)
            durations.append(time.perf_counter() - start)
            # The first step also loads kernels and allocates the optimizer's state.
            is_done = run_count * sum(durations[1:]) > probe_seconds
            if any(context.communicator.all_reduce_sum(is_done)):
                break
    return fmean(durations[min(_WARM_UP_STEPS, len(durations) - 1) :])


@contextmanager
def _simulate_cpu_load(thread_count: int) -> Iterator[None]:
    """Run matmuls on background threads, since shared caches and SMT slow down a busy CPU."""
    stop_event, matrix = threading.Event(), torch.ones(1024, 1024)

    def multiply_until_stopped() -> None:
        while not stop_event.is_set():
            torch.mm(matrix, matrix)

    threads = [threading.Thread(target=multiply_until_stopped) for _ in range(thread_count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop_event.set()
        for thread in threads:
            thread.join()
