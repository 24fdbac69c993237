"""Unevenly stamped samples at any rate to an even grid."""

import math

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.motion.windows import RATE_HZ

MAX_GAP_S = 0.5  # a longer gap starts a new stretch: a line drawn across it would look like stillness
# A Unix time is good to a fraction of a microsecond. Without slack, that would decide the grid's length.
_SLACK_S = 2e-6


def taps_for(rate_hz: float) -> int:
    """How many interpolated points are averaged into each grid point, so that fast data does not alias."""
    return max(1, math.floor(rate_hz / RATE_HZ + 0.4))


def grid_length(elapsed_s: float) -> int:
    """The number of grid points in a stretch whose last sample comes `elapsed_s` after its first."""
    return math.floor((elapsed_s + _SLACK_S) * RATE_HZ) + 1


def resample(elapsed_s: Floats, accel_g: Floats, first: int, stop: int, taps: int) -> Floats:
    """Grid points `first` up to `stop`, as float32. No point needs a sample later than the next one."""
    grid_s = np.arange((first - 1) * taps + 1.0, (stop - 1) * taps + 1.0) / float(RATE_HZ * taps)
    points = np.empty((len(grid_s), 3), np.float32)
    for axis in range(3):
        points[:, axis] = np.interp(grid_s, elapsed_s, accel_g[:, axis])
    return points if taps == 1 else points.reshape(-1, taps, 3).mean(axis=1)
