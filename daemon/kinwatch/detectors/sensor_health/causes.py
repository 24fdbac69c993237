"""What kinwatch is blind through, and the words in which a carer is told."""

from collections.abc import Iterator
from typing import NamedTuple

from kinwatch.config import Sensor
from kinwatch.detectors.sensor_health.vitals import Clocks, Vitals
from kinwatch.kinds import Kind, Severity

# Sources. No device's name can hold a line break.
BROKER, EVERYTHING, HUB = "\nbroker", "\neverything", "\nhub "


class Cause(NamedTuple):
    kind: Kind
    source: str
    reason: str | None  # None while it only keeps its alarm open
    sensor: Sensor | None = None
    shared: str | None = None  # the source behind it, if many residents have lost that too

    @property
    def severity(self) -> Severity:
        return "urgent" if self.source == EVERYTHING else "maintenance"


def sensor_causes(sensor: Sensor, vitals: Vitals, clocks: Clocks, reachable: bool) -> Iterator[Cause]:
    reason = vitals.silence or vitals.stuck(sensor, clocks)
    if vitals.offline.is_current:
        reason = f"{sensor.name} is reported as offline: check its battery and range."
    if reason or vitals.offline.is_open:
        yield Cause("sensor_silent", sensor.name, reason if reachable else None, sensor)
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


def blindness(silent: list[Cause]) -> Cause:
    widest = next((cause for cause in silent if cause.shared), silent[0])
    why = (widest.reason or "").rstrip(".")
    if widest.shared:
        reason = f"This resident and others are not being watched at all, so look in on everyone ({why})."
    else:
        why = why if len(silent) == 1 else f"none of {len(silent)} devices can be heard"
        reason = f"The resident is not being watched at all, so look in on them ({why})."
    return Cause("sensor_silent", EVERYTHING, reason, shared=widest.shared)


def end_reason(kind: Kind, source: str) -> str:
    if kind == "battery_low":
        return f"The battery of {source} is good again."
    if source.startswith(HUB):
        return f"The hub is back ({source.removeprefix(HUB)})."
    ends = {BROKER: "The broker is back.", EVERYTHING: "The resident is being watched again."}
    return ends.get(source, f"{source} is working again.")
