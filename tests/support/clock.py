"""A clock for tests of the service: `with clock.using(SkippingClock())`, then `skip` in place of a sleep."""

import time
from multiprocessing import RawValue


class SkippingClock:
    """Runs with real time, and jumps ahead when it is told to. A forked daemon can share it."""

    def __init__(self):
        self._ahead_s = RawValue("d")

    def skip(self, seconds):
        self._ahead_s.value += seconds

    def monotonic(self):
        return time.monotonic() + self._ahead_s.value

    def time(self):
        return time.time() + self._ahead_s.value
