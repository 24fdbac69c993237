"""A clock for tests of the service: `with clock.using(SkippingClock())`, then `skip` in place of a sleep."""

import time


class SkippingClock:
    """Runs with real time, and jumps ahead when it is told to."""

    def __init__(self):
        self._ahead_s = 0.0

    def skip(self, seconds):
        self._ahead_s += seconds

    def monotonic(self):
        return time.monotonic() + self._ahead_s

    def time(self):
        return time.time() + self._ahead_s
