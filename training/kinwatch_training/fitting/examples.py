"""A bounded sample of windows, and folds that judge a model on windows that it was not fitted on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinwatch.detectors.activity.features import LENGTH
from kinwatch.domain.arrays import Bools, Floats, Ints, Strings
from kinwatch.domain.time import DAY_S
from kinwatch.motion.windows import HOP
from kinwatch_training.fitting.stretches import Stretch

_OVERLAPPING = LENGTH // HOP - 1  # so many later windows share samples with a window


@dataclass(frozen=True)
class LabelledWindows:
    """Windows that lie within one label, in order of time."""

    accel_g: Floats  # (n, LENGTH, 3)
    labels: Strings

    def __getitem__(self, rows: Bools | Ints) -> "LabelledWindows":
        return LabelledWindows(self.accel_g[rows], self.labels[rows])

    def split(self) -> tuple["LabelledWindows", "LabelledWindows"]:
        """The first three quarters of each label, and the last. They share no sample.

        Whole files or days will not do as folds here: each often holds activities that no other has.
        """
        early, late = np.zeros((2, len(self.labels)), bool)
        for label in np.unique(self.labels):
            rows = np.flatnonzero(self.labels == label)
            cut = len(rows) * 3 // 4
            early[rows[: max(cut - _OVERLAPPING, 0)]] = True
            late[rows[cut:]] = True
        return self[early], self[late]


def labelled_windows(stretches: Sequence[Stretch], most_each: int) -> LabelledWindows:
    """Up to `most_each` windows of each label, evenly spread over time."""
    stretches = sorted(stretches, key=lambda stretch: stretch.start_s)
    places: dict[str, list[tuple[int, int]]] = {}  # for each label: which stretch, and the window's end
    for number, stretch in enumerate(stretches):
        for index, label in enumerate(stretch.window_labels(LENGTH).tolist()):
            if label and index >= _OVERLAPPING:
                places.setdefault(label, []).append((number, (index + 1) * HOP))
    chosen = sorted(
        (*found[int(row)], label) for label, found in places.items() for row in spread(len(found), most_each)
    )
    accel_g = [stretches[number].accel_g[end - LENGTH : end] for number, end, _ in chosen]
    labels = np.array([label for *_, label in chosen], np.str_)
    return LabelledWindows(np.array(accel_g, np.float32).reshape(-1, LENGTH, 3), labels)


def spread(count: int, most: int) -> Ints:
    """Up to `most` of `count` rows, at even steps."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


_MAX_SHARE = 0.75  # with more than this in one fold, too little is left to fit on


@dataclass(frozen=True)
class Folds:
    """Stretches of motion, divided into folds for cross-validation."""

    folds: list[list[Stretch]]
    unit: Literal["days", "recordings", "parts of one sitting"]  # what tells the folds apart

    def split(self, index: int) -> tuple[list[Stretch], list[Stretch]]:
        """What to fit on, and what is held out."""
        rest = [stretch for other, fold in enumerate(self.folds) if other != index for stretch in fold]
        return rest, self.folds[index]


def make_folds(stretches: Sequence[Stretch], count: int) -> Folds:
    """Up to `count` folds of like size: whole days if there are several, else whole recordings.

    One sitting is cut instead, each stretch into `count` consecutive pieces.
    """
    if folds := _distribute(stretches, count, lambda stretch: stretch.start_s // DAY_S):
        return Folds(folds, "days")
    if folds := _distribute(stretches, count, lambda stretch: stretch.source):
        return Folds(folds, "recordings")
    folds = [[] for _ in range(count)]
    for number, stretch in enumerate(stretches):
        hops = len(stretch.accel_g) // HOP
        if hops < 10 * count:  # its pieces would hold few windows
            folds[number % count].append(stretch)
            continue
        for index, fold in enumerate(folds):
            fold.append(stretch.piece(hops * index // count * HOP, hops * (index + 1) // count * HOP))
    return Folds([fold for fold in folds if fold], "parts of one sitting")


def _distribute(
    stretches: Sequence[Stretch], count: int, group_of: Callable[[Stretch], Hashable]
) -> list[list[Stretch]] | None:
    groups: dict[Hashable, list[Stretch]] = defaultdict(list)
    for stretch in stretches:
        groups[group_of(stretch)].append(stretch)
    folds: list[list[Stretch]] = [[] for _ in range(min(count, len(groups)))]
    sizes_s = [0.0] * len(folds)
    for group in sorted(groups.values(), key=duration_s, reverse=True):
        smallest = sizes_s.index(min(sizes_s))
        folds[smallest] += group
        sizes_s[smallest] += duration_s(group)
    return folds if folds and max(sizes_s) <= _MAX_SHARE * sum(sizes_s) else None


def duration_s(stretches: Sequence[Stretch]) -> float:
    return sum(stretch.duration_s for stretch in stretches)
