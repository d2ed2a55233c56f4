"""Execution of stages in this process, or in one worker process per GPU or group of cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from typing import Any

import loky

from antiphon.runtime.config import Runtime


@contextmanager
def open_executor(
    workers: list[Runtime], warm_up: Callable[[], None] | None = None
) -> Iterator[Executor]:
    """Yield an executor. With several `workers`, one calls `warm_up` during the first stage."""
    if len(workers) == 1:
        yield _InProcessExecutor()
        return
    environment = {
        # NumPy reads these on import. Without them, each worker would use every core.
        "OMP_NUM_THREADS": str(workers[0].threads),
        "OPENBLAS_NUM_THREADS": str(workers[0].threads),
        # loky would mistake a loaded model for a memory leak, and restart the worker.
        "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    }
    pool = loky.ProcessPoolExecutor(
        len(workers), initializer=_initialize_worker, initargs=(os.getpid(),), env=environment
    )
    try:
        with _block_sigint():
            pool.submit(warm_up or os.getpid)  # The first task starts the worker processes.
        yield pool
    finally:
        # If SIGINT arrived before the pool's manager thread started, the thread cannot be joined.
        # The workers still exit with this process.
        with suppress(RuntimeError):
            pool.shutdown(kill_workers=True)


def exit_with_parent(parent_pid: int) -> None:
    """Start a thread that exits this process when its parent exits or is killed."""

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=poll_parent, daemon=True).start()


@contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT. New workers inherit the mask, so Ctrl-C cannot interrupt their imports."""
    set_mask = getattr(signal, "pthread_sigmask", None)  # not available on Windows
    previous_mask = set_mask and set_mask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        if set_mask:
            set_mask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    exit_with_parent(parent_pid)


class _InProcessExecutor(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future
