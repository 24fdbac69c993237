"""A wearable's samples, in kinwatch's own format or in any JSON by a mapping, and the checks on them."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np

from kinwatch.config.devices import SampleMapping
from kinwatch.domain.arrays import Floats, Samples
from kinwatch.domain.readings import MAX_ACCEL_G, MAX_RATE_HZ, MIN_RATE_HZ
from kinwatch.errors import PayloadError
from kinwatch.inputs.units import per_g
from kinwatch.inputs.values import decode, lookup, percent, shape

_MAX_TIME_S = 1e11  # the year 5138: beyond it lie Unix times in milliseconds
_SLOW_CLOCK = 0.9  # a sensor set to the lowest rate may run a little under it
_MAX_GAP_S = 0.5  # as for resampling, which draws no line across a longer one
_ENOUGH_STEPS = 8  # to tell the rate, though a phone's stamps jitter
_PER_S = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class _Payload(msgspec.Struct):
    time: float
    rate_hz: float
    accel: list[tuple[float, float, float]]
    battery: Any = None  # unchecked here, so that a bad level does not lose the samples


_DECODER = msgspec.json.Decoder(_Payload)


def parse_wearable(payload: bytes) -> tuple[Samples, float | None]:
    """The samples, and the battery's level in percent if it is given."""
    try:
        message = _DECODER.decode(payload)
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"it is not a wearable's JSON ({error})") from error
    battery = message.battery
    is_level = type(battery) in (int, float) and 0 <= battery <= 100
    accel_g = np.fromiter(chain.from_iterable(message.accel), float, 3 * len(message.accel)).reshape(-1, 3)
    return even_samples(message.time, message.rate_hz, accel_g), battery if is_level else None


def even_samples(start_s: float, rate_hz: float, accel_g: Floats) -> Samples:
    if not _SLOW_CLOCK * MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise PayloadError(f"its rate is {rate_hz:g} Hz; send from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz")
    if not abs(start_s) < _MAX_TIME_S:
        raise PayloadError(f"its time is {start_s:g}; send seconds, not milliseconds")
    if not len(accel_g):
        raise PayloadError("it has no samples")
    if not np.abs(accel_g).max() <= MAX_ACCEL_G:
        raise PayloadError(f"it has a value beyond {MAX_ACCEL_G:g} g; send g, not milli-g or raw counts")
    return Samples(start_s + np.arange(float(len(accel_g))) / rate_hz, accel_g.astype(np.float32), rate_hz)


def numbers(values: Any, what: str) -> Floats:
    """A list of finite numbers."""
    if not all(type(value) in (int, float) and abs(value) < 1e30 for value in values):
        raise PayloadError(f"{what} is missing, or is not a number")
    return np.array(values, dtype=np.float64)


def rate_of(times_s: Floats, usual_hz: float | None) -> float:
    """`usual_hz` serves for a message that is too short to show it."""
    steps_s = np.diff(np.unique(times_s))
    if usual_hz and len(steps_s) < _ENOUGH_STEPS:
        return usual_hz
    if not len(steps_s):
        raise PayloadError("its rate cannot be told from one time; set `mapping.rate_hz`")
    return 1 / float(np.median(steps_s))


def in_runs(times_s: Floats, accel_g: Floats, rate_hz: float) -> list[Samples]:
    """The samples in order of time, split at each gap."""
    times_s, rows = np.unique(times_s, return_index=True)
    checked = even_samples(float(np.abs(times_s).max()), rate_hz, accel_g[rows])
    gaps = np.flatnonzero(np.diff(times_s) > _MAX_GAP_S) + 1
    runs = zip(np.split(times_s, gaps), np.split(checked.accel_g, gaps), strict=True)
    return [Samples(run_s, run_g, rate_hz) for run_s, run_g in runs]


def parse_mapped(mapping: SampleMapping, payload: bytes) -> tuple[list[Samples], float | None]:
    message = decode(payload)
    rows = lookup(message, mapping.samples) if mapping.samples else message
    if mapping.samples and not isinstance(rows, list):
        raise PayloadError(f"it has {shape(message)}, but no list at {mapping.samples!r}; check `mapping`")
    axes = mapping.axes
    if axes == SampleMapping().axes and isinstance(rows, list) and isinstance(lookup(rows, "0"), list):
        axes = ("0", "1", "2")
    x, y, z = (numbers(_column(rows, axis), f"`{axis}`") for axis in axes)
    if not 0 < len(x) == len(y) == len(z):
        raise PayloadError("it has no samples, or its axes differ in length")
    accel_g = np.column_stack([x, y, z]) / per_g(mapping.unit)
    stamps = _column(rows, mapping.time)
    if stamps[:1] == [None]:
        stamps = _column(message, mapping.time)
    times_s = numbers(stamps, f"`{mapping.time}`") / _PER_S[mapping.time_unit]
    rate_hz = rate_of(times_s, mapping.rate_hz)
    if len(times_s) == 1:
        times_s = times_s + np.arange(len(x)) / rate_hz
    elif len(times_s) != len(x):
        raise PayloadError(f"it has {len(times_s)} times for {len(x)} samples")
    return in_runs(times_s, accel_g, rate_hz), percent(lookup(message, mapping.battery))


def _column(rows: Any, path: str) -> list[Any]:
    if isinstance(rows, list):
        return [lookup(row, path) for row in rows]
    values = lookup(rows, path)
    return values if isinstance(values, list) else [values]
