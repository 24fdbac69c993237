"""A connection over Bluetooth Low Energy, through bleak."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from bleak import BleakClient
from bleak.exc import BleakCharacteristicNotFoundError

from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.links.link import POLL_S, Arrival, monotonic_s
from kinwatch_bridge.links.radio import FAILURES, Radio

_BATTERY_LEVEL = "00002a19-0000-1000-8000-00805f9b34fb"
_CONNECT_S = 20.0
_ANSWER_S = 5.0
_MOST_WAITING = 10_000  # notifications


@dataclass(frozen=True)
class Profile:
    """A device's service, and its characteristics."""

    service: str
    data: str
    commands: str
    replies: bool = False  # on the characteristic for commands


class BleLink:
    """A `Link` over Bluetooth Low Energy."""

    def __init__(self, client: BleakClient, profile: Profile) -> None:
        self.replies: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self._client = client
        self._profile = profile
        self._arrivals: deque[Arrival] = deque(maxlen=_MOST_WAITING)

    async def subscribe(self) -> None:
        async with _answered("subscribing"):
            if self._profile.replies:
                await self._client.start_notify(
                    self._profile.commands, lambda _, data: self.replies.append(bytes(data))
                )
            await self._client.start_notify(
                self._profile.data,
                lambda _, data: self._arrivals.append(Arrival(bytes(data), monotonic_s())),
            )

    async def receive(self) -> list[Arrival]:
        await asyncio.sleep(POLL_S)
        arrivals = list(self._arrivals)
        self._arrivals.clear()
        if not arrivals and not self._client.is_connected:
            raise DeviceError("it has disconnected", "check that it is charged and in range")
        return arrivals

    async def send(self, data: bytes) -> None:
        async with _answered("a command"):
            await self._client.write_gatt_char(
                self._profile.commands, data, response=self._profile.replies or None
            )

    async def battery_percent(self) -> int | None:
        with suppress(DeviceError):  # most devices that their owners program have no such service
            async with _answered("reading the battery"):
                level = await self._client.read_gatt_char(_BATTERY_LEVEL)
            if level and level[0] <= 100:
                return level[0]
        return None


@asynccontextmanager
async def open_ble(radio: Radio, address: str, profile: Profile) -> AsyncIterator[BleLink]:
    client = BleakClient(await radio.find(address), timeout=_CONNECT_S)
    try:
        async with _answered("connecting", _CONNECT_S + _ANSWER_S):
            await client.connect()
        link = BleLink(client, profile)
        await link.subscribe()
        yield link
    finally:
        with suppress(DeviceError):
            async with _answered("disconnecting"):
                await client.disconnect()


@asynccontextmanager
async def _answered(what: str, within_s: float = _ANSWER_S) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(within_s):
            yield
    except BleakCharacteristicNotFoundError as error:
        raise DeviceError(
            "it lacks the service that this driver uses",
            "correct `driver` or `ble` by `kinwatch bridge --scan`",
        ) from error
    except FAILURES as error:
        raise DeviceError(
            f"{what} failed ({str(error) or 'no answer'})",
            "bring it nearer, and if it asks to be paired, do that once with `bluetoothctl`",
        ) from error
