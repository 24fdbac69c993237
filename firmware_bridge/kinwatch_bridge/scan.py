"""`kinwatch bridge --scan`: what is plugged in or in range, with a table for the config."""

import asyncio
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from bleak.backends.scanner import AdvertisementData
from serial.tools.list_ports import comports

from kinwatch.config.bridge import DriverName
from kinwatch.system.rfkill import unblock_bluetooth
from kinwatch_bridge.drivers import DRIVERS
from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.links.radio import Heard, listen
from kinwatch_bridge.links.serial_port import how_to_permit

LISTEN_S = 8.0
POWER_ON_S = 3.0  # for BlueZ to start an adapter that has been unblocked
LASTING_NAMES = Path("/dev/serial/by-id")  # ttyUSB0 may be ttyUSB1 once it has been plugged in again

# Few devices advertise the service that they have.
_BY_NAME: dict[str, DriverName] = {"polar": "polar", "wt": "witmotion", "bwt": "witmotion", "bangle": "lines"}


def scan() -> bool:
    """Whether there was anything to list. No port is opened, and no device connected."""
    ports = list(_describe_ports())
    print("Serial ports:", *ports or ["  none; plug the adapter in"], sep="\n")
    if unblock_bluetooth():
        print("\nBluetooth was blocked by rfkill, and is now unblocked.")
        time.sleep(POWER_ON_S)
    print(f"\nBluetooth, listening for {LISTEN_S:g} s:", flush=True)
    try:
        heard = asyncio.run(listen(LISTEN_S))
    except DeviceError as error:
        print(f"  {error}")
        return bool(ports)
    print(*_describe_heard(heard), sep="\n")
    return bool(ports or heard)


def _describe_ports() -> Iterator[str]:
    lasting = {str(link.resolve()): str(link) for link in LASTING_NAMES.glob("*")}
    for port in sorted(comports()):
        path = lasting.get(port.device, port.device)
        yield f"  {path}  {_printable(port.description)}"
        if not os.access(path, os.R_OK | os.W_OK):
            yield f"    this user may not open it; {how_to_permit(path)}"
        if port.vid is not None:  # on USB
            yield _table('"witmotion"  # or "lines"', "serial", path)


def _describe_heard(heard: Heard) -> Iterator[str]:
    nearest_first = sorted(heard.values(), key=lambda each: -each[1].rssi)
    for device, advert in nearest_first:
        yield f"  {device.address}  {advert.rssi:4} dBm  {_printable(advert.local_name or '(no name)')}"
        if driver := _driver_for(advert):
            yield _table(f'"{driver}"', "ble", device.address)
    if not any(_driver_for(advert) for _, advert in nearest_first):
        yield "  no known wearable; switch it on, and close any phone app or bridge that is connected to it"


def _driver_for(advert: AdvertisementData) -> DriverName | None:
    name = (advert.local_name or "").lower()
    by_service = (key for key, driver in DRIVERS.items() if driver.profile.service in advert.service_uuids)
    by_name = (driver for start, driver in _BY_NAME.items() if name.startswith(start))
    return next(by_service, None) or next(by_name, None)


def _table(driver: str, key: str, address: str) -> str:
    quoted = json.dumps(address, ensure_ascii=False)
    lines = "[[bridge.devices]]", f"driver = {driver}", f"{key} = {quoted}", 'topic = "wearables/NAME"'
    return "".join(f"\n      {line}" for line in lines) + "\n"


def _printable(name: str) -> str:
    """Anyone in range can advertise a name, so control characters must not reach the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)
