"""Samples that each have a time of their own, in any order, to runs with strictly rising times."""

from typing import Any

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.errors import PayloadError
from kinwatch.inputs.readings import Samples
from kinwatch.inputs.wearable import even_samples

_MAX_GAP_S = 0.5  # as for resampling, which draws no line across a longer one
_ENOUGH_STEPS = 8  # to tell the rate, though a phone's stamps jitter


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
    times_s, rows = np.unique(times_s, return_index=True)
    checked = even_samples(float(np.abs(times_s).max()), rate_hz, accel_g[rows])
    gaps = np.flatnonzero(np.diff(times_s) > _MAX_GAP_S) + 1
    runs = zip(np.split(times_s, gaps), np.split(checked.accel_g, gaps), strict=True)
    return [Samples(run_s, run_g, rate_hz) for run_s, run_g in runs]
