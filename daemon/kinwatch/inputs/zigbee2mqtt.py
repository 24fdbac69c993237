"""Zigbee2MQTT. Each message holds a device's whole cached state. Only `action` is not cached."""

from typing import Any

from msgspec.structs import replace

from kinwatch.config.devices import BUTTON_KINDS, DOOR_KINDS, URGENT_KINDS, Sensor, SensorKind
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.side_topics import HOME_ASSISTANT_STATUS, SideTopics
from kinwatch.inputs.values import decode, fingerprint, is_on, is_press, lookup, percent, unknown_shape, word

ECHO_AFTER_S = 30.0

_FIELDS: dict[SensorKind, tuple[str, ...]] = {
    "motion": ("occupancy", "presence", "vibration"),
    "presence": ("presence", "occupancy"),
    "contact": ("contact",),
    "exit_door": ("contact",),
    "bed": ("occupancy", "presence", "contact", "water_leak"),  # a mat is often wired to one of the last two
    "power": ("power",),
    "sos": ("sos", "sos_alarm", "alarm"),
    "ok": (),
    "fall": ("fall_status", "fall", "status"),
}
_STATES = {"occupancy", "presence", "contact", "power"}
_RADIO = {"linkquality", "last_seen", "elapsed"}
_HOUSEKEEPING = {*_RADIO, "battery", "battery_low", "voltage", "action", "update"}


def side_topics(sensor: Sensor) -> SideTopics:
    device, _, last = sensor.topic.rpartition("/")
    if "/" not in device or last not in ("action", sensor.field, *_FIELDS[sensor.kind]):
        device = sensor.topic
    return SideTopics(
        hub=f"{sensor.topic.partition('/')[0]}/bridge/state",
        availability=f"{device}/availability",
        battery=f"{device}/battery" if device != sensor.topic else None,
        echo=HOME_ASSISTANT_STATUS,
    )


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    fields = (sensor.field,) if sensor.field else _FIELDS[sensor.kind]
    message = _as_object(sensor, decode(payload), fields)
    low, seen = message.get("battery_low"), message.get("last_seen")
    report = SensorReport(
        resident,
        sensor.name,
        battery_percent=percent(lookup(message, sensor.battery_field or "battery")),
        battery_low=low if isinstance(low, bool) else None,
    )
    if sensor.field == "action" or (sensor.kind in BUTTON_KINDS and not sensor.field):
        if is_press(sensor, message.get("action")):
            return replace(report, active=True, is_trigger=True)
        fields = tuple(field for field in fields if field != "action")
    report = replace(report, stamp=None if seen is None else word(seen))
    field = next((field for field in fields if lookup(message, field) is not None), None)
    if field is None:
        # A new device reports its battery before it has any state. Another kind's state is a mistake.
        if _HOUSEKEEPING.isdisjoint(message) or (sensor.kind not in URGENT_KINDS and _has_state(message)):
            raise unknown_shape(sensor, message)
        return report
    active = is_on(sensor, lookup(message, field))
    if active is not None and field == "contact" and sensor.kind in DOOR_KINDS and not sensor.on_values:
        active = not active  # true is closed
    others = None if sensor.kind in URGENT_KINDS else fingerprint(message, {*_RADIO, field})
    return replace(report, active=active, fingerprint=others)


def _as_object(sensor: Sensor, message: Any, fields: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(message, dict):
        return message
    last = sensor.topic.rpartition("/")[2]  # with `output: attribute`, each key has a topic
    if last not in ("action", *fields):
        raise unknown_shape(sensor, message)
    return {last: message}


def _has_state(message: dict[str, Any]) -> bool:
    return any(message.get(field) is not None for field in _STATES)
