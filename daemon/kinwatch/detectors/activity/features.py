"""Features of four seconds of motion: kinwatch's own, and those of Jänicke's paper."""

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.motion.signals import (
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
from kinwatch.motion.windows import RATE_HZ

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
    """The correlation of each axis with the one before it."""
    motion = centred(axes)
    scaled = motion / rms(motion)[:, :, None]
    return mean_product(scaled, scaled[:, [2, 0, 1]])


PAPER_RATE_HZ = 32
PAPER_LENGTH = LENGTH * PAPER_RATE_HZ // RATE_HZ
HIGH_PASS_HZ = 1.0  # the paper names no cut-off

_POSITIONS = np.arange(PAPER_LENGTH) * RATE_HZ / PAPER_RATE_HZ
_BEFORE = _POSITIONS.astype(int)
_PASSED = np.fft.rfftfreq(PAPER_LENGTH, 1 / PAPER_RATE_HZ) >= HIGH_PASS_HZ


def paper_features(accel_g: Floats, *, magnitude: bool = True, high_pass: bool = True) -> Floats:
    """(n, LENGTH, 3) to (n, 16), or (n, 12) with no magnitude. The options are the steps of its Table 1."""
    axes = accel_g.transpose(0, 2, 1)
    before, after = axes[:, :, _BEFORE], axes[:, :, _BEFORE + 1]
    signals = before + (after - before) * (_POSITIONS - _BEFORE)
    if magnitude:
        signals = np.concatenate([signals, np.linalg.norm(signals, axis=1, keepdims=True)], axis=1)
    spectral = _high_passed(signals) if high_pass else _energy_and_entropy(signals)
    return np.concatenate([signals.mean(axis=2), signals.std(axis=2, ddof=1), *spectral], axis=1)


def _high_passed(signals: Floats) -> tuple[Floats, Floats]:
    coefficients = np.abs(np.fft.rfft(signals))[:, :, _PASSED]
    return coefficients.mean(axis=2), coefficients.std(axis=2, ddof=1)


def _energy_and_entropy(signals: Floats) -> tuple[Floats, Floats]:
    coefficients = np.abs(np.fft.fft(signals)) + 1e-12
    shares = coefficients / coefficients.sum(axis=2, keepdims=True)
    return (coefficients**2).mean(axis=2), -(shares * np.log(shares)).sum(axis=2) / np.log(PAPER_LENGTH)
