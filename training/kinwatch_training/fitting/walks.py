"""The walking in a person's recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.gait import find_walking, gait_features
from kinwatch.inference.windows import HOP, RATE_HZ, Windows
from kinwatch_training.stretches import Stretch

_ENOUGH = 20_000
_WINDOWS_AT_ONCE = 512
_REAL_TIME_S = 1e9  # in 2001. An earlier stamp counts from when a logger was started


@dataclass(frozen=True)
class Walks:
    """Walking windows in order of time."""

    times_s: Floats  # of their ends
    features: Floats
    searched_s: float  # how much of the recordings they were found in


def latest_walks(stretches: Sequence[Stretch], min_rhythm: float) -> Walks:
    """Searches back from the end, and stops soon after _ENOUGH windows."""
    times_s, features, searched_s = [], [], 0.0
    for ends_s, windows in _batches_backwards(stretches):
        searched_s += len(windows) * HOP / RATE_HZ
        if len(walking := find_walking(windows, min_rhythm)):
            times_s.append(ends_s[walking])
            features.append(gait_features(windows.accel_g[walking]))
            if sum(map(len, times_s)) >= _ENOUGH:
                break
    if not times_s:
        return Walks(np.empty(0), np.empty((0, 0)), searched_s)
    order = np.argsort(np.concatenate(times_s), kind="stable")
    return Walks(np.concatenate(times_s)[order], np.concatenate(features)[order], searched_s)


def _end_to_end(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """In order of time. Files that each count from 0 hold different walks, which must not be shuffled.

    Real times are left alone: where they overlap, two files hold the same walk.
    """
    free_s = -np.inf
    for stretch in sorted(stretches, key=lambda stretch: stretch.start_s):
        start_s = max(stretch.start_s, free_s) if stretch.start_s < _REAL_TIME_S else stretch.start_s
        free_s = start_s + stretch.duration_s
        yield replace(stretch, start_s=start_s)


def _batches_backwards(stretches: Sequence[Stretch]) -> Iterator[tuple[Floats, Windows]]:
    for stretch in reversed(list(_end_to_end(stretches))):
        windows = stretch.windows()
        ends_s = stretch.start_s + np.arange(1, len(windows) + 1) * HOP / RATE_HZ
        for start in reversed(range(0, len(windows), _WINDOWS_AT_ONCE)):
            yield ends_s[start : start + _WINDOWS_AT_ONCE], windows[start : start + _WINDOWS_AT_ONCE]
