"""What four seconds of motion look like to the tree classifier."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.signals import (
    NOISE_G,
    autocorrelation,
    by_axis,
    centred,
    mean,
    mean_product,
    norm,
    power,
    rms,
    shape,
    split_by_gravity,
    unit,
)
from kinwatch.inference.windows import RATE_HZ

LENGTH = 4 * RATE_HZ
BAND_EDGES_HZ = (0.25, 0.75, 1.25, 1.75, 2.25, 2.75, 3.5, 4.5, 6.0, 9.0, 15.0)

_SECOND = RATE_HZ
_LAGS = slice(int(0.3 * RATE_HZ), int(1.6 * RATE_HZ))  # from a running step to a slow stride
_TAPER = np.hanning(LENGTH).astype(np.float32)
_BAND_STARTS = (np.array(BAND_EDGES_HZ) * LENGTH / RATE_HZ).astype(int)
_DIRECTIONS = np.array([[1, 0, 0, 0], [0, 1, 1, 1]], np.float32)  # the vertical; the three horizontal signals


def activity_features(accel_g: Floats, *, oriented: bool) -> Floats:
    """(n, LENGTH, 3) to (n, columns). Unless `oriented`, they are the same however the device is turned."""
    axes = by_axis(accel_g)
    down, vertical, horizontal = split_by_gravity(axes)
    motion = np.concatenate([vertical[:, None], horizontal], axis=1)
    magnitude = norm(axes) - norm(mean(axes))[:, None]
    columns = [
        shape(np.array([vertical, norm(horizontal), magnitude]).swapaxes(0, 1)),
        _bands(motion).reshape(len(axes), 2 * len(_BAND_STARTS[:-1])),
        _rhythm(motion).reshape(len(axes), 2 * 3),
        _course(axes, down),
    ]
    if oriented:
        columns += [down, shape(axes), _correlations(axes)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _bands(motion: Floats) -> Floats:
    """For each direction, the log of each band's share of its power."""
    spectrum = _DIRECTIONS @ power(motion * _TAPER) + NOISE_G**2 * LENGTH
    bands = np.add.reduceat(spectrum, _BAND_STARTS, axis=2)[:, :, :-1]
    shares: Floats = np.log(bands / bands.sum(axis=2, keepdims=True))
    return shares


def _rhythm(motion: Floats) -> Floats:
    """For each direction, the highest autocorrelation at a step's or stride's lag, that lag, the lowest."""
    correlation = autocorrelation(motion, _DIRECTIONS)[:, :, _LAGS]
    lag_s = (_LAGS.start + correlation.argmax(axis=2)) / RATE_HZ
    return np.array([correlation.max(axis=2), lag_s, correlation.min(axis=2)]).transpose(1, 2, 0)


def _course(axes: Floats, down: Floats) -> Floats:
    """How far the device tilts from second to second, and how evenly the motion is spread over them."""
    seconds = axes.reshape(len(axes), 3, LENGTH // _SECOND, _SECOND)
    means = mean(seconds)
    tilts = norm(unit(means) - down[:, :, None])
    spreads = np.log(norm(rms(seconds - means[..., None])))
    least = spreads.min(axis=1)
    return np.array([tilts.max(axis=1), least, spreads.max(axis=1) - least]).T


def _correlations(axes: Floats) -> Floats:
    """Of each axis with the one before it."""
    motion = centred(axes)
    scaled = motion / rms(motion)[:, :, None]
    return mean_product(scaled, scaled[:, [2, 0, 1]])
