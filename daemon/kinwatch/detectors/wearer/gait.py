"""Finds walking, and describes it in the body's own frame.

Nothing here tells left from right, so neither turning the device nor moving it to the other side changes it.
"""

import numpy as np

from kinwatch.domain.arrays import Floats, Ints
from kinwatch.motion.signals import (
    NOISE_G,
    autocorrelation,
    by_axis,
    centred,
    mean_product,
    norm,
    power,
    rms,
    shape,
    split_by_gravity,
)
from kinwatch.motion.windows import LENGTH, RATE_HZ, Windows

_MIN_SWAY_G = 0.06  # in each third of the window
_STEP_OR_STRIDE = slice(int(0.3 * RATE_HZ), int(1.6 * RATE_HZ))
_STRIDE = slice(int(0.6 * RATE_HZ), int(1.7 * RATE_HZ))
_TAPER = np.hanning(LENGTH).astype(np.float32)
_BAND_EDGES_HZ = np.r_[0.5:3:0.25, 3:6:0.5, 6:11, 12]
_BAND_STARTS = np.round(_BAND_EDGES_HZ * LENGTH / RATE_HZ).astype(int)
_FINE_POINTS = 1024
_STEP_BINS = slice(int(1.0 * _FINE_POINTS / RATE_HZ), int(3.5 * _FINE_POINTS / RATE_HZ))
_DELAYS = (2, 5, 10)  # in samples
_ALONE = np.ones((1, 1), np.float32)
_MAGNITUDE_AND_BODY = np.array([[1, 0, 0, 0], [0, 1, 1, 1]], np.float32)


def find_walking(windows: Windows, min_rhythm: float) -> Ints:
    """The windows full of motion whose autocorrelation reaches `min_rhythm`. Stairs and jogging count."""
    real, accel_g = windows.last(LENGTH)
    magnitude = norm(by_axis(accel_g))
    sway = centred(magnitude.reshape(-1, 3, LENGTH // 3))
    swaying = mean_product(sway, sway).min(axis=1) > _MIN_SWAY_G**2
    rows: Ints = np.flatnonzero(real)[swaying]
    if not len(rows):
        return rows
    correlation = autocorrelation(centred(magnitude[swaying, None]), _ALONE)
    rhythmic: Ints = rows[correlation[:, 0, _STEP_OR_STRIDE].max(axis=1) > min_rhythm]
    return rhythmic


def gait_features(accel_g: Floats) -> Floats:
    """(n, LENGTH, 3) to (n, columns), for at least one window."""
    axes = by_axis(accel_g)
    body = _body_frame(axes)
    magnitude = centred(norm(axes)[:, None])  # which also hides a sensor's calibration
    signals = np.concatenate(
        [body[:, :2], np.abs(body[:, 2:]), norm(body[:, 1:])[:, None], magnitude], axis=1
    )
    bands = np.add.reduceat(power(body * _TAPER) + NOISE_G**2 * LENGTH, _BAND_STARTS, axis=2)[:, :, :-1]
    columns = [shape(signals), np.log(bands).reshape(len(body), -1), _pace(body, magnitude), _interplay(body)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _body_frame(axes: Floats) -> Floats:
    """Motion along gravity, along the main swing, and across both: (n, 3, LENGTH)."""
    down, vertical, horizontal = split_by_gravity(axes)
    swing = np.linalg.eigh(horizontal @ horizontal.transpose(0, 2, 1)).eigenvectors[:, :, -1]
    # An eigenvector has no sign. Forward is the way that goes with a rise in the vertical.
    agreement = np.vecdot((swing[:, None] @ horizontal)[:, 0], np.gradient(vertical, axis=1))
    forward = np.where(agreement[:, None] < 0, -swing, swing)
    level = np.stack([forward, np.cross(down, forward)], axis=1) @ horizontal
    return np.concatenate([vertical[:, None], level], axis=1)


def _pace(body: Floats, magnitude: Floats) -> Floats:
    """How regular the steps and the strides are, and the logs of step rate and stride time."""
    both = np.concatenate([magnitude, body], axis=1)
    steps, strides = autocorrelation(both, _MAGNITUDE_AND_BODY).swapaxes(0, 1)
    step_bin = _STEP_BINS.start + power(magnitude[:, 0] * _TAPER, _FINE_POINTS)[:, _STEP_BINS].argmax(axis=1)
    stride_lag = _STRIDE.start + (steps + strides)[:, _STRIDE].argmax(axis=1)
    regularity = [steps[:, _STEP_OR_STRIDE].max(axis=1), strides[:, _STRIDE].max(axis=1)]
    return np.stack([*regularity, np.log(step_bin), np.log(stride_lag)], axis=1)


def _interplay(body: Floats) -> Floats:
    """Third moments and delayed correlations of the three directions: the timing that a spectrum loses."""
    scaled = body / rms(body)[:, :, None]
    plane, sideways = scaled[:, :2], scaled[:, 2]
    at_once = mean_product(plane[:, 0], plane[:, 1])
    moments = mean_product(plane[:, :, None], (scaled * scaled)[:, None])
    delayed = [np.vecdot(plane[:, :, None, delay:], plane[:, None, :, :-delay]) / LENGTH for delay in _DELAYS]
    sway = [mean_product(sideways[:, delay:], sideways[:, :-delay]) for delay in _DELAYS]
    return np.concatenate(
        [each.reshape(len(body), -1) for each in (at_once, moments, *delayed, *sway)], axis=1
    )
