"""Any JSON by path, or a bare value. Tasmota and Shelly are presets of this."""

from collections.abc import Iterable
from typing import Any

from kinwatch.config.devices import BUTTON_KINDS, Sensor, SensorKind
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.side_topics import SideTopics
from kinwatch.inputs.values import decode, fingerprint, first_of, is_on, lookup, percent, unknown_shape

_FIELDS: dict[SensorKind, tuple[str, ...]] = {
    "motion": ("motion", "occupancy"),
    "presence": ("presence", "occupancy"),
    "contact": ("open",),
    "exit_door": ("open",),
    "bed": ("occupied", "occupancy"),
    "power": ("power",),
    "sos": ("sos", "pressed", "action"),
    "ok": ("pressed", "action"),
    "fall": ("fall",),
}
_UNSTEADY = {"time", "timestamp", "ts", "seq", "rssi", "linkquality"}


def side_topics(sensor: Sensor) -> SideTopics:
    return SideTopics()


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    message = decode(payload)
    paths = (*_FIELDS[sensor.kind], "state", "value")
    report = read_paths(resident, sensor, message, paths, "battery", says_on_again=True)
    if report.battery_percent is None and value_at(sensor, message, paths) is None:
        raise unknown_shape(sensor, message)
    return report


def read_paths(
    resident: str, sensor: Sensor, message: Any, paths: Iterable[str], battery: str, *, says_on_again: bool
) -> SensorReport:
    """`paths` and `battery` serve where the sensor names none."""
    value = value_at(sensor, message, paths)
    low = lookup(message, "battery_low")
    return SensorReport(
        resident,
        sensor.name,
        is_on(sensor, value),
        is_trigger=sensor.kind in BUTTON_KINDS and value is not None and value == lookup(message, "action"),
        fingerprint=fingerprint(message, {*_UNSTEADY, *paths, sensor.field or ""}) if says_on_again else None,
        battery_percent=percent(lookup(message, sensor.battery_field or battery)),
        battery_low=low if isinstance(low, bool) else None,
    )


def value_at(sensor: Sensor, message: Any, paths: Iterable[str]) -> Any:
    if sensor.field:
        return lookup(message, sensor.field)
    return first_of(message, paths) if isinstance(message, dict) else message
