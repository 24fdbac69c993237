"""What kinwatch is blind through, and the words in which a carer is told."""

from collections.abc import Iterator
from typing import NamedTuple

from kinwatch.config import Sensor
from kinwatch.config.devices import URGENT_KINDS
from kinwatch.detectors.sensor_health.vitals import SensorMonitor, SensorTimes
from kinwatch.kinds import Kind, Severity

# Sources. No device's name can hold a line break.
BROKER, EVERYTHING, HUB, UNREAD = "\nbroker", "\neverything", "\nhub ", "\nunread "

_ACCESS = "the broker's access list lets kinwatch read the topics"


class Cause(NamedTuple):
    kind: Kind
    source: str
    reason: str | None  # None while it only keeps its alarm open
    sensor: Sensor | None = None
    shared: str | None = None  # the source behind it, if many residents have lost that too
    can_wait: bool = False  # until the resident is back from being away

    @property
    def severity(self) -> Severity:
        return "urgent" if self.source == EVERYTHING else "maintenance"


def sensor_causes(
    sensor: Sensor, vitals: SensorMonitor, clocks: SensorTimes, reachable: bool
) -> Iterator[Cause]:
    can_wait = sensor.kind not in URGENT_KINDS
    reason = vitals.silence or vitals.stuck(sensor, clocks)
    if vitals.offline.is_current:
        reason = f"{sensor.name} is reported as offline: check its battery and range."
    if reason or vitals.offline.is_open:
        is_said = reachable and (vitals.unread is None or vitals.offline.is_current)
        yield Cause("sensor_silent", sensor.name, reason if is_said else None, sensor, can_wait=can_wait)
    if vitals.unread is not None:
        reason = (
            f"{sensor.name} keeps sending, but kinwatch can read no {sensor.kind} state in it: set it off "
            f"once, and if this stays, check its `format`, `field` and `on_values`. It sent: {vitals.unread}"
        )
        yield Cause("sensor_silent", UNREAD + sensor.name, reason, sensor, can_wait=can_wait)
    if vitals.battery.is_open:
        percent = vitals.battery_percent
        level = "low" if percent is None or percent > 50 else f"down to {percent:.0f}%"
        yield Cause(
            "battery_low", sensor.name, f"The battery of {sensor.name} is {level}: replace it.", sensor
        )


def hub_reason(topic: str, members: list[Sensor]) -> str:
    if len(members) == 1:
        return f"{members[0].name} or its hub is offline ({topic}): check its power and network."
    return f"The hub of {len(members)} sensors is down ({topic}): check its power and network."


def unheard_reason(what: str) -> str:
    return (
        f"Nothing at all has come from {what} since kinwatch connected to the broker: check that it is on, "
        f"and that {_ACCESS}."
    )


def blindness(silent: list[Cause], *, is_away: bool) -> Cause:
    widest = next((cause for cause in silent if cause.shared), silent[0])
    why = (widest.reason or "").rstrip(".")
    if widest.shared:
        reason = f"This resident and others are not being watched at all, so look in on everyone ({why})."
    else:
        if len(silent) > 1:
            is_withheld = all(_ACCESS in (cause.reason or "") for cause in silent)
            why = f"none of {len(silent)} devices can be heard" + is_withheld * f": check that {_ACCESS}"
        reason = f"The resident is not being watched at all, so look in on them ({why})."
        if is_away:
            reason = f"The resident is marked as away, but a call for help or a fall would be missed ({why})."
    can_wait = all(cause.can_wait for cause in silent)
    return Cause("sensor_silent", EVERYTHING, reason, shared=widest.shared, can_wait=can_wait)


def end_reason(kind: Kind, source: str) -> str:
    if kind == "battery_low":
        return f"The battery of {source} is good again."
    if source.startswith(HUB):
        return f"The hub is back ({source.removeprefix(HUB)})."
    ends = {BROKER: "The broker is back.", EVERYTHING: "The resident is being watched again."}
    return ends.get(source, f"{source.removeprefix(UNREAD)} is working again.")
