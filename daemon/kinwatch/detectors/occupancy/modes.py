"""Keeps the mode, and ends it. `domain/alarm_kinds.py` says what each mode turns off."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec

from kinwatch.config.rules import witnesses
from kinwatch.detectors.context import Details
from kinwatch.detectors.home import HomeDetector, HomeEvent
from kinwatch.domain.findings import Finding
from kinwatch.domain.readings import Mode, ModeCommand
from kinwatch.domain.saving import Saved
from kinwatch.domain.time import HOUR_S, MINUTE_S, Now

_VISIT_S = 4 * HOUR_S
_PACKING_S = HOUR_S  # activity this soon after going away is the resident getting ready
# Sustained activity is this many signs, this far apart, within this long: more than watering the plants.
_SIGNS, _SIGNS_APART_S, _SIGNS_WITHIN_S = 4, 5 * MINUTE_S, 1.5 * HOUR_S


class _State(msgspec.Struct):
    mode: Mode = "home"
    set_s: float = 0.0
    ends_s: float = math.inf  # monotonic
    ends_wall_s: float = math.inf  # a date also comes while the daemon is down
    due_wall_s: float = math.inf  # `ends_s` on the wall clock, following its jumps
    signs_s: list[float] = []


class ModeDetector(HomeDetector[_State]):
    """Sets the mode on command, and returns to `home` when it runs out or the resident is back."""

    def begin(self) -> _State:
        return _State()

    def share(self) -> None:
        self.context.mode = self.state.mode
        self._shown_end_s = self.state.ends_wall_s
        seeing = witnesses(self.resident.sensors, pets=self.resident.pets)
        self._senses_indoors = any(sensor.kind != "exit_door" for sensor in seeing)

    def restore(self, saved: Saved) -> None:
        """Only the wall clock knows how long the daemon was down. If it is wrong, the mode ends early."""
        super().restore(saved)
        self.state.ends_wall_s = self._shown_end_s = min(self.state.ends_wall_s, self.state.due_wall_s)

    def obey(self, command: ModeCommand, now: Now) -> None:
        """Set the mode. A command whose end has already passed changes nothing."""
        state = _State(command.mode, now.monotonic_s)
        if command.until_wall_s is not None:
            state.ends_wall_s = command.until_wall_s
        for_s = command.for_s or state.ends_wall_s - now.wall_s
        if for_s > 0:
            state.ends_s = now.monotonic_s + (
                _VISIT_S if state.mode == "visitor" and for_s == math.inf else for_s
            )
            self._enter(state)
            self.tick(now)

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        if event.is_activity and event.sensor.kind != "exit_door":
            self._count_sign(now)
        return ()

    def moved(self, at: Now) -> Iterable[Finding]:
        # A phone may send from anywhere, so it counts only in a home with no sensor indoors.
        if not self._senses_indoors:
            self._count_sign(at)
        return ()

    def tick(self, now: Now) -> Iterable[Finding]:
        state = self.state
        if state.mode == "home":
            return ()
        ends_wall_s = min(state.ends_wall_s, now.wall_s + state.ends_s - now.monotonic_s)
        if ends_wall_s <= now.wall_s:
            self._enter(_State())
        elif abs(ends_wall_s - self._shown_end_s) > MINUTE_S:  # the two clocks jitter against each other
            self._shown_end_s = ends_wall_s
            if state.ends_wall_s == math.inf:
                state.due_wall_s = ends_wall_s
        return ()

    def details(self) -> Details:
        if self.state.mode == "home" or self._shown_end_s == math.inf:
            return {"mode_until": None}
        ends = datetime.fromtimestamp(round(self._shown_end_s), UTC).astimezone(self.context.zone)
        return {"mode_until": ends.isoformat()}

    def _count_sign(self, now: Now) -> None:
        state, at_s = self.state, now.monotonic_s
        if state.mode != "away" or at_s - state.set_s < _PACKING_S:
            return
        if not state.signs_s or at_s - state.signs_s[-1] >= _SIGNS_APART_S:
            state.signs_s = [*(each for each in state.signs_s if at_s - each <= _SIGNS_WITHIN_S), at_s]
        if len(state.signs_s) >= _SIGNS:
            self._enter(_State())

    def _enter(self, state: _State) -> None:
        self.state = state
        self.share()
