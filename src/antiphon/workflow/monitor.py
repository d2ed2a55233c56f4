"""Log messages and progress bars of running stages.

A stage writes its log and its progress to files, so that the scheduler can read them from another
process or another node.
"""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from antiphon.progress import log, progress_logger, show_progress_bars
from antiphon.workflow.layout import LOG_FILE, PROGRESS_FILE, get_partial_directory

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_WRITE_INTERVAL_SECONDS, _POLL_INTERVAL_SECONDS = 0.25, 0.3


class StageProgress(NamedTuple):
    completed: int
    total: int
    note: str


def read_progress(directory: Path) -> StageProgress | None:
    """Return None if the progress file is missing, half written, or being moved."""
    try:
        completed, total, note = (directory / PROGRESS_FILE).read_text("utf-8").split(" ", 2)
        return StageProgress(int(completed), int(total), note)
    except (OSError, ValueError):
        return None


class _LogFileHandler(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{record.levelno} {record.getMessage()}\n")


class _ProgressFileHandler(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._next_write_time = path, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() >= self._next_write_time:
            self._next_write_time = time.monotonic() + _WRITE_INTERVAL_SECONDS
            with suppress(OSError):  # A failed progress update must not stop the stage.
                self._path.write_text("{done} {total} {msg}".format(**vars(record)), "utf-8")


@contextmanager
def redirect_logging(directory: Path) -> Iterator[None]:
    """Write this process's log messages and progress to files in `directory`."""
    handlers, propagate, level = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [_LogFileHandler(directory / LOG_FILE)], False
    log.setLevel(logging.INFO)
    progress_logger.handlers = [_ProgressFileHandler(directory / PROGRESS_FILE)]
    try:
        yield
    finally:
        log.handlers, log.propagate, progress_logger.handlers = handlers, propagate, []
        log.setLevel(level)


@dataclass
class _MonitoredStage:
    name: str
    task_id: "TaskID"
    log_offset: int  # bytes of the log that have been processed


class StageMonitor:
    """Prints the log messages of stages, identified by directory, and draws a bar for each."""

    def __init__(self, display: "Progress") -> None:
        self._display, self._lock = display, threading.Lock()
        self._stages: dict[Path, _MonitoredStage] = {}
        self._removed_log_offsets: dict[Path, int] = {}
        # Read now, because a stage that runs in this process changes the logger's level.
        self._level = log.getEffectiveLevel()

    def add_stage(self, name: str, directory: Path) -> None:
        """Monitor a stage that is about to start, skipping the log of its earlier attempts."""
        log_path = get_partial_directory(directory) / LOG_FILE
        self._add_task(name, directory, log_path.stat().st_size if log_path.exists() else 0)

    def remove_stage(self, directory: Path) -> None:
        self.poll_stages()
        with self._lock:
            stage = self._stages.pop(directory)
            self._display.remove_task(stage.task_id)
            self._removed_log_offsets[directory] = stage.log_offset

    def set_stages(self, names: dict[Path, str]) -> None:
        """Monitor exactly these stages, which run elsewhere and may already have logged."""
        for directory in self._stages.keys() - names:
            self.remove_stage(directory)
        for directory, name in names.items():
            if directory not in self._stages:
                self._add_task(name, directory, self._removed_log_offsets.get(directory, 0))

    def poll_stages(self) -> None:
        with self._lock:
            for directory, stage in self._stages.items():
                current = directory if directory.is_dir() else get_partial_directory(directory)
                with suppress(OSError):  # The log may be missing, or being moved.
                    self._print_log(stage, (current / LOG_FILE).read_bytes()[stage.log_offset :])
                if progress := read_progress(current):
                    completed, total, note = progress
                    self._display.update(stage.task_id, completed=completed, total=total, note=note)

    def _add_task(self, name: str, directory: Path, log_offset: int) -> None:
        task_id = self._display.add_task(name, total=None, note="")
        with self._lock:
            self._stages[directory] = _MonitoredStage(name, task_id, log_offset)

    def _print_log(self, stage: _MonitoredStage, new_bytes: bytes) -> None:
        for line in new_bytes.split(b"\n")[:-1]:
            stage.log_offset += len(line) + 1
            level, _, message = line.decode(errors="replace").partition(" ")
            if not level.isdigit() or int(level) >= self._level:
                print(f"{stage.name}: {message}", file=sys.stderr, flush=True)


@contextmanager
def monitor_stages() -> Iterator[StageMonitor]:
    """Yield a monitor that a background thread polls."""
    stop_event = threading.Event()
    with show_progress_bars() as display:
        monitor = StageMonitor(display)

        def poll_until_stopped() -> None:
            while not stop_event.wait(_POLL_INTERVAL_SECONDS):
                monitor.poll_stages()

        thread = threading.Thread(target=poll_until_stopped, daemon=True)
        thread.start()
        try:
            yield monitor
        finally:
            stop_event.set()
            thread.join()
            monitor.poll_stages()
