"""CPU time and peak memory of a single-threaded subprocess."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing import Process
from pathlib import Path
from typing import NamedTuple

ANTIPHON = (sys.executable, "-m", "antiphon")


class ResourceUsage(NamedTuple):
    seconds: float  # CPU time, user and system.
    megabytes: float  # The peak resident size.


def measure_process(
    *command: object, stdin: Path | None = None, stdout: Path | None = None
) -> ResourceUsage:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with (
        Path(stdin or os.devnull).open("rb") as input_file,
        Path(stdout or os.devnull).open("wb") as output_file,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=input_file,
            stdout=output_file,
            stderr=errors,
            env=environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{errors.read()}Command failed: {' '.join(map(str, command))}")
    return ResourceUsage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_in_subprocess(function: Callable[..., object], *arguments: object) -> None:
    """Call `function` in a subprocess, so that timed processes do not inherit its peak RSS."""
    process = Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)
