"""The Sensor Logger app: batches that mix a phone's and a watch's sensors, stamped in Unix nanoseconds."""

from collections import defaultdict
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from kinwatch.config.devices import Wearable
from kinwatch.domain.arrays import Floats, Samples
from kinwatch.errors import PayloadError
from kinwatch.inputs.units import STANDARD_GRAVITY_MS2
from kinwatch.inputs.values import lookup, number, percent
from kinwatch.inputs.wearable import in_runs, numbers, rate_of

_XYZ = ("x", "y", "z")
_FIRST_RATE_HZ = 50.0  # until a message is long enough to show it
_GRAVITY_HOLDS_S = 0.5


class _Row(msgspec.Struct):
    name: str
    time: float = 0.0
    values: Any = None


class _Batch(msgspec.Struct, rename="camel"):
    payload: list[_Row]
    device_id: str | None = None
    session_id: str | None = None


class _Stream(NamedTuple):
    device: Literal["phone", "watch"]
    name: str
    gravity: str | None = None  # the stream that has to be added to it


# The best first, for each device.
_STREAMS = (
    _Stream("phone", "totalacceleration"),
    _Stream("phone", "accelerometer", "gravity"),
    _Stream("phone", "accelerometeruncalibrated"),
    _Stream("watch", "wristmotion"),
    _Stream("watch", "watchtotalacceleration"),
    _Stream("watch", "watchaccelerometer", "watchgravity"),
)
_DECODER = msgspec.json.Decoder(_Batch)


class SensorLogger:
    """Reads one stream of one device, since two streams that took turns would look like violent motion."""

    def __init__(self, wearable: Wearable) -> None:
        self._wearable = wearable
        self._device_id = wearable.device_id
        worn = wearable.stream or ("watch" if wearable.position == "wrist" else "phone")
        usable = [stream for stream in _STREAMS if wearable.stream in (None, stream.device)]
        self._streams = sorted(usable, key=lambda stream: stream.device != worn)
        self._session_id: str | None = None
        self._rank = len(self._streams)  # of the best stream that this session has sent
        self._in_ms2 = False
        self._gravity: list[_Row] = []  # the latest, for a batch that has none
        self._rate_hz = _FIRST_RATE_HZ
        self._battery_percent: float | None = None

    def parse(self, payload: bytes) -> tuple[list[Samples], float | None]:
        try:
            batch = _DECODER.decode(payload)
        except (ValueError, RecursionError) as error:
            raise PayloadError(f"it is not Sensor Logger's JSON ({error})") from error
        if self._device_id not in (None, batch.device_id):
            if self._wearable.device_id:
                return [], None
            raise PayloadError(
                f"it is from a second device, {str(batch.device_id)[:60]!r}; "
                f"set the `device_id` of {self._wearable.name}, which now follows {self._device_id!r}"
            )
        if batch.session_id != self._session_id:
            self._session_id, self._rank, self._in_ms2 = batch.session_id, len(self._streams), False
        rows: dict[str, list[_Row]] = defaultdict(list)
        for row in batch.payload:
            rows[row.name.lower().replace(" ", "")].append(row)
        runs = self._read(rows)
        if runs:
            self._device_id = batch.device_id
        return runs, self._battery_percent

    def _read(self, rows: dict[str, list[_Row]]) -> list[Samples]:
        for row in rows["battery"][-1:]:
            share = number(lookup(row.values, "batteryLevel"))
            self._battery_percent = None if share is None else percent(100 * share)
        present = [stream for stream in self._streams[: self._rank + 1] if rows[stream.name]]
        for stream in present:
            times_s = numbers([row.time for row in rows[stream.name]], "a time") / 1e9
            accel = self._with_gravity(stream, times_s, rows)
            if accel is not None:
                rate_hz = rate_of(times_s, self._rate_hz)
                runs = in_runs(times_s, accel, rate_hz)
                self._rank, self._rate_hz = self._streams.index(stream), rate_hz
                return runs
        if present:
            raise PayloadError("its Accelerometer has gravity removed; turn on Gravity as well in the app")
        return []

    def _with_gravity(self, stream: _Stream, times_s: Floats, rows: dict[str, list[_Row]]) -> Floats | None:
        """In g. The unit depends on the platform and on a setting, and no message names it."""
        own = rows[stream.name]
        if stream.name == "wristmotion":
            gravity = _vectors(own, "gravity")
            return (_vectors(own, "acceleration") + gravity) / _one_g(gravity)
        accel = _vectors(own)
        if stream.gravity:
            known = sorted([*self._gravity, *rows[stream.gravity]], key=lambda row: row.time)
            known = [row for row in known if row.time / 1e9 >= times_s.min() - _GRAVITY_HOLDS_S]
            if not known:
                return None
            gravity, at_s = _vectors(known), numbers([row.time for row in known], "a time") / 1e9
            self._gravity = known[-1:]
            accel += np.column_stack([np.interp(times_s, at_s, axis) for axis in gravity.T])
            return accel / _one_g(gravity)
        if "total" in stream.name:
            return accel / STANDARD_GRAVITY_MS2
        # A free fall in m/s² would pass for g, but no body bears over 6 g for most of a batch.
        self._in_ms2 |= len(accel) > 3 and _one_g(accel) > 1
        return accel / (STANDARD_GRAVITY_MS2 if self._in_ms2 else _one_g(accel))


def _vectors(rows: list[_Row], prefix: str = "") -> Floats:
    keys = [prefix + axis.upper() for axis in _XYZ] if prefix else _XYZ
    return np.column_stack([numbers([lookup(row.values, key) for row in rows], f"`{key}`") for key in keys])


def _one_g(with_gravity: Floats) -> float:
    return STANDARD_GRAVITY_MS2 if np.median(np.linalg.norm(with_gravity, axis=1)) > 6 else 1.0
