"""WitMotion's two framings, and its commands. Neither framing has a time or a counter."""

import re
import struct
from bisect import bisect_left
from collections.abc import Callable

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


class _Splitter:
    """Finds frames of one length in a stream. `is_frame` gives None until enough has come to tell."""

    def __init__(
        self, header: re.Pattern[bytes], length: int, is_frame: Callable[[bytes, int], bool | None]
    ) -> None:
        self.rest = b""  # what may yet begin a frame
        self._header, self._length, self._is_frame = header, length, is_frame

    def feed(self, data: bytes) -> list[bytes]:
        data, at = self.rest + data, 0
        frames: list[bytes] = []
        while header := self._header.search(data, at):
            at = header.start()
            is_frame = self._is_frame(data, at)
            if is_frame is None:
                self.rest = data[at:]
                return frames
            if is_frame:
                frames.append(data[at : at + self._length])
            at += self._length if is_frame else 1
        self.rest = data[at:][-1:]
        return frames


class SerialDecoder(Decoder):
    """Decodes serial frames of eleven bytes: 0x55, the kind, eight of data, and their sum."""

    def __init__(self) -> None:
        self._splitter = _Splitter(_SERIAL_HEADER, _SERIAL_LENGTH, _is_serial_frame)

    def decode(self, data: bytes) -> list[Sample]:
        frames = self._splitter.feed(data)
        self.frames += len(frames)
        return [_acceleration(frame) for frame in frames if frame[1] == _SERIAL_ACCELERATION]


def _is_serial_frame(data: bytes, at: int) -> bool | None:
    """A cut frame and the start of the next add up by chance once in 256 times, and would look like a blow.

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
    """Decodes Bluetooth frames: 0x55, the kind and nine numbers. With no sum, each is known by its end."""

    def __init__(self) -> None:
        self._splitter = _Splitter(_BLE_HEADER, _BLE_LENGTH, _is_ble_frame)

    def decode(self, data: bytes) -> list[Sample]:
        if not self._splitter.rest and _BLE_WHOLE_FRAMES.fullmatch(data):  # as nearly every notification is
            frames = [data[at : at + _BLE_LENGTH] for at in range(0, len(data), _BLE_LENGTH)]
        else:
            # Two cut frames may be twenty bytes together. If they meet in the acceleration, it is wrong.
            frames = [each for each in self._splitter.feed(data) if not _BLE_HEADER.search(each, 2, 9)]
        return [sample for frame in frames for sample in self._read(frame)]

    def _read(self, frame: bytes) -> list[Sample]:
        self.frames += 1
        if frame[1] == _BLE_MOTION:
            return [_acceleration(frame)]
        register, centivolts = struct.unpack_from("<2H", frame, 2)
        if register == _BATTERY_REGISTER and 250 < centivolts < 550:  # a model with no battery says 0
            self.battery_percent = _PERCENT[bisect_left(_CENTIVOLTS, centivolts)]
        return []


def _is_ble_frame(data: bytes, at: int) -> bool | None:
    end = at + _BLE_LENGTH
    if len(data) == end and not _BLE_HEADER.search(data, at + 2) and not data.endswith(b"\x55"):
        return True
    if len(data) < end + 2:
        return None
    return bool(_BLE_HEADER.match(data, end))
