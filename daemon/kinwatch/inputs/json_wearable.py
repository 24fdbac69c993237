"""A wearable's own JSON, by a mapping: one sample, a list of samples, or a list for each axis."""

from typing import Any

import numpy as np

from kinwatch.config.devices import SampleMapping
from kinwatch.domain.readings import Samples
from kinwatch.errors import PayloadError
from kinwatch.inputs.units import per_g
from kinwatch.inputs.values import decode, lookup, percent, shape
from kinwatch.inputs.wearable import in_runs, numbers, rate_of

_PER_S = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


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
