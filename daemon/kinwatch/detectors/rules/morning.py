"""Not up by a set time."""

from collections.abc import Iterable
from datetime import datetime, time
from functools import cached_property

from kinwatch.config.rules import NotUp, is_in, time_of_day, witnesses
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.rules.timer import RuleTimer
from kinwatch.domain.findings import Finding
from kinwatch.domain.phrases import phrase
from kinwatch.domain.time import HOUR_S, MINUTE_S, Now

_LOOK_EVERY_S = 30.0
_CLOCK_JUMP_S = 5 * MINUTE_S
_TRUST_CLOCK_AFTER_S = 15 * MINUTE_S  # after a boot, the network has set it by then
_TRIP_S = 30 * MINUTE_S
_LATEST_S = 6 * HOUR_S  # after the set time; a morning that kinwatch missed by more is not judged


class NotUpTimer(RuleTimer[NotUp]):
    """`timing.since_s` is the last sign of being up. The start of watching counts as one."""

    _clock_offset_s = float("inf")
    _trusted_from_s = 0.0

    @cached_property
    def _telling(self) -> set[str]:
        """The sensors whose activity shows being up, and not just turning over."""
        seeing = witnesses(self.resident.sensors, pets=self.resident.pets)
        if self.rule.room is not None:
            return {sensor.name for sensor in seeing if is_in(sensor, self.rule.room)}
        bedrooms = {"bedroom", *(sensor.room for sensor in self.resident.sensors if sensor.kind == "bed")}
        beyond = [s for s in seeing if s.kind != "bed" and not any(is_in(s, room) for room in bedrooms)]
        return {sensor.name for sensor in beyond or seeing}

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        tells = event.sensor.name in self._telling or event.sensor.kind == "ok"
        into_bed = event.sensor.kind == "bed" and event.active
        return self._up(now) if event.is_activity and tells and not into_bed else ()

    def moved(self, at: Now) -> Iterable[Finding]:
        return () if self._telling else self._up(at)

    def resume(self, now: Now) -> None:
        self.timing.since_s = now.monotonic_s

    def expire(self, now: Now) -> Iterable[Finding]:
        timing, by, start = self.timing, time_of_day(self.rule.by), time_of_day(self.rule.start)
        timing.due_s = now.monotonic_s + _LOOK_EVERY_S
        if timing.since_s is None:
            timing.since_s = now.monotonic_s
        local = self.context.local_time(now.wall_s)
        if not self._clock_is_steady(now) or local.time() < by or local.toordinal() == timing.judged_day:
            return ()
        timing.judged_day = local.toordinal()
        if _seconds_since(by, local) > _LATEST_S:
            return ()
        if self.lasted_s(now) > _seconds_since(start, local):
            code = "rule.not_in_room" if self.rule.room else "rule.not_up"
            reason = phrase(code, by=f"{by:%H:%M}", start=f"{start:%H:%M}", room=self.rule.room)
            return self.alarm_on_absence(now, reason)
        if self._back_in_bed():
            return self.alarm_on_absence(now, phrase("rule.still_in_bed", by=f"{by:%H:%M}"))
        return ()

    def _back_in_bed(self) -> bool:
        """A trip to the toilet at dawn is not getting up. Whoever lies down after breakfast has been up."""
        up_for_s = (self.timing.since_s or 0.0) - self.timing.first_s
        return self.rule.room is None and bool(self.context.whereabouts.occupied_beds) and up_for_s < _TRIP_S

    def _up(self, now: Now) -> list[Finding]:
        if self.lasted_s(now) > 2 * _TRIP_S:
            self.timing.first_s = now.monotonic_s
        self.timing.since_s = now.monotonic_s
        return self.end(now, phrase("rule.up"))

    def _clock_is_steady(self, now: Now) -> bool:
        offset_s = now.wall_s - now.monotonic_s
        if abs(offset_s - self._clock_offset_s) > _CLOCK_JUMP_S:
            self._trusted_from_s = now.monotonic_s + _TRUST_CLOCK_AFTER_S
        self._clock_offset_s = offset_s
        return now.monotonic_s >= self._trusted_from_s


def _seconds_since(earlier: time, local: datetime) -> float:
    """In real time, which is not the difference of the clock's faces on the day that it changes."""
    return local.timestamp() - datetime.combine(local.date(), earlier, local.tzinfo).timestamp()
