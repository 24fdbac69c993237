"""Jänicke's features: four for each dimension of 128 samples at 32 Hz."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.activity_features import LENGTH
from kinwatch.inference.windows import RATE_HZ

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
