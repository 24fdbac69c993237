"""Counts the messages that cannot be used, and logs them without filling the log."""

import logging
import time
from collections import Counter, defaultdict, deque

from kinwatch.domain.topics import command_topic
from kinwatch.errors import PayloadError

log = logging.getLogger(__name__)

# For each topic: a few lines at once, as when someone tries out commands by hand, and then one now and then.
_BURST = 8
_LOG_EVERY_S = 600.0


class Drops:
    def __init__(self) -> None:
        self.by_resident: Counter[str] = Counter()
        self._by_topic: Counter[str] = Counter()
        self._paid_until_s: dict[str, float] = {}
        self._named: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_BURST))

    def add(self, resident: str, topic: str, error: PayloadError) -> None:
        self.by_resident[resident] += 1
        self._by_topic[topic] += 1
        cause = str(error)[:300]
        if cause in self._named[topic] and topic != command_topic(resident):  # a person may be trying again
            return
        now_s = time.monotonic()
        paid_until_s = max(self._paid_until_s.get(topic, now_s), now_s) + _LOG_EVERY_S
        if paid_until_s - now_s <= _BURST * _LOG_EVERY_S + 1:
            self._paid_until_s[topic] = paid_until_s
            self._named[topic].append(cause)
            log.warning("Dropped a message on %r (%d so far): %r", topic, self._by_topic[topic], cause)
