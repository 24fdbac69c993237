"""What four seconds of motion look like to the tree classifier."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.signals import (
    NOISE_G,
    autocorrelation,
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


def activity_features(accel_g: Floats, *, oriented: bool) -> Floats:
    """(n, LENGTH, 3) to (n, columns). Unless `oriented`, they are the same however the device is turned."""
    axes = np.ascontiguousarray(accel_g.transpose(0, 2, 1))
    down, vertical, horizontal = split_by_gravity(axes)
    magnitude = norm(axes) - norm(axes.mean(axis=2))[:, None]
    signals = np.stack([vertical, norm(horizontal), magnitude], axis=1)
    columns = [
        shape(signals),
        _bands(vertical[:, None]),
        _bands(horizontal),
        _rhythm(vertical[:, None]),
        _rhythm(horizontal),
        _course(axes, down),
    ]
    if oriented:
        columns += [down, shape(axes), _correlations(axes)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _bands(signals: Floats) -> Floats:
    """The log of each band's share of the power of (n, signals, LENGTH), summed over the signals."""
    spectrum = power(signals * _TAPER).sum(axis=1) + NOISE_G**2 * LENGTH
    bands = np.add.reduceat(spectrum, _BAND_STARTS, axis=1)[:, :-1]
    shares: Floats = np.log(bands / bands.sum(axis=1, keepdims=True))
    return shares


def _rhythm(signals: Floats) -> Floats:
    """The highest autocorrelation at the lag of a step or a stride, that lag, and the lowest."""
    correlation = autocorrelation(signals)[:, _LAGS]
    lag_s = (_LAGS.start + correlation.argmax(axis=1)) / RATE_HZ
    return np.stack([correlation.max(axis=1), lag_s, correlation.min(axis=1)], axis=1)


def _course(axes: Floats, down: Floats) -> Floats:
    """How far the device tilts from second to second, and how evenly the motion is spread over them."""
    seconds = axes.reshape(len(axes), 3, LENGTH // _SECOND, _SECOND)
    means = seconds.mean(axis=3)
    tilts = norm(unit(means) - down[:, :, None])
    spreads = np.log(norm(rms(seconds - means[..., None])))
    return np.stack([tilts.max(axis=1), spreads.min(axis=1), np.ptp(spreads, axis=1)], axis=1)


def _correlations(axes: Floats) -> Floats:
    motion = axes - axes.mean(axis=2, keepdims=True)
    scaled = motion / rms(motion)[:, :, None]
    correlations: Floats = (scaled * np.roll(scaled, 1, axis=1)).mean(axis=2)
    return correlations
