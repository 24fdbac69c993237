"""A door opened at night, and being out too long."""

import math
from collections.abc import Iterable

from kinwatch.config.rules import DoorAtNight, OutTooLong
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.rules.timer import LEAVING_S, RuleTimer
from kinwatch.domain.findings import Finding
from kinwatch.domain.phrases import phrase
from kinwatch.domain.time import HOUR_S, MINUTE_S, Now

_SETTLED_S = 30 * MINUTE_S  # openings closer together than this are one episode


class DoorAtNightTimer(RuleTimer[DoorAtNight]):
    """Ends only once the resident has been seen indoors: time alone must not end the search for them."""

    @property
    def limit_s(self) -> float:
        return _SETTLED_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        if not self.rule.watches(event.sensor):
            if event.is_activity and event.sensor.kind != "exit_door":
                self.moved(now)
            return ()
        if not (self._has_opened(event) and self.is_night(self.rule, now.wall_s)):
            return ()
        repeated = self.timing.since_s is not None and self.lasted_s(now) < _SETTLED_S
        self.start(event, now)
        self.timing.due_s = math.inf  # until they are seen indoors
        if repeated and self._is_alarm_open:  # once a carer has ended that, someone has gone out again
            return ()
        when = self.context.local_time(now.wall_s)
        code = "rule.door_opened" if event.is_news else "rule.door_found_open"
        return self.alarm(now, phrase(code, sensor=event.sensor.name, time=f"{when:%H:%M}"))

    def moved(self, at: Now) -> Iterable[Finding]:
        if self.timing.since_s is not None and self.lasted_s(at) > LEAVING_S:
            self.timing.due_s = self.timing.since_s + _SETTLED_S
        return ()

    def expire(self, now: Now) -> Iterable[Finding]:
        return self.stop(now, phrase("rule.door_settled"))

    def resume(self, now: Now) -> None:
        if not self._is_alarm_open:
            self.stop(now, phrase("rule.door_settled"))  # a visitor's opening must not hide the resident's

    @property
    def _is_alarm_open(self) -> bool:
        return ("rule", self.source) in self.context.open_episodes

    def _has_opened(self, event: HomeEvent) -> bool:
        """A door that was shut before an outage and is open after it was opened, though nobody saw when."""
        was_open = self.timing.is_open.get(event.sensor.name)
        # A device may restart as shut, whatever is true.
        if event.is_news or event.active or was_open is None:
            self.timing.is_open[event.sensor.name] = event.active
        return event.active and (event.is_news or was_open is False)


class OutTooLongTimer(RuleTimer[OutTooLong]):
    @property
    def limit_s(self) -> float:
        return self.rule.after_h * HOUR_S

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        if not event.is_activity:
            return ()
        if event.sensor.kind == "exit_door":
            self.start(event, now)
            return self.end(now, phrase("rule.door_used_again", sensor=event.sensor.name))
        if event.sensor.kind == "bed" and event.active:
            return self.stop(now, phrase("rule.in_bed"))
        return self.moved(now)

    def moved(self, at: Now) -> Iterable[Finding]:
        return self.stop(at, phrase("rule.home_again")) if self.lasted_s(at) > LEAVING_S else ()

    def expire(self, now: Now) -> Iterable[Finding]:
        reason = phrase("rule.out", out_s=self.lasted_s(now), sensor=self.timing.sensor)
        return self.alarm_on_absence(now, reason)
