"""Measures that the activity and gait features share. Signals are (n, signals, samples), in g."""

import numpy as np

from kinwatch.arrays import Floats

NOISE_G = 0.004  # a step of a coarse sensor: differences below it say nothing about the person
MAX_LAG = 100


def split_by_gravity(axes: Floats) -> tuple[Floats, Floats, Floats]:
    """Gravity's direction, and the motion along it and across it: (n, 3), (n, samples), (n, 3, samples)."""
    gravity = axes.mean(axis=2)
    motion = axes - gravity[:, :, None]
    down = unit(gravity)
    vertical = (down[:, None] @ motion)[:, 0]
    return down, vertical, motion - down[:, :, None] * vertical[:, None]


def shape(signals: Floats) -> Floats:
    """Spread, skew, kurtosis, roughness, skew of the slope and seven quantiles: (n, 12 * signals)."""
    centred = signals - signals.mean(axis=2, keepdims=True)
    spread = rms(centred)
    scaled = centred / spread[:, :, None]
    squares = scaled * scaled
    steps = np.diff(scaled, axis=2)
    roughness = rms(steps)
    step_skew = (steps * steps * steps).mean(axis=2) / roughness**3
    moments = [np.log(spread), (squares * scaled).mean(axis=2), np.log(rms(squares)), roughness, step_skew]
    tenth, quarter, half = (signals.shape[2] // parts for parts in (10, 4, 2))
    quantiles = np.sort(signals, axis=2)[:, :, [0, tenth, quarter, half, -1 - quarter, -1 - tenth, -1]]
    return np.concatenate([*moments, *quantiles.transpose(2, 0, 1)], axis=1)


def autocorrelation(centred: Floats) -> Floats:
    """Of the signals taken together, at each lag below MAX_LAG: (n, MAX_LAG)."""
    samples = centred.shape[2]
    padded = samples + MAX_LAG  # so that no lag wraps round
    covariance: Floats = np.fft.irfft(power(centred, padded).sum(axis=1), padded)[:, :MAX_LAG]
    return covariance / (covariance[:, :1] + NOISE_G**2 * samples)


def power(signals: Floats, points: int | None = None) -> Floats:
    spectrum = np.fft.rfft(signals, points)
    squares: Floats = spectrum.real**2 + spectrum.imag**2
    return squares


def rms(signals: Floats) -> Floats:
    """Along the last axis, and never below NOISE_G, so that it is safe to divide by."""
    size: Floats = np.sqrt((signals * signals).mean(axis=-1) + NOISE_G**2)
    return size


def norm(vectors: Floats) -> Floats:
    """The lengths of vectors that run along the second axis."""
    lengths: Floats = np.sqrt((vectors * vectors).sum(axis=1))
    return lengths


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(norm(vectors), NOISE_G)[:, None]
