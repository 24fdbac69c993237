"""`[bridge]` and `[[bridge.devices]]`."""

import re
from typing import Annotated, Literal, TypeAlias

from kinwatch.config.section import Name, Section, Topic, check_range, check_unique, within

DriverName: TypeAlias = Literal["witmotion", "polar", "lines"]


class BridgeDevice(Section, frozen=True, kw_only=True):
    """One `[[bridge.devices]]` table: a wearable on Bluetooth or a serial port."""

    driver: DriverName
    topic: Topic
    serial: Name | None = None
    ble: str | None = None
    baud: int | None = None  # default: the usual ones are tried in turn
    unit: Literal["g", "mg", "m/s2"] | float = "g"  # of "lines"; a number is raw counts for each g
    reconnect_after_s: Annotated[float, within(1, 300)] = 10.0  # without a sample

    def check(self) -> None:
        if (self.serial is None) == (self.ble is None):
            raise ValueError("give either `serial` or `ble`; `kinwatch bridge --scan` lists what there is")
        if self.serial is not None:
            if self.driver == "polar":
                raise ValueError("a Polar device speaks only Bluetooth; give `ble` in place of `serial`")
        elif not re.fullmatch(r"[0-9A-F]{2}(:[0-9A-F]{2}){5}", self.address):
            raise ValueError(
                "`ble` must be an address such as AA:BB:CC:DD:EE:FF, from `kinwatch bridge --scan`"
            )
        if self.baud is not None:
            if self.serial is None:
                raise ValueError("`baud` is for `serial`; remove it")
            check_range("baud", self.baud, 4800, 4_000_000)
        if self.unit != "g" and self.driver != "lines":
            raise ValueError('`unit` is for `driver = "lines"`, since the others know theirs; remove it')
        if not isinstance(self.unit, str):
            check_range("unit", self.unit, 0.001, 1e7)

    @property
    def address(self) -> str:
        """The port, or the Bluetooth address as BlueZ spells it."""
        return self.serial or (self.ble or "").strip().upper().replace("-", ":")


class Bridge(Section, frozen=True, kw_only=True):
    """`[bridge]`: the wearables that `kinwatch bridge` passes on to the broker."""

    devices: tuple[BridgeDevice, ...] = ()
    buffer_min: Annotated[float, within(0.1, 60)] = 10.0  # of samples, kept while the broker is away

    def check(self) -> None:
        check_unique("devices have the topic", (device.topic for device in self.devices))
        check_unique("devices are at", (device.address for device in self.devices))
