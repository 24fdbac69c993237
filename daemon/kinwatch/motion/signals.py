"""Measures that the features share. Signals are (n, signals, samples), in g.

Sums are written as products, which take a third of the time of `ndarray.mean` on rows this short.
"""

from functools import cache
from typing import Any

import numpy as np

from kinwatch.domain.arrays import Floats, Ints

NOISE_G = 0.004  # a step of a coarse sensor: differences below it say nothing about the person
MAX_LAG = 100


def by_axis(accel_g: Floats) -> Floats:
    """(n, samples, 3) as signals."""
    return np.ascontiguousarray(accel_g.transpose(0, 2, 1))


def split_by_gravity(axes: Floats) -> tuple[Floats, Floats, Floats]:
    """Gravity's direction, and the motion along it and across it: (n, 3), (n, samples), (n, 3, samples)."""
    gravity = mean(axes)
    motion = axes - gravity[:, :, None]
    down = unit(gravity)
    vertical = down[:, None] @ motion
    motion -= down[:, :, None] * vertical
    return down, vertical[:, 0], motion


def shape(signals: Floats) -> Floats:
    """Spread, skew, kurtosis, roughness, skew of the slope and seven quantiles: (n, 12 * signals)."""
    scaled = centred(signals)
    spread = rms(scaled)
    scaled /= spread[:, :, None]
    squares, steps = scaled * scaled, scaled[:, :, 1:] - scaled[:, :, :-1]
    roughness = rms(steps)
    step_skew = mean_product(steps * steps, steps) / roughness**3
    moments = [np.log(spread), mean_product(squares, scaled), np.log(rms(squares)), roughness, step_skew]
    quantiles = np.sort(signals).take(_quantile_ranks(signals.shape[2]), axis=2)
    return np.concatenate(
        [*moments, quantiles.swapaxes(1, 2).reshape(len(signals), 7 * signals.shape[1])], axis=1
    )


def autocorrelation(motion: Floats, groups: Floats) -> Floats:
    """Of each group of centred signals taken together, at each lag below MAX_LAG: (n, groups, MAX_LAG).

    `groups` is (groups, signals), with ones for each group's members.
    """
    samples = motion.shape[2]
    # So that no lag wraps round. Left to pad for itself, NumPy transforms one row at a time.
    padded = np.zeros((*motion.shape[:2], samples + MAX_LAG), motion.dtype)
    padded[:, :, :samples] = motion
    covariance: Floats = np.fft.irfft(groups @ power(padded), samples + MAX_LAG)[:, :, :MAX_LAG]
    correlation: Floats = covariance / (covariance[:, :, :1] + NOISE_G**2 * samples)
    return correlation


def power(signals: Floats, points: int | None = None) -> Floats:
    points = points or signals.shape[-1]
    # Unless it is asked to normalise, NumPy transforms float32 by way of float64.
    squares: Floats = np.square(np.abs(np.fft.rfft(signals, points, norm="forward")))
    squares *= points**2
    return squares


def mean(signals: Floats) -> Floats:
    """Along the last axis, as are the next three."""
    means: Floats = signals @ _even_weights(signals.shape[-1], signals.dtype)
    return means


def mean_product(one: Floats, other: Floats) -> Floats:
    means: Floats = np.vecdot(one, other) / one.shape[-1]
    return means


def centred(signals: Floats) -> Floats:
    return signals - mean(signals)[..., None]


def rms(signals: Floats) -> Floats:
    """Never below NOISE_G, so that it is safe to divide by."""
    size: Floats = np.sqrt(mean_product(signals, signals) + NOISE_G**2)
    return size


def dot(one: Floats, other: Floats) -> Floats:
    """Of vectors that run along the second axis, as do those of the next two."""
    products: Floats = np.einsum("na...,na...->n...", one, other)
    return products


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats, least: float = NOISE_G) -> Floats:
    return vectors / np.maximum(norm(vectors), least)[:, None]


@cache
def _even_weights(samples: int, dtype: np.dtype[Any]) -> Floats:
    return np.full(samples, 1 / samples, dtype)


@cache
def _quantile_ranks(samples: int) -> Ints:
    tenth, quarter, half = (samples // parts for parts in (10, 4, 2))
    return np.array([0, tenth, quarter, half, -1 - quarter, -1 - tenth, -1])
