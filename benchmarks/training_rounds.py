"""Interleaved timing of trainer processes, so that machine load affects all of them equally."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

_RESULT_PREFIX = "round"
_GPU_STEPS = 20


class RoundTimer:
    """Times a round in a trainer: one step by CPU time, or `_GPU_STEPS` by wall-clock time."""

    def __init__(self, on_gpu: bool) -> None:
        self._on_gpu, self._clock = on_gpu, time.perf_counter if on_gpu else time.process_time
        self._tokens: list[int] = []
        self._start = self._clock()

    def record_step(self, tokens: int) -> None:
        import torch

        self._tokens.append(tokens)
        if self._on_gpu:
            if len(self._tokens) < _GPU_STEPS:
                return
            torch.cuda.synchronize()
            megabytes = torch.cuda.max_memory_reserved() / 2**20
        else:
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        seconds = self._clock() - self._start
        print(_RESULT_PREFIX, len(self._tokens), sum(self._tokens), seconds, megabytes, flush=True)
        if not sys.stdin.readline():
            sys.exit()
        self._tokens, self._start = [], self._clock()


class Throughput(NamedTuple):
    tokens_per_second: float
    batch_tokens: float
    megabytes: float


def run_interleaved(
    commands: Mapping[str, Sequence[object]],
    environment: Mapping[str, str],
    warmup_rounds: int,
    timed_rounds: int,
) -> dict[str, Throughput]:
    measurements: dict[str, list[list[float]]] = {name: [] for name in commands}
    with ExitStack() as stack:
        log, processes = stack.enter_context(tempfile.TemporaryFile("w+")), {}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        for _ in range(warmup_rounds + timed_rounds):
            for name, command in commands.items():
                if name in processes:
                    print(file=processes[name].stdin, flush=True)
                else:
                    process = subprocess.Popen(list(map(str, command)), env=environment, **pipes)
                    processes[name] = stack.enter_context(process)
                lines = (line.split() for line in processes[name].stdout)
                if not (
                    result := next((line for line in lines if line[:1] == [_RESULT_PREFIX]), None)
                ):
                    log.seek(0)
                    sys.exit(f"{log.read()[-3000:]}\n{name} failed.")
                measurements[name].append(list(map(float, result[1:])))
    throughputs = {}
    for name, rows in measurements.items():
        steps, tokens, seconds, megabytes = zip(*rows[warmup_rounds:], strict=True)
        throughputs[name] = Throughput(
            sum(tokens) / sum(seconds), sum(tokens) / sum(steps), megabytes[-1]
        )
    return throughputs
