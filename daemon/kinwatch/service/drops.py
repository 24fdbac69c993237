"""Counts the messages that cannot be used, and logs them without filling the log."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from kinwatch.domain.alarms import Alarm
from kinwatch.domain.readings import AlarmCommand, Reading
from kinwatch.domain.topics import command_topic
from kinwatch.errors import PayloadError
from kinwatch.system import clock

log = logging.getLogger(__name__)

# For each topic: a few lines at once, as when someone tries out commands by hand, and then one now and then.
_BURST = 8
_LOG_EVERY_S = 600.0


class Drops:
    """The messages that were dropped as unusable, by resident and by topic."""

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
        now_s = clock.monotonic_s()
        paid_until_s = max(self._paid_until_s.get(topic, now_s), now_s) + _LOG_EVERY_S
        if paid_until_s - now_s <= _BURST * _LOG_EVERY_S + 1:
            self._paid_until_s[topic] = paid_until_s
            self._named[topic].append(cause)
            log.warning("Dropped a message on %r (%d so far): %r", topic, self._by_topic[topic], cause)

    def add_command(self, resident: str, cause: str) -> None:
        self.add(resident, command_topic(resident), PayloadError(cause))

    def add_idle_commands(self, readings: Iterable[Reading], changes: Sequence[Alarm]) -> None:
        """Those commands among a step's readings that changed no alarm."""
        unexplained = Counter(each.id for each in changes)  # several commands for one alarm may share a step
        for each in readings:
            if isinstance(each, AlarmCommand):
                unexplained[each.alarm_id] -= 1
                if unexplained[each.alarm_id] < 0:
                    self.add_command(each.resident, f"there is no alarm {each.alarm_id} to {each.action}")
