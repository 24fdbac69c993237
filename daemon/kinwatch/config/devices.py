"""`[[residents.wearables]]` and `[[residents.sensors]]`."""

import math
from typing import Literal, TypeAlias

from kinwatch.config.section import Section, check_name, check_range, check_topic
from kinwatch.domain.positions import Position
from kinwatch.domain.sensor_kinds import SENSOR_KINDS, SensorKind, SensorTraits

SensorFormat: TypeAlias = Literal[
    "zigbee2mqtt", "homeassistant", "esphome", "tasmota", "shelly", "zwave", "json"
]


class SampleMapping(Section, frozen=True, kw_only=True):
    """Where a wearable's own JSON holds its samples. Each path is keys or indexes, joined by dots."""

    samples: str | None = None  # a list of samples; without it, the axes are looked for in the message
    axes: tuple[str, str, str] = ("x", "y", "z")
    time: str = "time"  # in each sample, or in the message for its first
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    unit: Literal["g", "mg", "m/s2"] | float = "g"  # a number is raw counts for each g
    rate_hz: float | None = None  # needed unless a message holds several samples, each with its time
    battery: str = "battery"

    def __post_init__(self) -> None:
        if not isinstance(self.unit, str):
            check_range("unit", self.unit, 0.001, 1e7)
        if self.rate_hz is not None:
            check_range("rate_hz", self.rate_hz, 12.5, 2000)


class Wearable(Section, frozen=True, kw_only=True):
    name: str
    topic: str
    position: Position | None = None  # default: the bundle's, else the waist
    format: Literal["kinwatch", "sensor_logger", "json"] = "kinwatch"
    device_id: str | None = None  # Sensor Logger's; default: the first that is heard
    stream: Literal["phone", "watch"] | None = None  # Sensor Logger's; default: by the position
    mapping: SampleMapping | None = None  # for "json"
    sensitivity: Literal["low", "normal", "high"] = "normal"
    fall_prompt_s: float = 30.0
    silent_after_min: float = 20.0
    not_worn_after_h: float = 3.0
    battery_low_percent: float = 15.0

    def __post_init__(self) -> None:
        check_name("name", self.name)
        check_topic("topic", self.topic)
        if self.format != "sensor_logger" and (self.device_id or self.stream):
            raise ValueError('`device_id` and `stream` need `format = "sensor_logger"`')
        if self.format != "json" and self.mapping:
            raise ValueError('`mapping` needs `format = "json"`')
        check_range("fall_prompt_s", self.fall_prompt_s, 0, 300)
        check_range("silent_after_min", self.silent_after_min, 0.1, 1440)
        check_range("not_worn_after_h", self.not_worn_after_h, 0.25, 48)
        check_range("battery_low_percent", self.battery_low_percent, 0, 80)

    def overlaps(self, other: "Wearable") -> bool:
        """Whether both could be fed the same samples, so that one's motion would pass for the other's."""
        if self.topic != other.topic:
            return False
        if self.mapping and other.mapping:
            return (self.mapping.samples, self.mapping.axes) == (other.mapping.samples, other.mapping.axes)
        if self.device_id != other.device_id:
            return not (self.device_id and other.device_id)
        return {self.stream, other.stream} != {"phone", "watch"}


class Sensor(Section, frozen=True, kw_only=True):
    name: str
    kind: SensorKind
    topic: str
    room: str | None = None
    pet_safe: bool = False
    format: SensorFormat = "zigbee2mqtt"
    field: str | None = None  # keys or indexes, joined by dots; default: by format and kind
    on_values: tuple[str | int | bool, ...] | None = None
    threshold: float | None = None  # a number from here up is on; default for power: 20 W
    invert: bool = False
    trigger_only: bool = False  # it never says off, so each message that says on is an event
    battery_field: str | None = None
    # Each of these three follows from `topic` where the format allows. An empty one is not listened to.
    battery_topic: str | None = None
    availability_topic: str | None = None
    hub_topic: str | None = None
    battery_low_percent: float = 15.0
    silent_after_h: float | None = None  # default: learned
    stuck_after_h: float | None = None  # default: by kind

    def __post_init__(self) -> None:
        check_name("name", self.name)
        check_topic("topic", self.topic)
        for key in ("room", "field", "battery_field"):
            if getattr(self, key) is not None:
                check_name(key, getattr(self, key))
        for key in ("battery_topic", "availability_topic", "hub_topic"):
            if getattr(self, key):
                check_topic(key, getattr(self, key))
        for key in ("silent_after_h", "stuck_after_h"):
            if getattr(self, key) is not None:
                check_range(key, getattr(self, key), 0.01, 8760)
        check_range("battery_low_percent", self.battery_low_percent, 0, 80)
        if self.on_values == ():
            raise ValueError("`on_values` is empty, so the sensor would never be on; list some, or remove it")
        if self.threshold is not None and not 0 < self.threshold < math.inf:
            raise ValueError("`threshold` must be a number above 0")
        if self.on_values and self.threshold:
            raise ValueError("give either `on_values` or `threshold`")

    @property
    def traits(self) -> SensorTraits:
        return SENSOR_KINDS[self.kind]
