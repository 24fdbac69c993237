"""WitMotion's two framings, and its commands. Neither framing has a time or a counter."""

import re
import struct
from bisect import bisect_left

from kinwatch_bridge.decoders.decoder import Decoder, Sample

UNLOCK = bytes.fromhex("FF AA 69 88 B5")
SET_RATE = bytes.fromhex("FF AA 03 08 00")  # 50 Hz
SET_BANDWIDTH = bytes.fromhex("FF AA 1F 03 00")  # 44 or 98 Hz, by model: a narrow one blunts an impact
ONLY_ACCELERATION = bytes.fromhex("FF AA 02 02 00")  # at 50 Hz, 9600 baud has room for no more
SAVE = bytes.fromhex("FF AA 00 00 00")
READ_BATTERY = bytes.fromhex("FF AA 27 64 00")

_G_PER_COUNT = 16 / 32768

_SERIAL_LENGTH = 11
_SERIAL_HEADER = re.compile(rb"\x55[\x50-\x54\x56-\x5a\x5f]")
_SERIAL_ACCELERATION = 0x51

_BLE_LENGTH = 20
_BLE_HEADER = re.compile(rb"\x55[\x61\x71]")
_BLE_WHOLE_FRAMES = re.compile(rb"(?:\x55[\x61\x71].{18})+", re.DOTALL)
_BLE_MOTION = 0x61
_BATTERY_REGISTER = 0x64
# The maker's own steps: above each of these centivolts, the next level.
_CENTIVOLTS = (340, 350, 368, 370, 373, 377, 379, 382, 387, 393, 396)
_PERCENT = (0, 5, 10, 15, 20, 30, 40, 50, 60, 75, 90, 100)


def _acceleration(frame: bytes) -> Sample:
    x, y, z = struct.unpack_from("<3h", frame, 2)
    return Sample((x * _G_PER_COUNT, y * _G_PER_COUNT, z * _G_PER_COUNT))


class SerialDecoder(Decoder):
    """Eleven bytes: 55, the kind, eight of data, and their sum."""

    def __init__(self) -> None:
        self._rest = b""

    def decode(self, data: bytes) -> list[Sample]:
        data, at = self._rest + data, 0
        samples: list[Sample] = []
        while header := _SERIAL_HEADER.search(data, at):
            at = header.start()
            is_frame = _is_serial_frame(data, at)
            if is_frame is None:
                self._rest = data[at:]
                return samples
            if is_frame:
                self.frames += 1
                if data[at + 1] == _SERIAL_ACCELERATION:
                    samples.append(_acceleration(data[at : at + _SERIAL_LENGTH]))
            at += _SERIAL_LENGTH if is_frame else 1
        self._rest = data[at:][-1:]
        return samples


def _is_serial_frame(data: bytes, at: int) -> bool | None:
    """None until enough has come to tell.

    A cut frame and the start of the next add up by chance once in 256 times, and would look like a blow.
    The frame that starts inside it gives that away, unless another starts where it ends.
    """
    end = at + _SERIAL_LENGTH
    if not (adds_up := _adds_up(data, at)):
        return adds_up
    if data[end - 1 :] == b"\x55":
        return None
    for inner in _SERIAL_HEADER.finditer(data, at + 2, end + 1):
        if (overlaps := _adds_up(data, inner.start())) is not False:
            return None if overlaps is None else bool(_SERIAL_HEADER.match(data, end))
    return True


def _adds_up(data: bytes, at: int) -> bool | None:
    last = at + _SERIAL_LENGTH - 1
    return sum(data[at:last]) % 256 == data[last] if last < len(data) else None


class BleDecoder(Decoder):
    """Twenty bytes: 55, the kind, and nine numbers. With no sum, a frame is known by where it ends."""

    def __init__(self) -> None:
        self._rest = b""

    def decode(self, data: bytes) -> list[Sample]:
        if not self._rest and _BLE_WHOLE_FRAMES.fullmatch(data):  # as nearly every notification is
            frames = (data[at : at + _BLE_LENGTH] for at in range(0, len(data), _BLE_LENGTH))
            return [sample for frame in frames for sample in self._read(frame)]
        data, at = self._rest + data, 0
        samples: list[Sample] = []
        while header := _BLE_HEADER.search(data, at):
            at = header.start()
            is_frame = _is_ble_frame(data, at)
            if is_frame is None:
                self._rest = data[at:]
                return samples
            # Two cut frames may be twenty bytes together. If they meet in the acceleration, it is wrong.
            if is_frame and not _BLE_HEADER.search(data, at + 2, at + 9):
                samples += self._read(data[at : at + _BLE_LENGTH])
            at += _BLE_LENGTH if is_frame else 1
        self._rest = data[at:][-1:]
        return samples

    def _read(self, frame: bytes) -> list[Sample]:
        self.frames += 1
        if frame[1] == _BLE_MOTION:
            return [_acceleration(frame)]
        register, centivolts = struct.unpack_from("<2H", frame, 2)
        if register == _BATTERY_REGISTER and 250 < centivolts < 550:  # a model with no battery says 0
            self.battery_percent = _PERCENT[bisect_left(_CENTIVOLTS, centivolts)]
        return []


def _is_ble_frame(data: bytes, at: int) -> bool | None:
    """None until enough has come to tell."""
    end = at + _BLE_LENGTH
    if len(data) == end and not _BLE_HEADER.search(data, at + 2) and not data.endswith(b"\x55"):
        return True
    if len(data) < end + 2:
        return None
    return bool(_BLE_HEADER.match(data, end))
