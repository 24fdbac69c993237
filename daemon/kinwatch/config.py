"""The config's keys, their defaults and what they may hold. `service/config_file.py` reads it."""

import re
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from kinwatch.config_checks import check_id, check_name, check_range, check_topic, check_unique
from kinwatch.inputs.readings import Position


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the config. A ValueError in `__post_init__` is reported with the table's place."""


class Mqtt(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: int = 1883
    gateway: str | None = None  # names this daemon on the broker; default: the host name
    username: str | None = None
    password_file: str | None = None

    def __post_init__(self) -> None:
        if not self.host or re.search(r"[\s/]", self.host):
            raise ValueError("`host` must be a bare name or address, such as 127.0.0.1")
        check_range("port", self.port, 1, 65535)
        if self.gateway is not None:
            check_id("gateway", self.gateway)
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs a `username`")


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


class Resident(Section, frozen=True, kw_only=True):
    id: str
    name: str | None = None
    model: str | None = None
    wearables: tuple[Wearable, ...] = ()

    def __post_init__(self) -> None:
        check_id("id", self.id)
        if self.id == "gateway":
            raise ValueError("`id` cannot be 'gateway', which kinwatch's own topics use; choose another")
        if self.name is not None:
            check_name("name", self.name)
        if not self.wearables:
            raise ValueError(f"resident {self.id!r} has no device; add a [[residents.wearables]] table")
        check_unique("devices are named", (wearable.name for wearable in self.wearables))


class Notify(Section, frozen=True, kw_only=True):
    url: str


class BridgeDevice(Section, frozen=True, kw_only=True):
    driver: Literal["witmotion", "polar", "lines"]
    topic: str
    serial: str | None = None
    ble: str | None = None

    def __post_init__(self) -> None:
        check_topic("topic", self.topic)
        if (self.serial is None) == (self.ble is None):
            raise ValueError("give either `serial` or `ble`")


class Bridge(Section, frozen=True, kw_only=True):
    devices: tuple[BridgeDevice, ...] = ()


class Config(Section, frozen=True, kw_only=True):
    residents: tuple[Resident, ...] = ()
    state_dir: str = "state"
    timezone: str | None = None
    mqtt: Mqtt = Mqtt()
    notify: tuple[Notify, ...] = ()
    bridge: Bridge = Bridge()

    def __post_init__(self) -> None:
        if not self.residents:
            raise ValueError("there is nobody to watch; add a [[residents]] table")
        if self.timezone is not None and self.timezone not in available_timezones():
            raise ValueError(f"`timezone` {self.timezone!r} is unknown; use a name such as Europe/London")
        check_unique("residents have the id", (resident.id for resident in self.residents))
        wearables = [wearable for resident in self.residents for wearable in resident.wearables]
        check_unique("wearables have the topic", (wearable.topic for wearable in wearables))

    @property
    def zone(self) -> ZoneInfo | None:
        """None is the system's, as everywhere in `datetime`."""
        return ZoneInfo(self.timezone) if self.timezone else None
