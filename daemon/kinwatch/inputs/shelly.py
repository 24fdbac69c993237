"""Shelly, Gen2 and later: updates and presses on `<device>/events/rpc`, or a component's status topic."""

import re
from typing import Any

from kinwatch.config.devices import BUTTON_KINDS, Sensor
from kinwatch.inputs.json_sensor import read_paths, value_at
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.side_topics import SideTopics
from kinwatch.inputs.values import decode, is_press, lookup, unknown_shape, word

_TOPIC = re.compile(r"(?P<device>.+)/(events/rpc|status/[^/]+)")
_POWER = ("switch:0.apower", "pm1:0.apower", "em1:0.act_power", "apower", "act_power")
_INPUT = ("input:0.state", "state")
_BATTERY = "devicepower:0.battery.percent"


def side_topics(sensor: Sensor) -> SideTopics:
    found = _TOPIC.fullmatch(sensor.topic)
    return SideTopics(hub=found and f"{found['device']}/online")


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    message = decode(payload)
    paths = _POWER if sensor.kind == "power" else _INPUT
    method, params = lookup(message, "method"), lookup(message, "params")
    if method == "NotifyEvent" and isinstance(events := lookup(params, "events"), list):
        pressed = sensor.kind in BUTTON_KINDS and any(_is_press(sensor, event) for event in events)
        return SensorReport(resident, sensor.name, pressed or None, is_trigger=True)
    if method in ("NotifyStatus", "NotifyFullStatus") and isinstance(params, dict):
        message = {**params, "params": params}  # a `field` may start at either; what is missing is unchanged
    elif value_at(sensor, message, paths) is None and lookup(message, "id") is None:
        raise unknown_shape(sensor, message)
    return read_paths(resident, sensor, message, paths, _BATTERY, says_on_again=False)


def _is_press(sensor: Sensor, event: Any) -> bool:
    """Each press also makes a `btn_down` and a `btn_up`."""
    if sensor.field and lookup(event, "component") not in sensor.field.split("."):
        return False
    action = lookup(event, "event")
    return is_press(sensor, action) if sensor.on_values else word(action).endswith("_push")
