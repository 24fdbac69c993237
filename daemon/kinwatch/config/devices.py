"""`[[residents.wearables]]` and `[[residents.sensors]]`."""

from typing import Literal, TypeAlias

from kinwatch.config.section import Section, check_name, check_range, check_topic
from kinwatch.inputs.readings import Position

SensorKind: TypeAlias = Literal[
    "motion", "presence", "contact", "exit_door", "bed", "power", "sos", "ok", "fall"
]


class Wearable(Section, frozen=True, kw_only=True):
    name: str
    topic: str
    position: Position | None = None  # default: the bundle's, else the waist
    format: Literal["kinwatch"] = "kinwatch"
    sensitivity: Literal["low", "normal", "high"] = "normal"
    fall_prompt_s: float = 30.0
    silent_after_min: float = 20.0
    not_worn_after_h: float = 3.0
    battery_low_percent: float = 15.0

    def __post_init__(self) -> None:
        check_name("name", self.name)
        check_topic("topic", self.topic)
        check_range("fall_prompt_s", self.fall_prompt_s, 0, 300)
        check_range("silent_after_min", self.silent_after_min, 0.1, 1440)
        check_range("not_worn_after_h", self.not_worn_after_h, 0.25, 48)
        check_range("battery_low_percent", self.battery_low_percent, 0, 80)


class Sensor(Section, frozen=True, kw_only=True):
    name: str
    kind: SensorKind
    topic: str
    room: str | None = None
    pet_safe: bool = False

    def __post_init__(self) -> None:
        check_name("name", self.name)
        check_topic("topic", self.topic)
        if self.room is not None:
            check_name("room", self.room)
