"""Whether acceleration is in g with gravity. The earth is the yardstick: it pulls at 1 g on every device."""

from enum import Enum

import numpy as np

from kinwatch.arrays import Floats

STANDARD_GRAVITY_MS2 = 9.80665

_BLOCK_S = 2.0  # long enough for steps to cancel, short enough that the device seldom turns over
_SURE_AFTER_S = 10.0  # in less, a tumble or a swung arm can hide gravity throughout


class UnitFault(Enum):
    """What is wrong. The value completes the sentence "The acceleration ...", and ends with the remedy."""

    NO_GRAVITY = "has gravity removed; use the raw or total acceleration, which reads 1 g at rest"
    METRES_PER_S2 = "is in m/s², not g; divide it by 9.80665"
    MILLI_G = "is in milli-g, not g; divide it by 1000"
    COUNTS = "is in raw counts or another unit, not g; divide it by what the device reads at rest"


def unit_fault(accel: Floats, rate_hz: float) -> UnitFault | None:
    """Judge (n, 3) finite samples, at least one. A few seconds get the benefit of the doubt."""
    size = float(np.median(np.linalg.norm(accel, axis=1)))
    pulls = _steady_pulls(accel, rate_hz)
    pull = float(np.median(pulls))
    if len(accel) < _SURE_AFTER_S * rate_hz:
        if 0.55 < size < 3 and pulls.max() > 0.1:
            return None
    elif 0.55 < pull < 1.7 and size < 3 and pull > 0.3 * size:
        return None
    if pull < 0.3 * size or pull < 0.55:
        return UnitFault.NO_GRAVITY
    if 6 < pull < 14:
        return UnitFault.METRES_PER_S2
    return UnitFault.MILLI_G if 700 < pull < 1400 else UnitFault.COUNTS


def _steady_pulls(accel: Floats, rate_hz: float) -> Floats:
    """The length of each block's mean. Motion averages out of it, and gravity does not."""
    length = min(len(accel), max(1, round(_BLOCK_S * rate_hz)))
    blocks = accel[: len(accel) // length * length].reshape(-1, length, 3)
    pulls: Floats = np.linalg.norm(blocks.mean(axis=1), axis=1)
    return pulls
