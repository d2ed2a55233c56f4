"""Logging and progress bars. Both write to standard error; standard output is for results."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("antiphon")
# Its records have `done` and `total` attributes, from which the stage monitor draws a bar.
progress_logger = logging.getLogger("antiphon-progress")
progress_logger.setLevel(logging.INFO)
progress_logger.propagate = False
# Control characters other than tab and LF, and the bidirectional overrides and isolates.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Replace the characters in `text` that a terminal would interpret with Python escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def report_progress(done: int, total: int, note: str = "") -> None:
    """Log that `done` of `total` work items are complete. `note` is shown next to the bar."""
    progress_logger.info(note, extra={"done": done, "total": total})


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Suppress log records below ERROR, for translations that are only scored."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def show_progress_bars() -> Iterator["Progress"]:
    """Display progress bars if standard error is a terminal. Each task needs a `note` field."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=not console.is_terminal,
    ) as display:
        yield display
