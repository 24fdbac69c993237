"""Stand-ins for bleak's scanner and client, and wearables that answer as their makers describe."""

import asyncio
from types import SimpleNamespace

from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakCharacteristicNotFoundError, BleakError

from support.virtual_time import now_s
from support.wearable_frames import polar_deltas, witmotion_battery, witmotion_ble, witmotion_counts

BATTERY = "00002a19-0000-1000-8000-00805f9b34fb"


def swaying_g(number):
    """Gravity, and a sawtooth by which each sample is known."""
    return number % 200 / 1000, 0.0, 1.0


class Wearable:
    name, services, battery, period_s = None, (), None, 0.02
    characteristics = ()

    def __init__(self, address):
        self.address = address
        self.in_range = True  # out of it, the link stays up and says nothing
        self.is_connected = False
        self.connections = self.sent = 0
        self.commands = []
        self.subscribers = {}

    def notify(self, characteristic, data):
        if self.in_range and characteristic in self.subscribers:
            self.subscribers[characteristic](None, bytearray(data))

    def obey(self, command):
        pass


class Polar(Wearable):
    """A Verity Sense that finds no pulse."""

    name, battery, period_s = "Polar Sense 1A2B3C4D", 81, 1.0
    characteristics = CONTROL, DATA = tuple(f"fb005c8{n}-02e7-f387-1cad-8acd2d8df0c8" for n in (1, 2))
    START = bytes.fromhex("02 02 00 01 34 00 01 01 10 00 02 01 08 00 04 01 03")
    SDK_MODE = b"\x02\x09"
    SDK_OFFER = bytes.fromhex("00 05 1A00 3400 6800 D000 A001 01 01 1000 02 04 0200 0400 0800 1000 04 01 03")
    SDK_START = START.replace(b"\x08", b"\x10")  # at 16 g
    is_running = is_charging = is_in_sdk_mode = False
    sdk_refusal = None  # a status

    def obey(self, command):
        def reply(status, rest=b"\x00"):
            self.notify(self.CONTROL, bytes([0xF0, *command[:2], status]) + rest)

        offer, start = (
            (self.SDK_OFFER, self.SDK_START) if self.is_in_sdk_mode else (self.START[2:], self.START)
        )
        if command == self.SDK_MODE:
            status = self.sdk_refusal or (12 if self.is_running else 6 if self.is_in_sdk_mode else 0)
            self.is_in_sdk_mode |= status == 0
            reply(status)
        elif command == b"\x01\x02":  # in two parts
            reply(0, b"\x01" + offer[:8])
            reply(0, b"\x00" + offer[8:])
        elif command == b"\x03\x02":
            reply(0 if self.is_running else 6)
            self.is_running = False
        elif command != start or self.is_charging:
            reply(13 if self.is_charging else 5)
        elif self.is_running:
            reply(6, b"")
        else:
            reply(0)
            self.is_running = True

    def tick(self):
        if self.sent >= 600 * 52 and not self.is_in_sdk_mode:
            self.is_running = self.is_connected = self.in_range = False
        if self.is_running:
            samples = [[round(1000 * g) for g in swaying_g(self.sent + n)] for n in range(52)]
            self.sent += 52
            self.notify(self.DATA, polar_deltas(599616 * 10**12 + round(now_s() * 1e9), samples))


class WitMotion(Wearable):
    """At 10 Hz until it is unlocked and told otherwise."""

    name, period_s = "WT901BLE68", 0.1
    characteristics = DATA, _ = tuple(f"0000ffe{n}-0000-1000-8000-00805f9a34fb" for n in (4, 9))
    UNLOCK = bytes.fromhex("FF AA 69 88 B5")

    def obey(self, command):
        if command == bytes.fromhex("FF AA 03 08 00") and self.UNLOCK in self.commands:
            self.period_s = 0.02
        if command == bytes.fromhex("FF AA 27 64 00"):
            self.notify(self.DATA, witmotion_battery(385))

    def tick(self):
        self.notify(self.DATA, witmotion_ble(witmotion_counts(swaying_g(self.sent))))
        self.sent += 1


