"""A threshold for a rate of false alarms that the data may be too short to show."""

import numpy as np

from kinwatch.domain.arrays import Floats

_TAIL = 20  # the highest peaks, which the tail is fitted to


def counted_level(peaks: Floats, count: float) -> float:
    """The level that `count` of these very peaks exceed."""
    return float(np.interp(count, np.arange(len(peaks)), np.sort(peaks)[::-1]))


def exceeded_level(peaks: Floats, expected: float) -> float:
    """The level that `expected` of as many fresh, independent peaks would exceed.

    Where the data holds too few such peaks to count, its tail is taken to be exponential.
    """
    highest_first = np.sort(peaks)[::-1]
    tail = min(_TAIL, len(peaks) // 2)
    if expected >= tail:
        return counted_level(peaks, expected)
    foot = highest_first[tail]
    return float(foot + (highest_first[:tail] - foot).mean() * np.log(tail / expected))
