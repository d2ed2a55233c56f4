"""Cleanup on termination signals."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Handle SIGTERM and SIGHUP like Ctrl-C, then exit with status 128 + the signal number."""
    received_signals: list[int] = []

    def raise_interrupt(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        if len(received_signals) == 1:  # A closing terminal sends a second one during cleanup.
            raise KeyboardInterrupt

    is_main_thread = threading.current_thread() is threading.main_thread()
    # An ignored signal stays ignored, as under nohup.
    signal_numbers = [
        signal_number
        for signal_number in _SIGNALS
        if is_main_thread and signal.getsignal(signal_number) == signal.SIG_DFL
    ]
    for signal_number in signal_numbers:
        signal.signal(signal_number, raise_interrupt)
    try:
        yield
    finally:
        for signal_number in signal_numbers:
            signal.signal(signal_number, signal.SIG_DFL)
        if received_signals:
            sys.exit(128 + received_signals[0])
