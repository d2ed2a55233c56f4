"""CPU time of a system or a model against another checkout: in all, and outside the networks.

python benchmarks/systems.py CHECKOUT SYSTEM SOURCES [--references REFERENCES] [--lines 400]

Each checkout runs in its own single-threaded process. They translate the same blocks in turn.
"""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from cyclopts import App

app = App(help=__doc__, help_format="plaintext")
_WARMUP_LINE_COUNT = 60


class TimedSystem:
    """The system of a worker process, which imports `antiphon` from `checkout`."""

    translate: Callable[[list[str]], list[str]]
    network_seconds = 0.0

    @classmethod
    def load(cls, checkout: Path, path: str, single: bool) -> None:
        sys.path.insert(0, str(checkout / "src"))
        import antiphon
        from antiphon.search.ensemble import Ensemble

        assert Path(antiphon.__file__).is_relative_to(checkout), antiphon.__file__
        # In commit 48989dc, `score` takes token ids, and there are no checks.
        for name in ("search", "score_tokens" if hasattr(Ensemble, "score_tokens") else "score"):
            setattr(Ensemble, name, cls._add_timer(getattr(Ensemble, name)))
        system = antiphon.load(path, device="cpu", threads=1)
        if hasattr(system, "find_best_candidates"):
            cls.translate = lambda lines: [best.text for best in system.find_best_candidates(lines)]
        else:
            cls.translate = system.translate
        if single:
            cls.translate = lambda lines: [system.translate([line])[0] for line in lines]

    @classmethod
    def time_translation(cls, lines: list[str]) -> tuple[list[str], float, float]:
        """Return the translations, their CPU seconds, and the seconds outside the networks."""
        cls.network_seconds, started = 0.0, time.process_time()
        translations = cls.translate(lines)
        seconds = time.process_time() - started
        return translations, seconds, seconds - cls.network_seconds

    @classmethod
    def _add_timer(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        def call_method(*arguments: Any, **keywords: Any) -> Any:
            started = time.process_time()
            result = method(*arguments, **keywords)
            cls.network_seconds += time.process_time() - started
            return result

        return call_method


@contextmanager
def start_worker(checkout: Path, system: str, single: bool) -> Iterator[ProcessPoolExecutor]:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        worker.submit(TimedSystem.load, checkout.resolve(), system, single).result()
        yield worker


@app.default
def compare_checkouts(
    checkout: Path,
    system: str,
    sources: Path,
    references: Path | None = None,
    language: str = "en",
    lines: int = 400,
    block_size: int = 200,
    single: bool = False,
) -> None:
    """Translate `lines` evenly spaced lines of `sources`, after a warmup on other lines.

    With `single`, each line is one call of `translate`.
    """
    from antiphon.files import read_lines
    from antiphon.metrics.scores import bleu

    texts = list(read_lines(sources))
    rows = np.unique(np.linspace(0, len(texts) - 1, lines).astype(int))
    unused = np.setdiff1d(np.arange(len(texts)), rows)
    warmup_rows = unused[:: max(1, len(unused) // _WARMUP_LINE_COUNT)][:_WARMUP_LINE_COUNT]
    # If every line is timed, the warmup uses reversed lines, which leave no cache entries to reuse.
    warmup = [texts[row] for row in warmup_rows] or [
        text[::-1] for text in texts[:_WARMUP_LINE_COUNT]
    ]
    with (
        start_worker(checkout, system, single) as other,
        start_worker(Path(__file__).parents[1], system, single) as current,
    ):
        workers = {str(checkout): other, "this checkout": current}
        seconds = {name: np.zeros(2) for name in workers}
        translations: dict[str, list[str]] = {name: [] for name in workers}
        for worker in workers.values():
            worker.submit(TimedSystem.time_translation, warmup).result()
            worker.submit(gc.collect).result()  # Loading leaves a full collection due.
        for block in batched((texts[row] for row in rows), block_size):
            for name, worker in workers.items():
                outputs, *times = worker.submit(TimedSystem.time_translation, list(block)).result()
                translations[name] += outputs
                seconds[name] += times
    targets = [np.array(list(read_lines(references)))[rows].tolist()] if references else []
    for name in workers:
        total, outside = seconds[name] / len(rows) * 1000
        line = f"{name}: {total:.2f} ms a line, {outside:.3f} outside search and scoring"
        if targets:
            line += f", BLEU {bleu(translations[name], targets, language).value:.2f}"
        print(line)
    total_ratio, outside_ratio = seconds[str(checkout)] / seconds["this checkout"]
    print(f"Speedup: {total_ratio:.2f} in all, {outside_ratio:.2f} outside search and scoring")


if __name__ == "__main__":
    app()
