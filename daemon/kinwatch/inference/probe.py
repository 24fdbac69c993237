"""A bundle's test vectors: made-up motion that wakes every model, and gives away nothing of the resident."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.windows import RATE_HZ

_TOLERANCE = 1e-3
# Another processor rounds features differently, and a tree that is on the edge then takes its other branch.
_MIN_SHARE_AGREEING = 0.9


def probe_motion() -> Floats:
    """Standing, then steps with an impact every four seconds, then lying: (n, 3) in g."""
    time_s = np.arange(30 * RATE_HZ) / RATE_HZ
    accel_g = np.random.default_rng(0).normal(0, 0.01, (len(time_s), 3))
    accel_g += np.where(time_s[:, None] < 24, [0.1, -0.98, 0.15], [0.95, 0.1, 0.3])
    stepping = (time_s > 5) & (time_s < 24)
    accel_g += np.outer(stepping * np.sin(2 * np.pi * 1.8 * time_s), [0.12, 0.3, 0.08])
    for impact_s in (16, 20, 24):
        accel_g += np.outer(np.exp(-(((time_s - impact_s) / 0.05) ** 2)), [2.5, -2.0, 1.5])
    return (np.round(accel_g * 1024) / 1024).astype(np.float32)


def agree(scores: Floats, expected: Floats) -> bool:
    if scores.shape != expected.shape:
        return False
    close = np.isclose(scores, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
    return bool(close.all(axis=1).mean() >= _MIN_SHARE_AGREEING)
