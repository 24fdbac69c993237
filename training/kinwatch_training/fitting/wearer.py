"""The owner's walk, and how it differs from a cohort's. No labels are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.clock import HOUR_S
from kinwatch.inference.part import Part
from kinwatch.inference.wearer import POINT_STEP, GaitSpace, Points, remoteness
from kinwatch.phrases import duration
from kinwatch_training.fitting.examples import spread
from kinwatch_training.fitting.fitted import Fitted, TooLittleDataError
from kinwatch_training.fitting.walks import Walks, latest_walks
from kinwatch_training.fitting.wearer_threshold import (
    BUDGET_S,
    LIMIT,
    Calibration,
    calibrate,
    calibrate_sitting,
)
from kinwatch_training.progress import Progress, quietly
from kinwatch_training.stretches import Stretch

MIN_WINDOWS = 60
_TASK = "Learning the owner's walk"
_KEPT = 1500  # of the owner's windows
_BATCH = 500
_DAY_APART_S = 18 * HOUR_S
_MAX_DAY_SHARE = 0.8  # with more of the walking on one day, the others say too little
_LONG_SITTING_S = 2 * HOUR_S
_PARTS = 4  # of a long sitting
_NEARBY = 10  # windows this close share samples, or nearly
_SAME_WINDOW = 8.0  # a squared distance; two people never come within twice this
_ONE_SITTING = (
    "With one sitting only, the model may not hold on other days, and may take the owner for a stranger. "
    "Train again with walking from several days."
)


def fit_wearer(
    stretches: Sequence[Stretch], cohort: Part, *, seed: int = 0, progress: Progress = quietly
) -> Fitted:
    """Nothing here is random: `seed` is taken because every fit takes one."""
    progress(_TASK, 0.0)
    walks = latest_walks(stretches, cohort.settings["min_rhythm"])
    if len(walks.times_s) < MIN_WINDOWS:
        raise TooLittleDataError(
            f"telling wearers apart needs {MIN_WINDOWS} s of steady walking, and the recordings hold "
            f"{len(walks.times_s)} s; record a few walks, on several days if you can"
        )
    progress(_TASK, 0.6)
    points = GaitSpace(cohort.arrays).place(walks.features)
    others = cohort.arrays["points"][_not_the_owner(cohort, points)]
    calibration, summary = _calibrated(walks, points, Points(others * POINT_STEP))
    settings = {"neutral": calibration.neutral, "limit": LIMIT, "test": asdict(calibration.test)}
    arrays = {name: cohort.arrays[name] for name in GaitSpace.ARRAYS}
    arrays |= {"owner": stored(points[spread(len(points), _KEPT)]), "cohort": others}
    progress(_TASK, 1.0)
    return Fitted(Part(cohort.settings | settings, arrays=arrays), summary)


def stored(points: Floats) -> Ints:
    steps: Ints = np.round(points / POINT_STEP).clip(-127, 127).astype(np.int8)
    return steps


def number_days(times_s: Floats) -> Ints:
    """The number of each window's day, or zeros for what is mostly one sitting. Midnight ends no sitting."""
    days = np.zeros(len(times_s), int)
    start = 0
    while (start := int(np.searchsorted(times_s, times_s[start] + _DAY_APART_S))) < len(times_s):
        days[start:] += 1
    return days if np.bincount(days).max() <= _MAX_DAY_SHARE * len(days) else np.zeros_like(days)


def _calibrated(walks: Walks, points: Floats, others: Points) -> tuple[Calibration, list[str]]:
    """Holds out whole days if there are several, else the largest pieces that make sense."""
    learned = f"Learned the owner's walk from {duration(len(points))} of walking"
    days = number_days(walks.times_s)
    if days.any():
        calibration = calibrate(_held_out(points, days, others), walks.times_s, days, walks.searched_s)
        return calibration, [
            f"{learned} on {days.max() + 1} days.",
            f"The threshold is set for one false notice in {BUDGET_S / HOUR_S:.0f} worn hours. "
            f"Of those days, each held out in turn, {calibration.groups_noticed} would have had a notice.",
        ]
    rows = np.arange(len(points))
    if walks.searched_s >= _LONG_SITTING_S:
        parts = rows * _PARTS // len(rows)
        ratios = _held_out(points, parts, others)
        calibration = calibrate(ratios, walks.times_s, parts, walks.searched_s)
    else:
        ratios = _held_out(points, rows, others)
        calibration = calibrate_sitting(ratios)
    recognised = f"Held out, {np.mean(ratios < calibration.neutral):.0%} of it counted as the owner's."
    return calibration, [f"{learned}, all or nearly all in one sitting. {recognised}", _ONE_SITTING]


def _held_out(points: Floats, groups: Ints, others: Points) -> Floats:
    """Each window's ratio, had the model known nothing of its group nor of the windows next to it."""
    kept = spread(len(points), _KEPT)
    owner = Points(points[kept])
    ratios = []
    for rows in _batches(len(points)):
        hidden = (groups[rows, None] == groups[kept]) | (np.abs(rows[:, None] - kept) < _NEARBY)
        distances = owner.distances(points[rows])
        distances = np.where(hidden, distances.max(), distances)
        ratios.append(remoteness(distances) - remoteness(others.distances(points[rows])))
    return np.concatenate(ratios)


def _not_the_owner(cohort: Part, points: Floats) -> Bools:
    """Someone who tries kinwatch on a public recording may find that its wearer is in the cohort."""
    members, theirs = cohort.arrays["members"], (cohort.arrays["points"] * POINT_STEP).astype(np.float32)
    owner = Points(points)
    nearest = np.concatenate([owner.distances(theirs[rows]).min(axis=1) for rows in _batches(len(theirs))])
    suspects = np.unique(members[nearest < _SAME_WINDOW])
    if 2 * len(suspects) > len(np.unique(members)):
        raise TooLittleDataError("the recordings are those of the cohort itself; train on one person's files")
    return ~np.isin(members, suspects)


def _batches(count: int) -> Iterator[Ints]:
    return (np.arange(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
