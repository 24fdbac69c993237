"""Whether a wearable can be relied on: it sends, without gaps and in g, and has charge."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from kinwatch.config import Wearable
from kinwatch.detectors.context import Context
from kinwatch.detectors.health.worn import WornDetector
from kinwatch.detectors.wearable import ScoredWindow, Silence, WearableDetector
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.phrases import Phrase

# Over a whole second, no body averages outside this; one jump or impact may come close.
_POSSIBLE_G = (0.35, 6.0)
_WRONG_UNITS_AFTER = 10  # seconds with an impossible magnitude, minus those with a possible one
_GAP_COSTS_S = 4  # seconds around a gap in which motion cannot be judged in full
_BROKEN_AFTER_S = 120  # of such seconds, net of all that came
_RECHARGED_BY_PERCENT = 10.0  # a level wavers with load and warmth


class _Episode(msgspec.Struct):
    open: bool = False


class SilenceDetector(WearableDetector[_Episode]):
    """Raises an alarm when nothing usable has come from a wearable for too long."""

    def __init__(self, wearable: Wearable) -> None:
        super().__init__(wearable.name, _Episode())
        self._limit_s = 60 * wearable.silent_after_min

    def observe(self, window: ScoredWindow, context: Context) -> Iterator[Finding]:
        if self.state.open:
            self.state.open = context.wearables[self.wearable].silent = False
            yield self.finding(Change.END, "sensor_silent", window.wall_s, self.phrase("wearable.sending"))

    def wait(self, silence: Silence, context: Context) -> Iterator[Finding]:
        if silence.unheard_s < self._limit_s:
            return
        context.wearables[self.wearable].silent = True
        # Whoever is away has taken it out of range, or left it switched off.
        if not (self.state.open or context.blindness_is_raised or context.mode == "away"):
            self.state.open = True
            reason = self.phrase("wearable.silent", unheard_s=silence.unheard_s)
            finding = self.finding(Change.RAISE, "sensor_silent", silence.wall_s, reason)
            yield replace(finding, severity="urgent" if context.wholly_blind else None)


class _CountedEpisode(_Episode):
    seconds: int = 0


class UnitsDetector(WearableDetector[_CountedEpisode]):
    """Keeps samples in other units, or without gravity, from the models: they would all look like falls."""

    def __init__(self, wearable: Wearable) -> None:
        super().__init__(wearable.name, _CountedEpisode())

    def observe(self, window: ScoredWindow, context: Context) -> Iterator[Finding]:
        state, magnitude_g = self.state, window.scores[0]
        possible = _POSSIBLE_G[0] < magnitude_g < _POSSIBLE_G[1]
        if possible:
            state.seconds = max(state.seconds - 1, 0)
        else:
            state.seconds = min(state.seconds + 1, 3 * _WRONG_UNITS_AFTER)
        context.wearables[self.wearable].usable = state.seconds < 2 and not state.open
        if not state.open and state.seconds >= _WRONG_UNITS_AFTER:
            state.open = True
            reason = self.phrase(_likely_cause(magnitude_g))
            finding = self.finding(Change.RAISE, "monitor_fault", window.wall_s, reason)
            yield replace(finding, severity="urgent" if context.wholly_blind else None)
        elif state.open and not state.seconds:
            state.open = False
            yield self.finding(
                Change.END, "monitor_fault", window.wall_s, self.phrase("wearable.right_units")
            )


def _likely_cause(magnitude_g: float) -> str:
    if magnitude_g < 1:
        return "wearable.no_gravity"
    return "wearable.metric_units" if magnitude_g < 30 else "wearable.raw_units"


class GapsDetector(WearableDetector[_CountedEpisode]):
    """Raises an alarm for a stream with so many gaps, or so wrong a `rate_hz`, that falls may be missed."""

    def __init__(self, wearable: Wearable) -> None:
        super().__init__(wearable.name, _CountedEpisode())

    def observe(self, window: ScoredWindow, context: Context) -> Iterator[Finding]:
        state = self.state
        state.seconds = max(state.seconds - 1, 0)
        if state.open and not state.seconds:
            state.open = False
            yield self._finding(Change.END, window.wall_s, self.phrase("wearable.no_gaps"))

    def wait(self, silence: Silence, context: Context) -> Iterator[Finding]:
        state = self.state
        if silence.unheard_s:
            return
        state.seconds = min(state.seconds + _GAP_COSTS_S, _BROKEN_AFTER_S)
        if not state.open and state.seconds == _BROKEN_AFTER_S:
            state.open = True
            yield self._finding(Change.RAISE, silence.wall_s, self.phrase("wearable.gaps"))

    def _finding(self, change: Change, wall_s: float, reason: Phrase) -> Finding:
        """Gaps have their own source, since wrong units are also a `monitor_fault` of this wearable."""
        return Finding(change, "monitor_fault", f"{self.wearable}/gaps", wall_s, reason, sensor=self.wearable)


class BatteryDetector(WearableDetector[_Episode]):
    """Raises an alarm when a wearable needs charging."""

    def __init__(self, wearable: Wearable) -> None:
        super().__init__(wearable.name, _Episode())
        self._low_percent = wearable.battery_low_percent

    def observe(self, window: ScoredWindow, context: Context) -> Iterator[Finding]:
        percent = context.wearables[self.wearable].battery_percent
        if percent is None:
            return
        if not self.state.open and percent <= self._low_percent:
            self.state.open = True
            reason = self.phrase("wearable.battery_low", percent=percent)
            yield self.finding(Change.RAISE, "battery_low", window.wall_s, reason)
        elif self.state.open and percent >= self._low_percent + _RECHARGED_BY_PERCENT:
            self.state.open = False
            reason = self.phrase("wearable.charged", percent=percent)
            yield self.finding(Change.END, "battery_low", window.wall_s, reason)


def health_detectors(wearable: Wearable) -> dict[str, WearableDetector[Any]]:
    """These see each window first, since the other detectors rest on what they conclude."""
    return {
        "silence": SilenceDetector(wearable),
        "units": UnitsDetector(wearable),
        "gaps": GapsDetector(wearable),
        "worn": WornDetector(wearable),
        "battery": BatteryDetector(wearable),
    }
