"""The Bluetooth adapter: what it hears, and why it cannot be used."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from bleak import BleakScanner
from bleak.backends.bluezdbus.manager import get_global_bluez_manager
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError
from bleak.exc import BleakBluetoothNotAvailableReason as Reason
from dbus_fast.errors import DBusFastError

from kinwatch.system.rfkill import bluetooth_block
from kinwatch_bridge.errors import DeviceError

Heard: TypeAlias = dict[str, tuple[BLEDevice, AdvertisementData]]  # by address

ROUND_S = 4.0
_ANSWER_S = 15.0  # for BlueZ, beyond the listening itself

_NO_ADAPTER = (
    "there is no Bluetooth Low Energy adapter",
    "plug one in, or on a Pi remove `dtoverlay=disable-bt` from config.txt",
)
_OFF = "Bluetooth is switched off", "run `bluetoothctl power on`"
_NO_SERVICE = (
    "the Bluetooth service does not answer",
    "check for an adapter, then run `sudo apt install bluez` and `sudo systemctl restart bluetooth`",
)
_DENIED = (
    "this user may not use Bluetooth",
    "run `sudo usermod -aG bluetooth $USER` and log in again (for a service: SupplementaryGroups=bluetooth)",
)
_BY_REASON = {
    Reason.NO_BLUETOOTH: _NO_ADAPTER,
    Reason.NO_BLE_CENTRAL_ROLE: _NO_ADAPTER,
    Reason.POWERED_OFF: _OFF,
}
_BY_NAME = {"org.freedesktop.DBus.Error.AccessDenied": _DENIED, "org.bluez.Error.NotReady": _OFF}

FAILURES = (BleakError, DBusFastError, OSError, EOFError)  # TimeoutError is an OSError


class Radio:
    """The Bluetooth adapter. BlueZ allows a program one scan at a time, so all devices share each scan."""

    def __init__(self) -> None:
        self._round: asyncio.Task[Heard] | None = None

    async def find(self, address: str) -> BLEDevice:
        if device := await _still_connected(address):
            return device
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(listen(ROUND_S))
        if found := (await asyncio.shield(self._round)).get(address):
            return found[0]
        raise DeviceError(
            "it is not heard",
            "switch it on, bring it near, and close any phone app that is connected to it; "
            "`kinwatch bridge --scan` lists what is heard",
        )


async def listen(duration_s: float) -> Heard:
    with _explained():
        async with asyncio.timeout(duration_s + _ANSWER_S):
            return await BleakScanner.discover(duration_s, return_adv=True)


async def _still_connected(address: str) -> BLEDevice | None:
    """BlueZ keeps a connection whose program was killed, and a device that is connected cannot be heard."""
    with _explained():
        async with asyncio.timeout(_ANSWER_S):
            bluez = await get_global_bluez_manager()
        path = f"{bluez.get_default_adapter()}/dev_{address.replace(':', '_')}"
    return BLEDevice(address, None, {"path": path}) if bluez.is_connected(path) else None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BleakBluetoothNotAvailableError as error:
        raise DeviceError(*(bluetooth_block() or _BY_REASON.get(error.reason, _DENIED))) from error
    except BleakDBusError as error:
        raise DeviceError(*(bluetooth_block() or _BY_NAME.get(error.dbus_error, _NO_SERVICE))) from error
    except FAILURES as error:
        raise DeviceError(*(_DENIED if isinstance(error, PermissionError) else _NO_SERVICE)) from error
