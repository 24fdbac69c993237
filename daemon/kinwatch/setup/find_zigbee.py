"""Sensors in Zigbee2MQTT's list of devices."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kinwatch.setup.found import SHOWS_NOBODY, FoundDevice, Unused
from kinwatch.setup.zigbee_definition import Definition, sensors_of

LIST_SUFFIX = "/bridge/devices"


class ZigbeeDevice(msgspec.Struct):
    friendly_name: str
    type: str = ""
    disabled: bool = False
    definition: Definition | None = None


def read_devices(payload: bytes) -> list[ZigbeeDevice]:
    """One entry of an unknown shape does not cost the others."""
    try:
        entries = msgspec.json.decode(payload, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        return []
    devices = []
    for entry in entries:
        try:
            devices.append(msgspec.json.decode(entry, type=ZigbeeDevice))
        except (ValueError, RecursionError):
            continue
    return devices


def find_zigbee(list_topic: str, payload: bytes) -> Iterator[FoundDevice | Unused]:
    base = list_topic.removesuffix(LIST_SUFFIX)
    hub = f"{base}/bridge/state" if "/" in base else None
    for device in read_devices(payload):
        name = device.friendly_name
        keys: dict[str, Any] = {"topic": f"{base}/{name}", "hub_topic": hub}
        if device.type == "Coordinator":
            continue
        if device.disabled:
            yield Unused(name, "it is disabled in Zigbee2MQTT")
        elif not device.definition:
            yield Unused(name, "Zigbee2MQTT does not know what it is; pair it again")
        elif sensors := sensors_of(name, device.definition, **keys):
            yield from sensors
        else:
            yield Unused(name, SHOWS_NOBODY)
