"""Too long out of bed at night, and too long in the bathroom."""

from collections.abc import Iterable

from kinwatch.clock import MINUTE_S, Now
from kinwatch.config.rules import BathroomStay, OutOfBed, is_in
from kinwatch.detectors.findings import Finding
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.rules.timer import RuleTimer
from kinwatch.phrases import duration


class OutOfBedTimer(RuleTimer[OutOfBed]):
    @property
    def limit_s(self) -> float:
        return self.rule.after_min * MINUTE_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        seen, is_bed = self.context.whereabouts, event.sensor.kind == "bed"
        if is_bed and event.active:
            return self.stop(now, "The resident is back in bed.")
        if self.timing.since_s is not None:
            return self.moved(now) if event.is_activity else ()
        if seen.left_bed_s == now.monotonic_s and self.is_night(self.rule, now.wall_s):
            self.start(event, now)
        return ()

    def moved(self, at: Now) -> Iterable[Finding]:
        if self.timing.since_s is None or self.is_night(self.rule, at.wall_s):
            return ()
        return self.stop(at, "It is morning, and the resident is up and about.")

    def expire(self, now: Now) -> Iterable[Finding]:
        self.timing.room = self.context.whereabouts.last_room
        lasted = duration(self.lasted_s(now))
        return self.alarm_on_absence(
            now, f"The resident got up in the night and has been out of bed for {lasted}"
        )


class BathroomStayTimer(RuleTimer[BathroomStay]):
    """Only activity elsewhere ends a stay. A sensor that clears may have lost someone on the floor."""

    @property
    def limit_s(self) -> float:
        return self.rule.after_min * MINUTE_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        if not event.is_activity:
            return ()
        if self.rule.shows_leaving(event.sensor):
            return self.stop(now, f"The resident has left the {self.rule.room}.")
        if self.timing.since_s is None and is_in(event.sensor, self.rule.room):
            self.start(event, now)
        return ()

    def expire(self, now: Now) -> Iterable[Finding]:
        lasted = duration(self.lasted_s(now))
        return self.alarm_on_absence(now, f"The resident has been in the {self.rule.room} for {lasted}")
