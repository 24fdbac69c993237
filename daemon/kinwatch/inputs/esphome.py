"""ESPHome: a bare, retained value for each component, and a status topic for each node."""

import re

from kinwatch.config.devices import Sensor
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.side_topics import SideTopics
from kinwatch.inputs.values import decode, is_on, is_press, lookup, unknown_shape, word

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
    measured = word(message) != "nan"  # the node is alive, but its sensor gives no reading
    return SensorReport(resident, sensor.name, is_on(sensor, message), available=measured, is_heard=measured)
