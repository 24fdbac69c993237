"""Folds for judging a model on data that it was not fitted on. No window straddles two folds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from kinwatch.clock import DAY_S
from kinwatch.inference.windows import HOP
from kinwatch_training.stretches import Stretch

_MAX_SHARE = 0.75  # with more than this in one fold, too little is left to fit on


@dataclass(frozen=True)
class Folds:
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
    if folds := _deal(stretches, count, lambda stretch: stretch.start_s // DAY_S):
        return Folds(folds, "days")
    if folds := _deal(stretches, count, lambda stretch: stretch.source):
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


def _deal(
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
