"""Finds walking, and describes it in the body's own frame.

Nothing here tells left from right, so neither turning the device nor moving it to the other side changes it.
"""

import numpy as np

from kinwatch.arrays import Floats, Ints
from kinwatch.inference.signals import NOISE_G, autocorrelation, norm, power, rms, shape, split_by_gravity
from kinwatch.inference.windows import LENGTH, RATE_HZ, Windows

_MIN_SWAY_G = 0.06  # in each third of the window
_STEP_OR_STRIDE = slice(int(0.3 * RATE_HZ), int(1.6 * RATE_HZ))
_STRIDE = slice(int(0.6 * RATE_HZ), int(1.7 * RATE_HZ))
_TAPER = np.hanning(LENGTH).astype(np.float32)
_BAND_EDGES_HZ = np.r_[0.5:3:0.25, 3:6:0.5, 6:11, 12]
_BAND_STARTS = np.round(_BAND_EDGES_HZ * LENGTH / RATE_HZ).astype(int)
_FINE_POINTS = 1024
_STEP_BINS = slice(int(1.0 * _FINE_POINTS / RATE_HZ), int(3.5 * _FINE_POINTS / RATE_HZ))
_DELAYS = (2, 5, 10)  # in samples


def find_walking(windows: Windows, min_rhythm: float) -> Ints:
    """The windows full of motion whose autocorrelation reaches `min_rhythm`. Stairs and jogging count."""
    real, accel_g = windows.last(LENGTH)
    magnitude = np.sqrt(np.einsum("nsa,nsa->ns", accel_g, accel_g))
    swaying = magnitude.reshape(-1, 3, LENGTH // 3).std(axis=2).min(axis=1) > _MIN_SWAY_G
    rows = np.flatnonzero(real)[swaying]
    if not len(rows):
        return rows
    centred = magnitude[swaying] - magnitude[swaying].mean(axis=1, keepdims=True)
    rhythmic: Ints = rows[autocorrelation(centred[:, None])[:, _STEP_OR_STRIDE].max(axis=1) > min_rhythm]
    return rhythmic


def gait_features(accel_g: Floats) -> Floats:
    """(n, LENGTH, 3) to (n, columns), for at least one window."""
    axes = np.ascontiguousarray(accel_g.transpose(0, 2, 1))
    body = _body_frame(axes)
    magnitude = norm(axes)[:, None]
    magnitude -= magnitude.mean(axis=2, keepdims=True)  # which also hides a sensor's calibration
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
    agreement = ((swing[:, None] @ horizontal)[:, 0] * np.gradient(vertical, axis=1)).sum(axis=1)
    forward = np.where(agreement[:, None] < 0, -swing, swing)
    level = np.stack([forward, np.cross(down, forward)], axis=1) @ horizontal
    return np.concatenate([vertical[:, None], level], axis=1)


def _pace(body: Floats, magnitude: Floats) -> Floats:
    """How regular the steps and the strides are, and the logs of step rate and stride time."""
    steps, strides = autocorrelation(magnitude), autocorrelation(body)
    step_bin = _STEP_BINS.start + power(magnitude[:, 0] * _TAPER, _FINE_POINTS)[:, _STEP_BINS].argmax(axis=1)
    stride_lag = _STRIDE.start + (steps + strides)[:, _STRIDE].argmax(axis=1)
    regularity = [steps[:, _STEP_OR_STRIDE].max(axis=1), strides[:, _STRIDE].max(axis=1)]
    return np.stack([*regularity, np.log(step_bin), np.log(stride_lag)], axis=1)


def _interplay(body: Floats) -> Floats:
    """Third moments and delayed correlations of the three directions: the timing that a spectrum loses."""
    scaled = body / rms(body)[:, :, None]
    plane, sideways = scaled[:, :2], scaled[:, 2]
    at_once = (plane[:, 0] * plane[:, 1]).mean(axis=1)
    moments = plane @ (scaled * scaled).transpose(0, 2, 1) / LENGTH
    delayed = [plane[:, :, delay:] @ plane[:, :, :-delay].transpose(0, 2, 1) / LENGTH for delay in _DELAYS]
    sway = [(sideways[:, delay:] * sideways[:, :-delay]).mean(axis=1) for delay in _DELAYS]
    return np.column_stack([each.reshape(len(body), -1) for each in (at_once, moments, *delayed, *sway)])
