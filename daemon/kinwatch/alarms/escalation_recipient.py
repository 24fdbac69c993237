"""All that one destination is owed: its cases, and the notices that wait for its digest."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta, tzinfo

import msgspec
from msgspec.structs import replace

from kinwatch.alarms.alarm import Alarm
from kinwatch.alarms.escalation_cases import AlarmProgress, Notification
from kinwatch.clock import DAY_S, HOUR_S, Now
from kinwatch.config.delivery import DestinationTable

_MAX_DIGEST = 500  # notices; more than this and the digest goes early


class Owed(msgspec.Struct):
    cases: dict[str, AlarmProgress] = {}  # by alarm id
    digest: dict[str, Alarm] = {}
    digest_wall_s: float = 0.0  # when it is due
    digest_latest_s: float = 0.0  # monotonic, for when the wall clock has been set back

    def shift(self, by_s: float) -> None:
        self.digest_latest_s += by_s
        for case in self.cases.values():
            case.changed_s += by_s
            case.told_s += by_s

    def keep_only(self, keep: Callable[[Alarm], bool]) -> None:
        self.cases = {key: case for key, case in self.cases.items() if keep(case.alarm)}
        self.digest = {key: alarm for key, alarm in self.digest.items() if keep(alarm)}


class Recipient:
    def __init__(self, settings: DestinationTable, zone: tzinfo | None) -> None:
        self.settings = settings
        self.owed = Owed()
        self._zone = zone

    def wants(self, alarm: Alarm) -> bool:
        return self.settings.wants(alarm.resident, alarm.kind, alarm.severity)

    def note(self, alarm: Alarm, now: Now) -> None:
        """A suspected fall opens no case, so its cancellation finds none."""
        owed = self.owed
        if case := owed.cases.get(alarm.id):
            case.follow(alarm, now.monotonic_s)
            if case.has_ended and case.told is None:
                del owed.cases[alarm.id]
        elif alarm.state == "cancelled":
            owed.digest.pop(alarm.id, None)
        elif alarm.id in owed.digest:
            owed.digest[alarm.id] = replace(owed.digest[alarm.id], state=alarm.state)
        elif alarm.state == "raised" and self.wants(alarm):
            if alarm.severity == "notice" and (self.settings.digest or self._is_quiet(now)):
                self._hold(alarm, now)
            else:
                self._open(alarm, now)

    def align(self, open_alarms: Collection[Alarm], now: Now) -> None:
        """After a restart: a new destination hears of what is open, and nobody of what is not."""
        open_ids = {alarm.id for alarm in open_alarms}
        self.owed.keep_only(self.wants)
        cases = self.owed.cases.items()
        self.owed.cases = {key: case for key, case in cases if key in open_ids or case.has_ended}
        for alarm in open_alarms:
            if alarm.id in self.owed.cases:
                if self.owed.cases[alarm.id].alarm != alarm:
                    self.note(alarm, now)
            elif alarm.state != "suspected" and alarm.severity != "notice" and self.wants(alarm):
                self._open(alarm, now)

    def due(self, now: Now, delay_s: Callable[[Alarm], float]) -> Iterator[AlarmProgress]:
        for case in list(self.owed.cases.values()):
            is_due = now.monotonic_s >= case.due_s(self.settings, delay_s(case.alarm))
            if is_due and (case.is_pressing or not self._is_quiet(now)):
                yield case

    def tell(self, case: AlarmProgress, now: Now) -> Notification:
        if case.has_ended:
            del self.owed.cases[case.alarm.id]
        return case.tell(now.monotonic_s)

    def take_digest(self, now: Now) -> Notification | None:
        """If one is due."""
        owed = self.owed
        if owed.digest and self._digest_is_due(now) and not self._is_quiet(now):
            notices, owed.digest = tuple(owed.digest.values()), {}
            return Notification("digest", notices)
        return None

    def _open(self, alarm: Alarm, now: Now) -> None:
        cases = self.owed.cases
        case = AlarmProgress(alarm, alarm, now.monotonic_s)
        if earlier := next((key for key, each in cases.items() if each.is_resumed_by(alarm)), None):
            del cases[earlier]  # it never was over, so its end is not news
            if alarm.severity == "maintenance":
                case.told = alarm.state
        cases[alarm.id] = case

    def _hold(self, alarm: Alarm, now: Now) -> None:
        owed = self.owed
        if not owed.digest:
            owed.digest_wall_s = self._next_digest_wall_s(now) if self.settings.digest else now.wall_s
            owed.digest_latest_s = now.monotonic_s + DAY_S + HOUR_S  # the longest day
        owed.digest[alarm.id] = alarm

    def _next_digest_wall_s(self, now: Now) -> float:
        today = datetime.fromtimestamp(now.wall_s, self._zone).date()
        days = (today, today + timedelta(days=1))
        times_s = (datetime.combine(day, self.settings.digest_time, self._zone).timestamp() for day in days)
        return next(each for each in times_s if each > now.wall_s)

    def _digest_is_due(self, now: Now) -> bool:
        owed = self.owed
        is_time = now.wall_s >= owed.digest_wall_s or now.monotonic_s >= owed.digest_latest_s
        return is_time or len(owed.digest) >= _MAX_DIGEST

    def _is_quiet(self, now: Now) -> bool:
        return self.settings.is_quiet(datetime.fromtimestamp(now.wall_s, self._zone).time())
