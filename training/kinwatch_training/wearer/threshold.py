"""Sets the test for a stranger from the owner's held-out scores, so that it seldom fires for the owner."""

import math
from dataclasses import dataclass

import numpy as np

from kinwatch.detectors.wearer.detector import SequentialTest, weigh
from kinwatch.domain.arrays import Floats, Ints
from kinwatch.domain.time import HOUR_S

BUDGET_S = 168 * HOUR_S  # worn time for each false notice
LIMIT = 0.3  # of one window's evidence
_OWNER_QUANTILE = 0.65
# A sitting is far more like itself than like another day, so its own scores would set neutral too low.
_MIN_NEUTRAL = -0.1
_MIN_THRESHOLD = 2.5  # a few odd steps are never enough
_CEILING = 2.0
_REPEATS = 30.0
_TAIL_PEAKS = 8


@dataclass(frozen=True)
class Calibration:
    """The settings of the test for a change of wearer, and how it did on the owner's own data."""

    neutral: float  # the ratio that is evidence for neither side
    test: SequentialTest
    groups_noticed: int  # how many of the groups held out would have had a notice


def calibrate_sitting(ratios: Floats) -> Calibration:
    """One sitting says nothing of a rate for each week, so the threshold just clears what it reached."""
    neutral = max(float(np.quantile(ratios, _OWNER_QUANTILE)), _MIN_NEUTRAL)
    peaks = excursion_peaks(np.clip(ratios - neutral, -LIMIT, LIMIT))
    threshold = max(1.2 * float(peaks.max(initial=0)), _MIN_THRESHOLD)
    return Calibration(neutral, SequentialTest([threshold], _CEILING), 0)


def calibrate(ratios: Floats, times_s: Floats, groups: Ints, worn_s: float) -> Calibration:
    """Groups are days, as a rule. No single one decides anything: it may hold a limp, or a borrower."""
    members = [groups == group for group in np.unique(groups)]
    typical = np.median([np.quantile(ratios[rows], _OWNER_QUANTILE) for rows in members])
    neutral = max(float(typical), _MIN_NEUTRAL)
    evidence = np.clip(ratios - neutral, -LIMIT, LIMIT) * _weights(times_s)
    peaks = [excursion_peaks(evidence[rows]) for rows in members]
    highest = np.sort([each.max(initial=0) for each in peaks])
    tamed = np.minimum(np.concatenate(peaks), highest[-2])
    threshold = max(budget_threshold(tamed, worn_s), _MIN_THRESHOLD)
    test = SequentialTest([threshold], _CEILING, repeats=_REPEATS)
    return Calibration(neutral, test, int(np.sum(highest > threshold)))


def excursion_peaks(evidence: Floats) -> Floats:
    """How high the detector's sum climbs each time that it leaves zero."""
    totals = np.cumsum(np.r_[0.0, evidence])
    sums = totals - np.minimum.accumulate(totals)
    peaks: Floats = np.maximum.reduceat(sums, np.flatnonzero(sums == 0))
    return peaks[peaks > 0]


def budget_threshold(peaks: Floats, worn_s: float) -> float:
    """The height that one peak in BUDGET_S would pass, given that such peaks have an exponential tail."""
    base, *tail = np.sort(np.r_[np.zeros(_TAIL_PEAKS + 1), peaks])[-_TAIL_PEAKS - 1 :]
    return float(base + (np.mean(tail) - base) * math.log(_TAIL_PEAKS * BUDGET_S / worn_s))


def _weights(times_s: Floats) -> Floats:
    weights, recent = np.empty(len(times_s)), 0.0
    for index, elapsed_s in enumerate(np.diff(times_s, prepend=times_s[0]).tolist()):
        weights[index], recent = weigh(recent, elapsed_s, _REPEATS)
    return weights
