"""Whether acceleration is in g with gravity. A device at rest must read 1 g, which shows its unit."""

from enum import Enum

import numpy as np

from kinwatch.domain.arrays import Floats

STANDARD_GRAVITY_MS2 = 9.80665
_PER_G = {"g": 1.0, "mg": 1000.0, "m/s2": STANDARD_GRAVITY_MS2}

_SURE_AFTER_S = 10.0  # in less, a tumble or a swung arm can fill the whole of it
_LEAST_RANGE_G = 1.4
_AT_PEAK = 0.999  # the two ends of a range differ by one count


class UnitFault(Enum):
    """What is wrong. The value completes the sentence "The acceleration ...", and ends with the remedy."""

    NO_GRAVITY = "has gravity removed; use the raw or total acceleration, which reads 1 g at rest"
    METRES_PER_S2 = "is in m/s², not g; divide it by 9.80665"
    MILLI_G = "is in milli-g, not g; divide it by 1000"
    COUNTS = "is in raw counts or another unit, not g; divide it by what the device reads at rest"


def unit_fault(accel: Floats, rate_hz: float) -> UnitFault | None:
    """Judge (n, 3) finite samples. Give at least 3 s; under 10 s, only a clear fault is reported."""
    sizes = lengths(accel)
    if not sizes.any():
        return UnitFault.NO_GRAVITY
    if not sizes.all():  # some devices write zeros while they sleep
        accel, sizes = accel[sizes > 0], sizes[sizes > 0]
    # Motion averages out of a second's mean, and gravity does not.
    pulls = lengths(_block_means(accel, rate_hz))
    size, pull = float(np.median(sizes)), float(np.median(pulls))
    # With gravity, only a free fall is weightless, and none lasts.
    weightless = np.quantile(_block_means(sizes, rate_hz), 0.25) < 0.6
    if len(accel) < _SURE_AFTER_S * rate_hz:
        in_g = bool(pull > 0.3 and pulls.max() < 2.8 and size < 3.5)
    else:
        # Without gravity and in m/s², gentle motion is about 1 too, but it neither stays there nor lasts.
        stays = 0.7 < size < 1.6 or pull > 0.85 * size or np.mean((pulls > 0.6) & (pulls < 1.5)) > 0.5
        lasts = np.median(lengths(_block_means(accel, 2 * rate_hz))) > 0.3 * size
        in_g = bool(0.4 < pull < 1.9 and stays and lasts)
    if in_g and not weightless:
        return None
    if weightless or pull < 0.4 * size or pull < 1.9:
        return UnitFault.NO_GRAVITY
    if 5 < pull < 15:
        return UnitFault.METRES_PER_S2
    return UnitFault.MILLI_G if 500 < pull < 1500 else UnitFault.COUNTS


def per_g(unit: str | float) -> float:
    """What 1 g reads as, in a `unit` of the config: a name, or that number itself."""
    return _PER_G[unit] if isinstance(unit, str) else unit


def clipping_g(accel: Floats) -> float | None:
    """The end of the device's range, if (n, 3) samples in g show it. Real peaks are never exactly alike."""
    sizes = np.abs(accel).max(axis=1)
    peak = float(sizes.max())
    at_peak = sizes > _AT_PEAK * peak
    visits = np.count_nonzero(np.diff(at_peak.astype(int), prepend=0) == 1)
    # Noise keeps a real peak apart from the next, even where the motion repeats itself.
    is_flat = at_peak.sum() >= 5 and at_peak.sum() > 3 * np.count_nonzero(~at_peak & (sizes > 0.995 * peak))
    return peak if peak > _LEAST_RANGE_G and visits >= 2 and is_flat else None


def lengths(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)


def _block_means(values: Floats, samples: float) -> Floats:
    length = min(len(values), max(1, round(samples)))
    blocks = values[: len(values) // length * length].reshape(-1, length, *values.shape[1:])
    sums: Floats = np.einsum("ij...->i...", blocks)
    return sums / length
