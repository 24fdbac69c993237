"""Polar Measurement Data: the control point's commands and replies, and frames of acceleration."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

from kinwatch.errors import PayloadError
from kinwatch_bridge.decoders.decoder import Decoder, Sample

Counts: TypeAlias = tuple[int, int, int]

_ACCELERATION = 0x02
_REPLY, _STOPPED = 0xF0, 0x01
_START = 0x02
QUERY = bytes([0x01, _ACCELERATION])
STOP = bytes([0x03, _ACCELERATION])
ENTER_SDK_MODE = bytes([_START, 0x09])

_HEADER_LENGTH = 10
_RAW_WIDTHS = {0x00: 1, 0x01: 2, 0x02: 3}  # bytes for each axis, by the frame's type
_DELTAS_IN_G, _DELTAS_IN_MILLI_G = 0x80, 0x81
_WANTED_RATE_HZ = 50
_RATE_TOLERANCE = 0.15  # between a sensor's real rate and the one it was set to


class PolarSetting(IntEnum):
    """The codes of a Polar stream's settings."""

    RATE_HZ = 0
    RESOLUTION_BITS = 1
    RANGE_G = 2
    RANGE_MILLI = 3
    CHANNELS = 4
    FACTOR = 5


_FORMATS: dict[int, str] = dict(zip(PolarSetting, ("<H", "<H", "<H", "<I", "<B", "<f"), strict=True))


class PolarStatus(IntEnum):
    """The codes with which a Polar device answers a command."""

    OK = 0
    ALREADY_SO = 6
    INVALID_STATE = 12
    IN_CHARGER = 13


@dataclass(frozen=True)
class Reply:
    """A Polar device's answer to a command."""

    status: int
    has_more: bool  # the settings go on in the next reply
    settings: bytes


def parse_reply(data: bytes, command: bytes) -> Reply | None:
    """None if it does not answer that command."""
    if len(data) < 4 or data[:3] != bytes([_REPLY, *command[:2]]):
        return None
    return Reply(data[3], data[3] == PolarStatus.OK and any(data[4:5]), data[5:])


def says_stopped(data: bytes) -> bool:
    """Whether the device has ended the stream of its own accord."""
    return data[:1] == bytes([_STOPPED]) and (len(data) == 1 or _ACCELERATION in data[1:])


def parse_settings(data: bytes) -> dict[int, list[float]]:
    """Each setting's values, up to the first that is cut or unknown."""
    settings, at = {}, 0
    while at + 2 <= len(data) and data[at] in _FORMATS:
        layout = _FORMATS[data[at]]
        end = at + 2 + data[at + 1] * struct.calcsize(layout)
        if end > len(data):
            break
        if end > at + 2:
            settings[data[at]] = [value for (value,) in struct.iter_unpack(layout, data[at + 2 : end])]
        at = end
    return settings


def choose_settings(offered: dict[int, list[float]]) -> dict[int, int]:
    """The rate nearest to the models', and the widest range, since a narrow one clips an impact."""
    if PolarSetting.RATE_HZ not in offered:
        raise PayloadError("it offers no rate")
    rates_hz = [rate_hz for rate_hz in offered[PolarSetting.RATE_HZ] if rate_hz] or [_WANTED_RATE_HZ]
    chosen: dict[int, float] = {PolarSetting.RATE_HZ: min(rates_hz, key=lambda hz: abs(hz - _WANTED_RATE_HZ))}
    for setting in (PolarSetting.RESOLUTION_BITS, PolarSetting.RANGE_G, PolarSetting.CHANNELS):
        if setting in offered:
            chosen[setting] = max(offered[setting])
    return {setting: int(value) for setting, value in chosen.items()}


def start_command(chosen: dict[int, int]) -> bytes:
    settings = (bytes([key, 1]) + struct.pack(_FORMATS[key], value) for key, value in chosen.items())
    return bytes([_START, _ACCELERATION]) + b"".join(settings)


def parse_frame(frame: bytes, factor: float = 1.0) -> tuple[int, list[Counts], float]:
    """The last sample's time in nanoseconds, the samples, and how many g one count is."""
    if len(frame) <= _HEADER_LENGTH or frame[0] & 0x3F != _ACCELERATION:
        raise PayloadError("it is no frame of acceleration")
    time_ns, kind = struct.unpack_from("<QB", frame, 1)
    content = frame[_HEADER_LENGTH:]
    if kind in _RAW_WIDTHS:
        return time_ns, _raw_samples(content, _RAW_WIDTHS[kind]), 0.001
    if kind in (_DELTAS_IN_G, _DELTAS_IN_MILLI_G):
        return time_ns, _summed_samples(content), factor if kind == _DELTAS_IN_G else factor / 1000
    raise PayloadError(f"its type {kind:#04x} is unknown")


def _raw_samples(content: bytes, width: int) -> list[Counts]:
    count, left_over = divmod(len(content), 3 * width)
    if left_over:
        raise PayloadError("it ends within a sample")
    return _triples(content, 8 * width, count)


def _summed_samples(content: bytes) -> list[Counts]:
    """One whole sample, then blocks of differences: a width in bits, a count, and the bits."""
    if len(content) < 6:
        raise PayloadError("it ends within its first sample")
    samples, at = _triples(content[:6], 16, 1), 6
    while at < len(content):
        bits, count = content[at : at + 2].ljust(2, b"\xff")
        end = at + 2 + (3 * bits * count + 7) // 8
        if bits > 32 or end > len(content):
            raise PayloadError("it ends within a block")
        for dx, dy, dz in _triples(content[at + 2 : end], bits, count):
            x, y, z = samples[-1]
            samples.append((x + dx, y + dy, z + dz))
        at = end
    return samples


def _triples(packed: bytes, bits: int, count: int) -> list[Counts]:
    """Two's complement numbers, packed with the least significant bit first."""
    stream, mask, sign = int.from_bytes(packed, "little"), (1 << bits) - 1, (1 << bits) >> 1
    values = [((stream >> bits * at & mask) ^ sign) - sign for at in range(3 * count)]
    return list(zip(values[::3], values[1::3], values[2::3], strict=True))


class PolarDecoder(Decoder):
    """Decodes Polar's frames of acceleration, of which each notification is one."""

    def __init__(self, rate_hz: float = _WANTED_RATE_HZ, factor: float = 1.0) -> None:
        self._nominal_s = self._period_s = 1 / rate_hz
        self._factor = factor
        self._previous_s: float | None = None

    def decode(self, data: bytes) -> list[Sample]:
        try:
            time_ns, counts, g = parse_frame(data, self._factor)
        except PayloadError:
            return []
        self.frames += 1
        end_s = time_ns / 1e9
        if self._previous_s is not None:
            period_s = (end_s - self._previous_s) / len(counts)
            # After a lost frame, spreading the samples over all that time would slow the motion down.
            if abs(period_s / self._nominal_s - 1) < _RATE_TOLERANCE:
                self._period_s = period_s
        self._previous_s = end_s
        return [
            Sample((x * g, y * g, z * g), end_s + back * self._period_s)
            for back, (x, y, z) in enumerate(counts, 1 - len(counts))
        ]
