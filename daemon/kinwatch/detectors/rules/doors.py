"""A door opened at night, and being out too long."""

import math
from collections.abc import Iterable

from kinwatch.config.rules import DoorAtNight, OutTooLong
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.rules.timer import LEAVING_S, RuleTimer
from kinwatch.domain.findings import Finding
from kinwatch.domain.time import HOUR_S, MINUTE_S, Now
from kinwatch.text.quantities import duration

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
        what = "opened" if event.is_news else "found open"
        return self.alarm(now, f"{event.sensor.name} was {what} in the night, at {when:%H:%M}.")

    def moved(self, at: Now) -> Iterable[Finding]:
        if self.timing.since_s is not None and self.lasted_s(at) > LEAVING_S:
            self.timing.due_s = self.timing.since_s + _SETTLED_S
        return ()

    def expire(self, now: Now) -> Iterable[Finding]:
        return self.stop(
            now, "The door has not been opened again, and there has been activity indoors since."
        )

    def resume(self, now: Now) -> None:
        if not self._is_alarm_open:
            self.stop(now, "")  # a visitor's opening must not hide the resident's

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
            return self.end(now, f"{event.sensor.name} has been used again.")
        if event.sensor.kind == "bed" and event.active:
            return self.stop(now, "The resident is in bed.")
        return self.moved(now)

    def moved(self, at: Now) -> Iterable[Finding]:
        return self.stop(at, "There is activity at home again.") if self.lasted_s(at) > LEAVING_S else ()

    def expire(self, now: Now) -> Iterable[Finding]:
        return self.alarm_on_absence(
            now,
            f"The resident seems to have been out for {duration(self.lasted_s(now))}: "
            f"nothing has happened at home since {self.timing.sensor} was used",
        )
