"""SOS and OK buttons, and sensors that detect a fall by themselves."""

from collections.abc import Iterable

import msgspec

from kinwatch.detectors.home import HomeDetector, HomeEvent
from kinwatch.domain.alarm_kinds import Kind
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.time import MINUTE_S, Now

_PASSED_AFTER_S = 2 * MINUTE_S  # many never report a release
_FLAT_PERCENT = 5.0


class _Call(msgspec.Struct):
    kind: Kind
    passes_s: float


class _State(msgspec.Struct):
    calls: dict[str, _Call] = {}  # by sensor


class ButtonsDetector(HomeDetector[_State]):
    def begin(self) -> _State:
        return _State()

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        sensor = event.sensor
        if not (event.active and event.is_news):
            return ()
        if sensor.kind == "ok":
            reason = f"The resident pressed {sensor.name} to say that all is well."
            return [Finding(Change.REASSURE, "fall", sensor.name, now.wall_s, reason)]
        if kind := sensor.traits.raises:
            self.state.calls[sensor.name] = _Call(kind, now.monotonic_s + _PASSED_AFTER_S)
            name, reason = sensor.name, _explain(event)
            return [Finding(Change.RAISE, kind, name, now.wall_s, reason, None, name, sensor.room)]
        return ()

    def tick(self, now: Now) -> Iterable[Finding]:
        calls = self.state.calls
        if not calls:
            return ()
        passed = [name for name, call in calls.items() if now.monotonic_s >= call.passes_s]
        return [
            Finding(Change.END, calls.pop(name).kind, name, now.wall_s, f"{name} has not called again.")
            for name in passed
        ]


def _explain(event: HomeEvent) -> str:
    sensor, percent = event.sensor, event.battery_percent
    where = f" in the {sensor.room}" if sensor.room else ""
    if sensor.kind == "sos":
        what = f"The SOS button {sensor.name}{where} was pressed"
    else:
        what = f"The fall sensor {sensor.name}{where} has detected a fall"
    if percent is not None and percent <= _FLAT_PERCENT:
        return (
            f"{what}; its battery is flat ({percent:.0f}%), which can set it off, but treat the call as real."
        )
    return f"{what}."
