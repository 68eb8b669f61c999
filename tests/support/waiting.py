"""Waiting for conditions, so that no test depends on how fast the broker is."""

import time
from typing import Callable, TypeVar

T = TypeVar("T")

# Only a failing test waits this long, so it can suit a sanitized build on a busy machine. There
# the largest body takes a minute to pass through JSON.
PATIENCE_SECONDS = 180.0


def wait_until(condition: Callable[[], T | None], what: str = "the condition",
               timeout: float = PATIENCE_SECONDS) -> T:
    """Polls `condition` and returns its first true value; fails the test at the deadline."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up after {timeout:.0f} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    return value
