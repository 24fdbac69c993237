"""The process's one clock. Every module reads the time here, so a test can supply its own with `using`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from kinwatch.domain.time import Now


class Clock(Protocol):
    """A source of time, such as the module `time`."""

    def monotonic(self) -> float: ...

    def time(self) -> float: ...


_clock: Clock = time


def monotonic_s() -> float:
    """For deadlines and durations."""
    return _clock.monotonic()


def wall_s() -> float:
    """Unix time, for labels only: a Pi's can be wrong by years."""
    return _clock.time()


def now() -> Now:
    return Now(monotonic_s(), wall_s())


@contextmanager
def using(clock: Clock) -> Iterator[None]:
    """Make every thread read `clock`. It must keep running, since waits for sockets and disks end by it."""
    global _clock
    earlier, _clock = _clock, clock
    try:
        yield
    finally:
        _clock = earlier
