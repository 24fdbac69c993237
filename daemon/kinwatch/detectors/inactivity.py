"""Raises an alarm when nothing has been seen of the resident for too long."""

from collections.abc import Iterable

import msgspec

from kinwatch.clock import HOUR_S, MINUTE_S, Now
from kinwatch.detectors.context import Details
from kinwatch.detectors.findings import Change, Finding
from kinwatch.detectors.home import HomeDetector, HomeEvent
from kinwatch.phrases import duration


class _State(msgspec.Struct):
    since_s: float | None = None
    alarmed: bool = False


class InactivityDetector(HomeDetector[_State]):
    def begin(self) -> _State:
        return _State()

    def share(self) -> None:
        config = self.resident.inactivity
        self._limit_s = HOUR_S * (config.fixed_limit_h or config.first_limit_h)
        self._prompt_s = self._limit_s - min(config.prompt_min * MINUTE_S, self._limit_s / 2)

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        return self.moved(now) if event.is_activity else ()

    def moved(self, at: Now) -> Iterable[Finding]:
        alarmed, self.context.prompt = self.state.alarmed, None
        self.state = _State(max(at.monotonic_s, self.state.since_s or 0.0))
        return [Finding(Change.END, "inactivity", "home", at.wall_s, "There is activity again.")] * alarmed

    def tick(self, now: Now) -> Iterable[Finding]:
        state = self.state
        if state.since_s is None or self.context.mode == "away" or not self.resident.inactivity.enabled:
            return self.moved(now)
        silent_s = now.monotonic_s - state.since_s
        if state.alarmed or silent_s < self._prompt_s:
            return ()
        if silent_s < self._limit_s:
            self.context.prompt = "Are you all right?"
            return ()
        state.alarmed, self.context.prompt = True, None
        reason = f"There has been no activity for {duration(silent_s)}."
        room = self.context.whereabouts.last_room
        return [Finding(Change.RAISE, "inactivity", "home", now.wall_s, reason, location=room)]

    def details(self) -> Details:
        return {"inactivity": {"limit_h": round(self._limit_s / HOUR_S, 2)}}
