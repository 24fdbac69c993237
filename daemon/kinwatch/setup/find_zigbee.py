"""Sensors in Zigbee2MQTT's list of devices."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kinwatch.config.devices import SensorKind
from kinwatch.setup.found import CALLS, Found, found_button, found_sensor, words

LIST_SUFFIX = "/bridge/devices"

_READINGS: dict[str, SensorKind] = {
    "presence": "presence",
    "occupancy": "motion",
    "contact": "contact",
    "power": "power",
}
_CALL_FLAGS = ("sos", "sos_alarm")
_FALLS = ("fall_alarm", "falling")


class _Expose(msgspec.Struct):
    name: str | None = None
    property: str | None = None  # the key in messages: the name, with any endpoint after it
    values: list[Any] = []
    features: list["_Expose"] = []


class _Definition(msgspec.Struct):
    vendor: str = ""
    model: str = ""
    description: str = ""
    exposes: list[_Expose] = []


class Device(msgspec.Struct):
    friendly_name: str
    disabled: bool = False
    definition: _Definition | None = None


def read_devices(payload: bytes) -> list[Device]:
    """One entry of an unknown shape does not cost the others."""
    try:
        entries = msgspec.json.decode(payload, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        return []
    devices = []
    for entry in entries:
        try:
            devices.append(msgspec.json.decode(entry, type=Device))
        except (ValueError, RecursionError):
            continue
    return devices


def find_zigbee(list_topic: str, payload: bytes) -> Iterator[Found]:
    base = list_topic.removesuffix(LIST_SUFFIX)
    hub = f"{base}/bridge/state" if "/" in base else None
    for device in read_devices(payload):
        if device.definition and not device.disabled:
            name = device.friendly_name
            yield from _sensors(name, device.definition, topic=f"{base}/{name}", hub_topic=hub)


def _sensors(name: str, definition: _Definition, **keys: Any) -> Iterator[Found]:
    origin = f"Zigbee2MQTT: {definition.vendor} {definition.model}, {definition.description}".strip(", ")
    exposes = [each for top in definition.exposes for each in (top, *top.features) if each.property]
    by_name = {each.name or each.property: each for each in reversed(exposes)}
    reading = next((each for each in _READINGS if each in by_name), None)
    if reading:
        field = by_name[reading].property
        if reading != "contact" or field == reading:  # under another key, true would be read as open
            yield found_sensor(
                name, _READINGS[reading], origin, field=None if field == reading else field, **keys
            )
    for each in exposes:
        if each.property != "action" and any(value in _FALLS for value in each.values):
            yield found_sensor(name, "fall", origin, field=each.property, **keys)
    actions = [str(value) for value in by_name["action"].values] if "action" in by_name else []
    calls = [action for action in actions if words(action) & CALLS]
    is_for_help = bool(calls or by_name.keys() & _CALL_FLAGS or words(definition.description) & CALLS)
    if (actions and (is_for_help or not reading)) or by_name.keys() & _CALL_FLAGS:
        # A keypad or a fob has other keys, which must not call.
        only = calls if calls and len(calls) < len(actions) and not words(name) & CALLS else None
        yield found_button(name, origin, is_for_help=is_for_help, on_values=only, **keys)
