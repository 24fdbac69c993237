"""What four seconds of motion look like to the tree classifier."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.windows import RATE_HZ

LENGTH = 4 * RATE_HZ
BAND_EDGES_HZ = (0.25, 0.75, 1.25, 1.75, 2.25, 2.75, 3.5, 4.5, 6.0, 9.0, 15.0)
NOISE_G = 0.004  # a step of a coarse sensor: differences below it say nothing about the person

_SECOND = RATE_HZ
_LAGS = slice(int(0.3 * RATE_HZ), int(1.6 * RATE_HZ))  # from a running step to a slow stride
_PADDED = 320  # long enough that those lags do not wrap round
_TAPER = np.hanning(LENGTH).astype(np.float32)
_BAND_STARTS = (np.array(BAND_EDGES_HZ) * LENGTH / RATE_HZ).astype(int)
_QUANTILES = [0, LENGTH // 10, LENGTH // 4, LENGTH // 2, -1 - LENGTH // 4, -1 - LENGTH // 10, -1]


def activity_features(accel_g: Floats, *, oriented: bool) -> Floats:
    """(n, LENGTH, 3) to (n, columns). Unless `oriented`, they are the same however the device is turned."""
    axes = np.ascontiguousarray(accel_g.transpose(0, 2, 1))
    gravity = axes.mean(axis=2)
    motion = axes - gravity[:, :, None]
    down = _unit(gravity)
    vertical = (down[:, None] @ motion)[:, 0]
    horizontal = motion - down[:, :, None] * vertical[:, None]
    signals = np.stack([vertical, _norm(horizontal), _norm(axes) - _norm(gravity)[:, None]], axis=1)
    columns = [
        _shape(signals),
        _bands(vertical[:, None]),
        _bands(horizontal),
        _rhythm(vertical[:, None]),
        _rhythm(horizontal),
        _course(axes, down),
    ]
    if oriented:
        columns += [down, _shape(axes), _correlations(motion)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _shape(signals: Floats) -> Floats:
    """Spread, skew, kurtosis, roughness and quantiles of each of (n, signals, LENGTH)."""
    centred = signals - signals.mean(axis=2, keepdims=True)
    spread = _rms(centred)
    scaled = centred / spread[:, :, None]
    squares = scaled * scaled
    steps = np.diff(scaled, axis=2)
    roughness = _rms(steps)
    step_skew = (steps * steps * steps).mean(axis=2) / roughness**3
    moments = [np.log(spread), (squares * scaled).mean(axis=2), np.log(_rms(squares)), roughness, step_skew]
    quantiles = np.sort(signals, axis=2)[:, :, _QUANTILES]
    return np.concatenate([*moments, *quantiles.transpose(2, 0, 1)], axis=1)


def _bands(signals: Floats) -> Floats:
    """The log of each band's share of the power of (n, signals, LENGTH), summed over the signals."""
    power = _power(signals * _TAPER, LENGTH) + NOISE_G**2 * LENGTH
    bands = np.add.reduceat(power, _BAND_STARTS, axis=1)[:, :-1]
    shares: Floats = np.log(bands / bands.sum(axis=1, keepdims=True))
    return shares


def _rhythm(signals: Floats) -> Floats:
    """The highest autocorrelation at the lag of a step or a stride, that lag, and the lowest."""
    covariance = np.fft.irfft(_power(signals, _PADDED), _PADDED)
    correlation = covariance[:, _LAGS] / (covariance[:, :1] + NOISE_G**2 * LENGTH)
    lag_s = (_LAGS.start + correlation.argmax(axis=1)) / RATE_HZ
    return np.stack([correlation.max(axis=1), lag_s, correlation.min(axis=1)], axis=1)


def _course(axes: Floats, down: Floats) -> Floats:
    """How far the device tilts from second to second, and how evenly the motion is spread over them."""
    seconds = axes.reshape(len(axes), 3, LENGTH // _SECOND, _SECOND)
    means = seconds.mean(axis=3)
    tilts = _norm(_unit(means) - down[:, :, None])
    spreads = np.log(_norm(_rms(seconds - means[..., None])))
    return np.stack([tilts.max(axis=1), spreads.min(axis=1), np.ptp(spreads, axis=1)], axis=1)


def _correlations(motion: Floats) -> Floats:
    scaled = motion / _rms(motion)[:, :, None]
    correlations: Floats = (scaled * np.roll(scaled, 1, axis=1)).mean(axis=2)
    return correlations


def _power(signals: Floats, points: int) -> Floats:
    spectrum = np.fft.rfft(signals, points)
    power: Floats = (spectrum.real**2 + spectrum.imag**2).sum(axis=1)
    return power


def _rms(signals: Floats) -> Floats:
    rms: Floats = np.sqrt((signals * signals).mean(axis=-1) + NOISE_G**2)
    return rms


def _norm(vectors: Floats) -> Floats:
    norm: Floats = np.sqrt((vectors * vectors).sum(axis=1))
    return norm


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(_norm(vectors), NOISE_G)[:, None]
