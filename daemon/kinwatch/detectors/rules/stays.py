"""Too long out of bed at night, and too long in the bathroom."""

import math
from collections.abc import Iterable

from kinwatch.config import Resident
from kinwatch.config.rules import BathroomStay, OutOfBed, is_in
from kinwatch.detectors.context import Context
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.rules.timer import RuleTimer, Timing
from kinwatch.domain.findings import Finding
from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.domain.time import HOUR_S, MINUTE_S, Now

_LOOK_EVERY_S = MINUTE_S
_BEDTIME_S = HOUR_S  # whoever leaves the bed this soon before the night had already gone to bed
_LEAST_QUIET_S = 30 * MINUTE_S  # someone who stays up may well sit still for less


class OutOfBedTimer(RuleTimer[OutOfBed]):
    """While it times nothing, it looks for a night with an empty bed. `timing.first_s` is when that began."""

    def __init__(
        self, rule: OutOfBed, source: str, timing: Timing, resident: Resident, context: Context
    ) -> None:
        super().__init__(rule, source, timing, resident, context)
        if timing.since_s is None:
            timing.due_s = 0.0

    @property
    def limit_s(self) -> float:
        return self.rule.after_min * MINUTE_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        seen, is_bed = self.context.whereabouts, event.sensor.kind == "bed"
        if is_bed and event.active:
            return self.stop(now, phrase("rule.back_in_bed"))
        if self.timing.since_s is not None:
            return self.moved(now) if event.is_activity else ()
        if seen.left_bed_s == now.monotonic_s and self.is_night(self.rule, now.wall_s):
            self.start(event, now)
        return ()

    def moved(self, at: Now) -> Iterable[Finding]:
        if self.timing.since_s is None or self.is_night(self.rule, at.wall_s):
            return ()
        return self.stop(at, phrase("rule.morning"))

    def stop(self, now: Now, reason: Phrase) -> list[Finding]:
        findings = super().stop(now, reason)
        self.timing.due_s = self.timing.first_s = now.monotonic_s
        return findings

    def expire(self, now: Now) -> Iterable[Finding]:
        seen = self.context.whereabouts
        if self.timing.since_s is None:
            self._look(now)
            if self.timing.due_s > now.monotonic_s:
                return ()
            self.timing.due_s = math.inf
        self.timing.room = seen.last_room
        if self.timing.since_s == seen.left_bed_s:
            return self.alarm_on_absence(now, phrase("rule.out_of_bed", up_s=self.lasted_s(now)))
        quiet_s = now.monotonic_s - seen.last_activity_s
        return self.alarm_on_absence(now, phrase("rule.not_gone_to_bed", quiet_s=quiet_s))

    def _look(self, now: Now) -> None:
        timing, seen = self.timing, self.context.whereabouts
        timing.due_s, timing.sensor = now.monotonic_s + _LOOK_EVERY_S, None
        # A bed that has said nothing yet may be occupied.
        is_known = seen.left_bed_s is not None or bool(seen.beds_that_report_leaving)
        is_watching = self.context.mode == "home" and self.is_night(self.rule, now.wall_s)
        quiet_since_s = max(timing.first_s, seen.last_activity_s)
        if seen.occupied_beds or not (is_known and is_watching):
            timing.first_s = now.monotonic_s
        elif seen.left_bed_s is not None and timing.first_s - seen.left_bed_s <= _BEDTIME_S:
            timing.since_s, timing.due_s = seen.left_bed_s, timing.first_s + self.limit_s
        elif now.monotonic_s - quiet_since_s >= max(self.limit_s, _LEAST_QUIET_S):
            timing.since_s, timing.due_s = quiet_since_s, now.monotonic_s


class BathroomStayTimer(RuleTimer[BathroomStay]):
    """Only activity elsewhere ends a stay. A sensor that clears may have lost someone on the floor."""

    @property
    def limit_s(self) -> float:
        return self.rule.after_min * MINUTE_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        if not event.is_activity:
            return ()
        if self.rule.shows_leaving(event.sensor):
            return self.stop(now, phrase("rule.left_room", room=self.rule.room))
        if self.timing.since_s is None and is_in(event.sensor, self.rule.room):
            self.start(event, now)
        return ()

    def expire(self, now: Now) -> Iterable[Finding]:
        reason = phrase("rule.long_stay", room=self.rule.room, stay_s=self.lasted_s(now))
        return self.alarm_on_absence(now, reason)
