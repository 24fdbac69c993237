"""Counts the messages that cannot be used, and logs them without filling the log."""

import logging
import time
from collections import Counter

from kinwatch.errors import PayloadError

log = logging.getLogger(__name__)

_LOG_EVERY_S = 600.0  # for each topic


class Drops:
    def __init__(self) -> None:
        self.by_resident: Counter[str] = Counter()
        self._by_topic: Counter[str] = Counter()
        self._logged_s: dict[str, float] = {}

    def add(self, resident: str, topic: str, error: PayloadError) -> None:
        self.by_resident[resident] += 1
        self._by_topic[topic] += 1
        if time.monotonic() - self._logged_s.get(topic, -_LOG_EVERY_S * 2) >= _LOG_EVERY_S:
            self._logged_s[topic] = time.monotonic()
            log.warning(
                "Dropped a message on %r (%d so far): %.300r", topic, self._by_topic[topic], str(error)
            )
