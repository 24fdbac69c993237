"""A bounded sample of labelled windows, however long the recordings are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints, Strings
from kinwatch.inference.activity_features import LENGTH
from kinwatch.inference.windows import HOP
from kinwatch_training.stretches import Stretch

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
