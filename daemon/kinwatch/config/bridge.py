"""`[[bridge.devices]]`."""

from typing import Literal

from kinwatch.config.section import Section, check_topic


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