class Uart(Wearable):
    services = ("6e400001-b5a3-f393-e0a9-e50e24dcca9e",)
    characteristics = _, DATA = tuple(f"6e40000{n}-b5a3-f393-e0a9-e50e24dcca9e" for n in (2, 3))
    per_g = 1.0

    def tick(self):
        x, y, z = (self.per_g * g for g in swaying_g(self.sent))
        line = f"{now_s() * 1000:.0f},{x:.4f},{y:.4f},{z:.4f}\r\n".encode()
        self.sent += 1
        for start in range(0, len(line), 20):
            self.notify(self.DATA, line[start : start + 20])


class FakeRadio:
    """Everything in range of the adapter."""

    def __init__(self, monkeypatch):
        self.wearables = {}
        self.fault = None  # what BlueZ raises
        self._is_scanning = False
        monkeypatch.setattr("kinwatch_bridge.links.radio.BleakScanner", self)
        monkeypatch.setattr("kinwatch_bridge.links.radio.get_global_bluez_manager", self._bluez)
        monkeypatch.setattr(
            "kinwatch_bridge.links.ble.BleakClient",
            lambda device, timeout: Client(self.wearables[device.address]),
        )

    def add(self, kind):
        address = f"C0:FF:EE:00:00:{len(self.wearables) + 1:02X}"
        self.wearables[address] = kind(address)
        return self.wearables[address]

    async def discover(self, timeout=5.0, *, return_adv):
        if self.fault or self._is_scanning:
            raise self.fault or BleakError("Operation already in progress")
        self._is_scanning = True
        await asyncio.sleep(timeout)
        self._is_scanning = False
        return {
            address: (
                BLEDevice(address, each.name, {}),
                AdvertisementData(each.name, {}, {}, list(each.services), None, -60, ()),
            )
            for address, each in self.wearables.items()
            if each.in_range and not each.is_connected
        }

    async def _bluez(self):
        if self.fault:
            raise self.fault
        paths = {
            f"/org/bluez/hci0/dev_{address.replace(':', '_')}"
            for address, each in self.wearables.items()
            if each.is_connected
        }
        return SimpleNamespace(get_default_adapter=lambda: "/org/bluez/hci0", is_connected=paths.__contains__)


class Client:
    def __init__(self, wearable):
        self._wearable = wearable
        self._ticking = None

    @property
    def is_connected(self):
        return self._wearable.is_connected

    async def connect(self):
        await self._reach()
        self._wearable.is_connected = True
        self._wearable.connections += 1
        self._ticking = asyncio.create_task(self._tick())

    async def disconnect(self):
        self._wearable.is_connected, self._wearable.subscribers = False, {}
        if self._ticking:
            self._ticking.cancel()

    async def start_notify(self, char_specifier, callback):
        await self._reach(char_specifier)
        self._wearable.subscribers[char_specifier] = callback

    async def write_gatt_char(self, char_specifier, data, response=None):
        await self._reach(char_specifier)
        self._wearable.commands.append(bytes(data))
        self._wearable.obey(bytes(data))

    async def read_gatt_char(self, char_specifier):
        await self._reach()
        if char_specifier != BATTERY or self._wearable.battery is None:
            raise BleakCharacteristicNotFoundError(char_specifier)
        return bytearray([self._wearable.battery])

    async def _reach(self, characteristic=None):
        if characteristic and not self.is_connected:
            raise BleakError("Not connected")
        if characteristic and characteristic not in self._wearable.characteristics:
            raise BleakCharacteristicNotFoundError(characteristic)
        await asyncio.sleep(0.03 if self._wearable.in_range else 3600)

    async def _tick(self):
        while self.is_connected:
            self._wearable.tick()
            await asyncio.sleep(self._wearable.period_s)
