"""Lets a few attempts through at once, and then one now and then."""

import time
from collections.abc import Callable

_MAX_KEYS = 10_000


class Throttle:
    def __init__(self, burst: int, every_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._credit_s = (burst - 1) * every_s
        self._every_s = every_s
        self._clock = clock
        self._paid_until_s: dict[str, float] = {}  # the longest unused first

    def wait_s(self, key: str) -> float:
        now_s = self._clock()
        return max(self._paid_until_s.get(key, now_s) - now_s - self._credit_s, 0.0)

    def charge(self, key: str) -> None:
        now_s = self._clock()
        self._paid_until_s[key] = max(self._paid_until_s.pop(key, now_s), now_s) + self._every_s
        if len(self._paid_until_s) > _MAX_KEYS:
            del self._paid_until_s[next(iter(self._paid_until_s))]
