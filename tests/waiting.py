"""Polling for a condition that another thread or process sets."""

import time


def wait_until(condition, timeout_seconds=10):
    """Poll `condition` with exponential backoff, and return its first truthy result."""
    deadline, delay_seconds = time.monotonic() + timeout_seconds, 0.005
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} seconds"
        time.sleep(delay_seconds)
        delay_seconds = min(delay_seconds * 1.1, 0.1)
    return result
