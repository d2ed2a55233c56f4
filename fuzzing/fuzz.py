"""Fuzz the parsers with atheris. A failure is a crash, a hang, or a failed assertion in targets.py.

Inputs that increase coverage are kept in OUT/TARGET/corpus for the next run. Failing inputs are
kept in OUT/TARGET/failures; each run retries them first and removes those that pass.
"""

import argparse
import hashlib
import inspect
import os
import shutil
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path

from antiphon.errors import AntiphonError

TIMEOUT_SECONDS, MAX_MEMORY_MB, MAX_INPUT_BYTES = 10, 2000, 4096


def instrument_package() -> None:
    """Instrument the package's Python functions. Numba cannot compile instrumented code."""
    import atheris

    modules = {name: module for name, module in sys.modules.items() if name.startswith("antiphon")}
    for name, module in modules.items():
        definitions = [
            item for item in vars(module).values() if getattr(item, "__module__", "") == name
        ]
        members = (vars(item).values() if inspect.isclass(item) else [item] for item in definitions)
        for function in {
            member for group in members for member in group if inspect.isfunction(member)
        }:
            if function.__code__.co_filename == module.__file__:
                atheris.instrument_func(function)


def run_fuzzer(name: str, output_directory: Path, seconds: int) -> None:
    import atheris
    from targets import TARGETS, TEMPORARY_DIRECTORY

    check, samples = TARGETS[name]
    corpus, failures = output_directory / "corpus", output_directory / "failures"
    for directory in (corpus, failures):
        directory.mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(samples):
        check(sample.encode())  # This also imports and compiles what the target needs.
        (corpus / f"sample-{index}").write_bytes(sample.encode())

    def run_input(data: bytes) -> None:
        """Run one input, saving the shortest failing input per exception location."""
        if time.process_time() > deadline:
            print(f"{next(input_counter):,} inputs", file=sys.stderr, flush=True)
            shutil.rmtree(TEMPORARY_DIRECTORY)
            os._exit(0)  # atheris would report SystemExit as a failure.
        next(input_counter)
        try:
            with suppress(AntiphonError):
                check(data)
        except Exception as error:
            frames = [
                (frame.filename, frame.lineno)
                for frame in traceback.extract_tb(error.__traceback__)
            ]
            digest = hashlib.sha256(repr(frames[-1:]).encode()).hexdigest()[:8]
            path = failures / f"{type(error).__name__}-{digest}"
            if not path.exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(traceback.format_exc(), "utf-8", "replace")

    for path in sorted(failures.iterdir()):
        data = path.read_bytes()
        path.unlink()
        if not path.suffix:
            (corpus / path.name).write_bytes(data)
    instrument_package()
    deadline, input_counter = time.process_time() + seconds, count()
    flags = {
        "timeout": TIMEOUT_SECONDS,
        "rss_limit_mb": MAX_MEMORY_MB,
        "max_len": MAX_INPUT_BYTES,
        "artifact_prefix": f"{failures}{os.sep}",
    }
    atheris.Setup(
        [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())], run_input
    )
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="target names; the default is all")
    parser.add_argument("--seconds", type=int, default=60, help="CPU seconds per target")
    parser.add_argument("--out", type=Path, default=Path("runs/fuzzing"))
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    # Bounds-checked kernels need a separate Numba cache.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(options.out / "kernels"))
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    if options.worker:
        return run_fuzzer(options.targets[0], options.out / options.targets[0], options.seconds)
    from targets import TARGETS

    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"unknown targets: {', '.join(unknown)}; choose from {', '.join(TARGETS)}")
    failed = False
    for name in options.targets or TARGETS:
        # One process per target, since atheris exits when it finishes.
        flags = "--worker", f"--seconds={options.seconds}", f"--out={options.out}"
        process = subprocess.run([sys.executable, __file__, name, *flags], capture_output=True)
        stderr_lines = process.stderr.decode(errors="replace").splitlines()
        failures = sorted((options.out / name / "failures").glob("*.txt"))
        print(
            f"{name}:",
            *stderr_lines[-30 if process.returncode else -1 :],
            *failures,
            sep="\n  ",
            flush=True,
        )
        failed = failed or bool(process.returncode or failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
