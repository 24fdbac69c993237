"""Zigbee2MQTT. Each message holds a device's whole cached state. Only `action` is not cached."""

from typing import Any

from msgspec.structs import replace

from kinwatch.config.devices import BUTTON_KINDS, DOOR_KINDS, URGENT_KINDS, Sensor, SensorKind
from kinwatch.domain.readings import SensorReport
from kinwatch.inputs.values import (
    HOME_ASSISTANT_STATUS,
    SideTopics,
    checksums,
    decode,
    fingerprint,
    first_of,
    is_listed,
    is_on,
    is_press,
    lookup,
    movement,
    percent,
    unknown_shape,
    word,
)

ECHO_AFTER_S = 30.0

# The first that a message has is read. A radar's `presence` is held, so it is the last resort for motion.
_MOVEMENT = ("motion_state", "human_motion_state", "movement", "activity_state")
_DETECTION = ("pir_detection", "motion", "motion_status")
_PRESENCE = ("presence_state", "presence_status", "occupancy_status")
_CONTACTS = ("contact", "garage_door_contact")  # true is closed
_OPENING = (*_CONTACTS, "door_state", "opening_state", "handle_position", "gate_state", "open")
_PRESSURE = ("pressure_state", "work_state")
FIELDS: dict[SensorKind, tuple[str, ...]] = {
    "motion": (*_MOVEMENT, *_DETECTION, "occupancy", "presence", *_PRESENCE, "vibration"),
    "presence": ("presence", "occupancy", *_PRESENCE, *_MOVEMENT, "pressure_state"),
    "contact": _OPENING,
    "exit_door": _OPENING,
    # A mat is often wired to a contact or a leak sensor.
    "bed": ("occupancy", "presence", *_PRESSURE, *_PRESENCE, "contact", "water_leak", "pressure"),
    "power": ("power",),
    "sos": ("sos", "sos_alarm", "contact", "alarm"),
    "ok": ("contact",),
    "fall": ("fall_status", "fall_down_status", "fall", "fall_state", "fall_detected", "status"),
}
_RADAR_STATES = ("none", "absence", "presence", "move")
_HELD = (*_CONTACTS, "water_leak")  # a cord or a switch, which says when it is let go
_SHAKEN = ("vibration", "tilt", "drop")
_STATES = {"occupancy", "presence", "contact", "power"}
_RADIO = {"linkquality", "last_seen", "elapsed"}
_HOUSEKEEPING = {*_RADIO, "battery", "battery_low", "voltage", "action", "update"}


def side_topics(sensor: Sensor) -> SideTopics:
    device, _, last = sensor.topic.rpartition("/")
    if "/" not in device or last not in ("action", sensor.field, *FIELDS[sensor.kind]):
        device = sensor.topic
    return SideTopics(
        hub=f"{sensor.topic.partition('/')[0]}/bridge/state",
        availability=f"{device}/availability",
        battery=f"{device}/battery" if device != sensor.topic else None,
        echo=HOME_ASSISTANT_STATUS,
    )


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    fields = (sensor.field,) if sensor.field else FIELDS[sensor.kind]
    message = _as_object(sensor, decode(payload), fields)
    low, seen = message.get("battery_low"), message.get("last_seen")
    report = SensorReport(
        resident,
        sensor.name,
        battery_percent=percent(lookup(message, sensor.battery_field or "battery")),
        battery_low=low if isinstance(low, bool) else None,
    )
    if sensor.field == "action" or (sensor.kind in BUTTON_KINDS and not sensor.field):
        if is_press(sensor, first_of(message, ("action", "click"))):
            return replace(report, active=True, is_trigger=True)
        fields = tuple(field for field in fields if field != "action")
    elif (
        sensor.kind == "motion"
        and not (sensor.field or sensor.on_values)
        and message.get("action") in _SHAKEN
    ):
        return replace(report, active=True, is_trigger=True)
    report = replace(report, stamp=None if seen is None else word(seen))
    field = _state_field(sensor, message, fields)
    if field is None:
        # A new device reports its battery before it has any state. Another kind's state is a mistake.
        if _HOUSEKEEPING.isdisjoint(message) or (sensor.kind not in URGENT_KINDS and _has_state(message)):
            raise unknown_shape(sensor, message)
        return report
    active = is_on(sensor, lookup(message, field))
    is_cord = sensor.kind in BUTTON_KINDS and not sensor.field  # which opens its contact when pulled
    if active is not None and field in _CONTACTS and (sensor.kind in DOOR_KINDS or is_cord):
        active = active if sensor.on_values else not active
    ignored = {*_RADIO, field}
    if sensor.kind not in URGENT_KINDS:
        moves = _movement(sensor, message, field)
        return replace(report, active=active, fingerprint=fingerprint(message, ignored), movement=moves)
    if sensor.kind == "sos" and field not in _HELD:
        others = checksums(message | {"update": str(message.get("update"))}, {*ignored, "action"})
        return replace(report, active=active, other_readings=others)
    return replace(report, active=active)


def _state_field(sensor: Sensor, message: dict[str, Any], fields: tuple[str, ...]) -> str | None:
    """`on_values` may speak of any of them, and a radar may say under `state` what others do under these."""
    there = [field for field in fields if lookup(message, field) is not None]
    if sensor.on_values:
        there.sort(key=lambda field: not is_listed(sensor, lookup(message, field)))
    if sensor.kind in ("motion", "presence") and not sensor.field and message.get("state") in _RADAR_STATES:
        there.append("state")
    return there[0] if there else None


def _movement(sensor: Sensor, message: dict[str, Any], field: str) -> str | None:
    if sensor.kind != "presence" or sensor.field:
        return movement(lookup(message, field))
    value = first_of(message, (*_MOVEMENT, *_DETECTION, "presence_state", "presence_status", "state"))
    return "motion" if value is True else movement(value)


def _as_object(sensor: Sensor, message: Any, fields: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(message, dict):
        return message
    last = sensor.topic.rpartition("/")[2]  # with `output: attribute`, each key has a topic
    if last not in ("action", *fields):
        raise unknown_shape(sensor, message)
    return {last: message}


def _has_state(message: dict[str, Any]) -> bool:
    return any(message.get(field) is not None for field in _STATES)
