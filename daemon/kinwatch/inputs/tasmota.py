"""Tasmota: readings every few minutes on `tele/<device>/SENSOR`, and presses on `stat/<device>/RESULT`."""

from kinwatch.config.devices import Sensor
from kinwatch.inputs.json_sensor import read_paths, value_at
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.side_topics import SideTopics
from kinwatch.inputs.values import decode, first_of, is_press, unknown_shape, word

_POWER = ("ENERGY.Power.0", "ENERGY.Power")
_SWITCH = ("Switch1.Action", "Switch1")


def side_topics(sensor: Sensor) -> SideTopics:
    levels = sensor.topic.split("/")[:-1]  # users may put the prefix before or after the device
    if {"tele", "stat"}.isdisjoint(levels):
        return SideTopics()
    return SideTopics(hub="/".join([*("tele" if level == "stat" else level for level in levels), "LWT"]))


def parse(resident: str, sensor: Sensor, payload: bytes) -> SensorReport:
    message = decode(payload)
    paths = _POWER if sensor.kind == "power" else _SWITCH
    value = value_at(sensor, message, paths)
    if sensor.field:
        action = value if sensor.field.startswith("Button") else None
    else:
        action = None if sensor.kind == "power" else first_of(message, ["Button1.Action"])
    if action is not None or word(value) == "toggle":
        return SensorReport(resident, sensor.name, is_press(sensor, action or value) or None, is_trigger=True)
    if value is None and not sensor.topic.endswith("/RESULT"):  # which answers every command too
        raise unknown_shape(sensor, message)
    return read_paths(resident, sensor, message, paths, "BatteryPercentage", says_on_again=False)
