"""The owner's walk, and how much evidence against it is too much. No labels are needed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.clock import HOUR_S
from kinwatch.inference.part import Part
from kinwatch.inference.wearer import POINT_STEP, GaitSpace, Points, remoteness
from kinwatch.inference.windows import LENGTH, RATE_HZ
from kinwatch.phrases import counted, duration
from kinwatch_training.fitting.examples import spread
from kinwatch_training.fitting.fitted import Fitted, TooLittleDataError
from kinwatch_training.fitting.walks import Walks, latest_walks
from kinwatch_training.progress import Progress, quietly
from kinwatch_training.stretches import Stretch

MIN_WINDOWS = 60
BUDGET_S = 168 * HOUR_S  # worn time for each false notice
_TASK = "Learning the owner's walk"
_SEARCHED = 20_000
_KEPT = 1500
_BATCH = 1000

_DAY_APART_S = 18 * HOUR_S
_MAX_DAY_SHARE = 0.8  # with more of the walking on one day, the others say too little
_PARTS_OF_A_SITTING = 10

_OWNER_QUANTILE = 0.7
# One sitting is far more like itself than like another day, so its own scores would set neutral too low.
_MIN_NEUTRAL = -0.1
_LIMIT = 0.15
_MIN_THRESHOLD = 15 * _LIMIT  # a few odd steps are never enough
_CEILING = 2.0
_PEAKS = 8
_SAME_WINDOW = 3.0


def fit_wearer(
    stretches: Sequence[Stretch], cohort: Part, *, seed: int = 0, progress: Progress = quietly
) -> Fitted:
    """Nothing here is random: `seed` is taken because every fit takes one."""
    progress(_TASK, 0.0)
    walks = latest_walks(stretches, _SEARCHED)
    if len(walks.times_s) < MIN_WINDOWS:
        raise TooLittleDataError(
            f"telling wearers apart needs {MIN_WINDOWS} s of steady walking, and there are "
            f"{len(walks.times_s)} s; record a few walks, on several days if you can"
        )
    progress(_TASK, 0.6)
    points = GaitSpace(cohort.arrays).place(walks.features)
    others = cohort.arrays["points"][_not_the_owner(cohort, points)]
    days = _days(walks.times_s)
    groups = days if days.any() else np.arange(len(days)) * _PARTS_OF_A_SITTING // len(days)
    kept = spread(len(points), _KEPT)
    ratios = _held_out_ratios(points, walks.times_s, groups, kept, Points(others * POINT_STEP))
    neutral = max(float(np.quantile(ratios, _OWNER_QUANTILE)), _MIN_NEUTRAL)
    peaks = excursion_peaks(np.clip(ratios - neutral, -_LIMIT, _LIMIT))
    threshold = max(budget_threshold(peaks, walks.searched_s if days.any() else BUDGET_S), _MIN_THRESHOLD)
    part = Part(
        {"neutral": neutral, "limit": _LIMIT, "threshold": threshold, "ceiling": _CEILING},
        arrays={name: cohort.arrays[name] for name in GaitSpace.ARRAYS}
        | {"owner": stored(points[kept]), "cohort": others},
    )
    progress(_TASK, 1.0)
    return Fitted(part, _summary(walks, int(days.max()) + 1, float(peaks.max(initial=0)) / threshold))


def stored(points: Floats) -> Ints:
    steps: Ints = np.round(points / POINT_STEP).clip(-127, 127).astype(np.int8)
    return steps


def excursion_peaks(evidence: Floats) -> Floats:
    """How high the detector's sum climbs each time that it leaves zero, highest first."""
    totals = np.cumsum(np.r_[0.0, evidence])
    sums = totals - np.minimum.accumulate(totals)
    peaks: Floats = np.maximum.reduceat(sums, np.flatnonzero(sums == 0))
    return -np.sort(-peaks[peaks > 0])


def budget_threshold(peaks: Floats, observed_s: float) -> float:
    """The height that one peak in BUDGET_S would pass. Such peaks have an exponential tail."""
    highest = np.r_[peaks, np.zeros(_PEAKS + 1)][: _PEAKS + 1]
    excess = np.mean(highest[:-1] - highest[-1])
    return float(highest[-1] + excess * math.log(_PEAKS * BUDGET_S / observed_s))


def _days(times_s: Floats) -> Ints:
    """The number of each window's day, or zeros for what is mostly one sitting. Midnight ends no sitting."""
    days = np.zeros(len(times_s), int)
    start = 0
    while (start := int(np.searchsorted(times_s, times_s[start] + _DAY_APART_S))) < len(times_s):
        days[start:] += 1
    return days if np.bincount(days).max() <= _MAX_DAY_SHARE * len(days) else np.zeros_like(days)


def _held_out_ratios(points: Floats, times_s: Floats, groups: Ints, kept: Ints, others: Points) -> Floats:
    """Each window's ratio, had the model known nothing of its group nor of any window that overlaps it."""
    owner = Points(points[kept])
    ratios = []
    for rows in _batches(len(points)):
        distances = owner.distances(points[rows])
        distances[groups[rows, None] == groups[kept]] = np.inf
        distances[np.abs(times_s[rows, None] - times_s[kept]) < LENGTH / RATE_HZ] = np.inf
        ratios.append(remoteness(distances) - remoteness(others.distances(points[rows])))
    return np.concatenate(ratios)


def _not_the_owner(cohort: Part, points: Floats) -> Bools:
    """Someone who tries kinwatch on a public recording may find that its wearer is in the cohort."""
    members, theirs = cohort.arrays["members"], (cohort.arrays["points"] * POINT_STEP).astype(np.float32)
    owner = Points(points)
    nearest = np.concatenate([owner.distances(theirs[rows]).min(axis=1) for rows in _batches(len(theirs))])
    suspects = members[nearest < _SAME_WINDOW]
    return ~np.isin(members, suspects)


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))


def _summary(walks: Walks, days: int, highest_share: float) -> list[str]:
    walked = duration(len(walks.times_s))
    if days == 1:
        return [
            f"Learned the owner's walk from {walked} of walking in one sitting.",
            f"With each part of it held out in turn, the owner reached {highest_share:.0%} of the threshold.",
            "With one sitting only, the model may not hold on other days, and may take the owner for a "
            "stranger. Train again with walking from several days.",
        ]
    return [
        f"Learned the owner's walk from {walked} of walking on {counted(days, 'day')}.",
        f"With each day held out in turn, the owner reached {highest_share:.0%} of the threshold, "
        f"which is set for one false notice in {BUDGET_S / HOUR_S:.0f} worn hours.",
    ]
