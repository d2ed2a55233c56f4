"""Every feature that does not train, through the command, Python and HTTP, on one thread.

python benchmarks/interfaces.py BUILD TEST CORPUS [--checkpoint NAME] [--cpu-time] [--only WORD]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path

import cyclopts
from interfaces_features import FEATURES, Feature
from interfaces_inputs import write_inputs
from processes import ANTIPHON, measure_process
from serving import Server, get_cpu_seconds, start_server

from antiphon.corpus.reading import read_pairs
from antiphon.files import read_all_lines, read_json

SIZES = ("small", "large")
_SMALL_TEST, _SMALL_CORPUS = 5, 300
_PROGRAM = """
import functools, os, pathlib, time
import antiphon
languages = {languages!r}
load = functools.cache(lambda directory: antiphon.load(directory))
lines = lambda file: pathlib.Path(file).read_text("utf-8").splitlines()
for size in {sizes!r}:
    os.chdir(f"../{{size}}")
    exec({code!r}, globals())
    pathlib.Path("clocks").write_text(f"{{time.process_time()}} {{time.time()}}")
"""


class Timer:
    """Measures wall-clock seconds or, with `cpu_time`, the working process's CPU seconds."""

    def __init__(self, languages: tuple[str, str], cpu_time: bool) -> None:
        self._languages, self._cpu_time = languages, cpu_time

    def time_process(self, *command: object, stdout: Path | None = None) -> float:
        started = time.time()
        usage = measure_process(*command, stdout=stdout)
        return usage.seconds if self._cpu_time else time.time() - started

    def time_command(self, line: str, stdout: Path | None = None) -> float:
        words = line.format(source=self._languages[0], target=self._languages[1]).split()
        return self.time_process(*ANTIPHON, *words, stdout=stdout)

    def time_python(self, code: str) -> list[float]:
        """Run `code` on each input in one process. Both times count from process start."""
        program, started = (
            _PROGRAM.format(languages=self._languages, sizes=SIZES, code=code),
            time.time(),
        )
        with chdir(SIZES[0]):
            measure_process(sys.executable, "-c", program)
        clocks = (
            map(float, Path(input_size, "clocks").read_text().split()) for input_size in SIZES
        )
        return [cpu if self._cpu_time else wall - started for cpu, wall in clocks]

    def time_request(self, server: Server, send: Callable[[Server], object]) -> float:
        before = self._read_clock(server)
        send(server)
        return self._read_clock(server) - before

    def measure_startup(self, server: Server) -> float:
        """Return the startup seconds. Call this right after the first response."""
        return self._read_clock(server) - (0 if self._cpu_time else server.started)

    def _read_clock(self, server: Server) -> float:
        return get_cpu_seconds(server.process)[0] if self._cpu_time else time.time()


def main(
    build: Path,
    test: str,
    corpus: str,
    *,
    checkpoint: str | None = None,
    cpu_time: bool = False,
    only: list[str] | None = None,
) -> None:
    """Print a Markdown table of seconds.

    Parameters
    ----------
    build
        The --out of a build with at least two models.
    test
        Up to 2,000 pairs to translate, which the system has not seen.
    corpus
        Pairs for the corpus tools.
    checkpoint
        A checkpoint for English to German, to time `import` on.
    cpu_time
        Count CPU time, on a busy machine.
    only
        Time just the features whose names contain this text. May be repeated.
    """
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    build = build.resolve()
    models = sorted(config_path.parent for config_path in build.glob("system/*/model.json"))
    languages = tuple(read_json(models[0] / "model.json")["languages"])
    tests, pairs = list(read_pairs(test, languages)), list(read_pairs(corpus, languages))
    if checkpoint and Path(checkpoint).is_dir():
        checkpoint = str(Path(checkpoint).resolve())
    timer = Timer(languages, cpu_time)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), ExitStack() as stack:
        links = {
            "build": build,
            "system": build / "system",
            "model": models[0],
            "other": models[-1],
        }
        for name, directory in links.items():
            Path(name).symlink_to(directory)
        write_inputs(Path("small"), languages, tests[:_SMALL_TEST], pairs[:_SMALL_CORPUS])
        write_inputs(Path("large"), languages, tests, pairs)
        _write_nbest_lists(timer)
        features = [
            feature
            for feature in FEATURES
            if not only or any(word in feature.name for word in only)
        ]
        print("| Feature | Large input, lines | Command | Python | HTTP |\n|---|---|---|---|---|")
        for row in _measure_rows(features, timer, stack):
            print(f"| {' | '.join(row)} |", flush=True)
        for name, line in _get_inputless_commands(checkpoint).items():
            if not only or any(word in name for word in only):
                print(f"| {name} | | {timer.time_command(line):.2f} | | |", flush=True)
    print(f"\nSmall / large; load average {os.getloadavg()[0]:.1f}")


def _write_nbest_lists(timer: Timer) -> None:
    """Write the reranking commands' input, which also compiles any uncached kernels."""
    for input_size in SIZES:
        with chdir(input_size):
            timer.time_command("translate ../model --input test.sources --nbest 10", Path("nbest"))
            timer.time_command("rerank nbest", Path("best"))
    with chdir(SIZES[1]):
        timer.time_command("tune nbest --reference test.targets --to {target} --out ../weights")


def _measure_rows(features: list[Feature], timer: Timer, stack: ExitStack) -> Iterator[list[str]]:
    startup_seconds = []

    @cache
    def get_server(arguments: str) -> Server:
        directory, *options = arguments.split()
        server = stack.enter_context(start_server(directory, 1, *options))
        server.post_json("/detect", {"q": "Hello."})
        startup_seconds.append(timer.measure_startup(server))
        return server

    for feature in features:
        cells: list[list[float]] = [[], [], []]
        for input_size in SIZES:
            with chdir(input_size):
                if feature.command:
                    cells[0].append(timer.time_command(feature.command))
                if feature.http:
                    cells[2].append(
                        timer.time_request(get_server(feature.serve_arguments), feature.http)
                    )
        if feature.python:
            cells[1] = timer.time_python(feature.python)
        line_count = len(read_all_lines(Path(SIZES[1], feature.input_file)))
        formatted = (" / ".join(f"{seconds:.2f}" for seconds in cell) for cell in cells)
        yield [feature.name, f"{line_count:,}", *formatted]
    if startup_seconds:
        yield ["`serve`, to its first response", "", f"{startup_seconds[0]:.2f}", "", ""]


def _get_inputless_commands(checkpoint: str | None) -> dict[str, str]:
    commands = {
        "`--help`": "--help",
        "`status`": "status build",
        "`prune`": "prune build --dry-run",
    }
    if checkpoint:
        commands["`import`"] = f"import {checkpoint} --from en --to de --out imported"
    return commands


if __name__ == "__main__":
    cyclopts.run(main)
