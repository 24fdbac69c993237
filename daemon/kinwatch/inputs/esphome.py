"""ESPHome: a bare, retained value for each component, and a status topic for each node."""

import re

from msgspec.structs import replace

from kinwatch.config.devices import Sensor
from kinwatch.domain.readings import SensorReport
from kinwatch.inputs.values import (
    SideTopics,
    decode,
    is_on,
    is_press,
    lookup,
    measured,
    movement,
    number,
    sends_codes,
    unknown_shape,
    word,
)

_TOPIC = re.compile(r"(?P<node>.+)/[a-z_]+/[^/]+/state")


def side_topics(sensor: Sensor) -> SideTopics:
    found = _TOPIC.fullmatch(sensor.topic)
    return SideTopics(hub=found and f"{found['node']}/status")


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    message = decode(payload)
    if isinstance(message, dict):
        action = lookup(message, "event_type")
        if action is None:
            raise unknown_shape(sensor, message)
        return SensorReport(resident, sensor.name, is_press(sensor, action) or None, is_trigger=True)
    text = word(message)
    if text == "nan":  # the node is alive, but its sensor gives no reading
        return SensorReport(resident, sensor.name, available=False, is_heard=False)
    if sensor.traits.quantity:
        return SensorReport(resident, sensor.name, value=measured(sensor, message), available=True)
    active = is_on(sensor, message)
    if sends_codes(sensor):
        return SensorReport(
            resident, sensor.name, active or None, is_trigger=True, is_said_on_connect=True, available=True
        )
    report = SensorReport(resident, sensor.name, active, movement=movement(text), available=True)
    if sensor.traits.is_button and text not in ("on", "off") and number(text) is None:
        # A text sensor holds the last action, and says it again for the next.
        return replace(report, fingerprint=0, other_readings=frozenset() if sensor.traits.raises else None)
    return report
