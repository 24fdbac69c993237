"""The motion around an impact, as numbers that do not depend on the device or on how it is turned.

Only lengths and angles are used, so turning changes nothing. Every device is first made as poor as the
poorest: capped at 2 g, smoothed, and with a floor under each measure of stillness. The everyday data comes
from such a device, so a classifier that saw more would take any harder knock for a fall.
"""

import numpy as np

from kinwatch.arrays import Floats, Ints
from kinwatch.inference.fall_impacts import REACH, dot, length
from kinwatch.inference.windows import RATE_HZ

_CEILING_G = 2.0
_STEP_HZ = RATE_HZ // 2  # the rate after smoothing
_TIMES_S = np.arange(-REACH, REACH, 2) / RATE_HZ  # of each step, from the impact
# Short near the impact, where the order of events tells most.
_BIN_STARTS = np.searchsorted(
    _TIMES_S, [-2, -1.52, -1.12, -0.8, -0.56, -0.36, -0.2, -0.08, 0.12, 0.28, 0.48, 0.72, 1.04, 1.48]
)
_BIN_WIDTHS = np.diff(_BIN_STARTS, append=len(_TIMES_S)).astype(np.float32)
_PHASES_S = ((-2, -0.6), (-1, 0), (-0.4, 0.4), (0, 1), (-0.8, 0.8), (0.8, 2), (-2, 2))
_BAND_STARTS_HZ = (0.5, 1.5, 2.5, 3.5, 5, 7, 9)


def _during(from_s: float, to_s: float) -> slice:
    return slice(*np.searchsorted(_TIMES_S, [from_s, to_s]))


def _smoother(width_s: float) -> Floats:
    """A Gaussian filter and the step down to _STEP_HZ, as one matrix: (steps, samples)."""
    apart = (np.arange(-REACH, REACH) / RATE_HZ - _TIMES_S[:, None]) / width_s
    weights = np.where(np.abs(apart) < 4, np.exp(-(apart**2) / 2), 0)
    matrix: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix


def _integrator() -> Floats:
    """Acceleration in g to speed in m/s around the impact. It leaks, so that no offset builds up."""
    span = _during(-1.2, 0.8)
    ago_s = _TIMES_S[span] - _TIMES_S[:, None]
    counted = (ago_s >= 0) & (_TIMES_S[:, None] >= _TIMES_S[span.start])
    return np.where(counted, np.exp(-ago_s) * 9.81 / _STEP_HZ, 0).astype(np.float32)


_FINE, _COARSE, _TO_SPEED = _smoother(0.02), _smoother(0.16), _integrator()
_PHASES = [_during(*phase_s) for phase_s in _PHASES_S]
_BEFORE, _AFTER, _AROUND = _during(-1.8, -1), _during(1.1, 2), _during(-1, 1)
_TAPER = np.hanning(_AROUND.stop - _AROUND.start).astype(np.float32)[:, None]
_BAND_STARTS = np.searchsorted(np.fft.rfftfreq(len(_TAPER), 1 / _STEP_HZ), _BAND_STARTS_HZ)


def impact_features(clips_g: Floats, unseen: Ints) -> Floats:
    """One float32 row for each of at least one clip, as `find_impacts` cuts them."""
    size_g = length(clips_g)
    capped_g = clips_g * (_CEILING_G / np.maximum(size_g, _CEILING_G))[..., None]
    accel_g, gravity_g = _FINE @ capped_g, _COARSE @ capped_g
    excess_g = np.minimum(size_g, _CEILING_G) @ _FINE.T - 1
    up = _unit(gravity_g)
    up_before, up_after = (_unit(accel_g[:, span].mean(axis=1, keepdims=True)) for span in (_BEFORE, _AFTER))
    vertical_g = dot(accel_g, up)
    jerk_g, turning = _change(accel_g), _change(up)
    channels = [
        excess_g,
        vertical_g,
        _log(length(accel_g - vertical_g[..., None] * up), 0.05),
        _log(jerk_g, 0.03),
        _log(turning, 0.01),
        dot(up, up_before),
        dot(up, up_after),
        length(gravity_g),
    ]
    unrest_g = np.abs(excess_g - excess_g[:, _AFTER].mean(axis=1, keepdims=True))
    columns = [
        *(_bin_means(channel) for channel in channels),
        np.maximum.reduceat(excess_g, _BIN_STARTS, axis=1),
        np.minimum.reduceat(excess_g, _BIN_STARTS, axis=1),
        _log(_bin_means(unrest_g), 0.02),
        *(_phase(excess_g[:, span], accel_g[:, span], jerk_g[:, span], turning[:, span]) for span in _PHASES),
        *(_descent(rise_g) for rise_g in (excess_g, vertical_g - 1, dot(accel_g, up_before) - 1)),
        _rhythm((accel_g - gravity_g)[:, _AROUND]),
        dot(up_before, up_after),
        unseen[:, None] / REACH,
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _phase(excess_g: Floats, accel_g: Floats, jerk_g: Floats, turning: Floats) -> Floats:
    """How violent one span of time is."""
    return np.column_stack(
        [
            _log(excess_g.std(axis=1), 0.02),
            excess_g.min(axis=1),
            (2 * excess_g - 0.8).clip(0, 1).mean(axis=1),  # the share of time spent pressed hard
            (-3 * excess_g - 0.6).clip(0, 1).mean(axis=1),  # and nearly weightless
            _log(length(accel_g - accel_g.mean(axis=1, keepdims=True)).mean(axis=1), 0.03),
            _log(np.abs(np.diff(excess_g)).mean(axis=1), 0.01),
            _log(jerk_g.mean(axis=1), 0.03),
            _log(jerk_g.max(axis=1), 0.03),
            _log(turning.mean(axis=1), 0.01),
        ]
    )


def _descent(rise_g: Floats) -> Floats:
    speed_m_s = rise_g @ _TO_SPEED
    return np.column_stack([speed_m_s.min(axis=1), speed_m_s.max(axis=1), speed_m_s[:, -1]])


def _rhythm(motion_g: Floats) -> Floats:
    """A shaken hand is as violent as a fall, but keeps to one pace and to one line."""
    tapered_g = motion_g * _TAPER
    power = (np.abs(np.fft.rfft(tapered_g, axis=1)) ** 2).sum(axis=2)
    shares = power / (power.sum(axis=1, keepdims=True) + 1)
    scatter = tapered_g.transpose(0, 2, 1) @ tapered_g
    straightness = (scatter**2).sum(axis=(1, 2)) / (np.trace(scatter, axis1=1, axis2=2) + 0.01) ** 2
    bands = np.add.reduceat(shares, _BAND_STARTS, axis=1)
    return np.column_stack([np.sqrt(bands), shares.max(axis=1), (shares**2).sum(axis=1), straightness])


def _bin_means(channel: Floats) -> Floats:
    means: Floats = np.add.reduceat(channel, _BIN_STARTS, axis=1) / _BIN_WIDTHS
    return means


def _change(vectors: Floats) -> Floats:
    return length(np.diff(vectors, axis=1, prepend=vectors[:, :1]))


def _unit(vectors: Floats) -> Floats:
    return vectors / (length(vectors)[..., None] + 1e-3)


def _log(values: Floats, floor: float) -> Floats:
    """The floor hides a sensor's noise and rounding."""
    logs: Floats = np.log(values + floor)
    return logs
