"""How unlike the wearer's usual motion each window is."""

import msgspec
import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.abnormal_features import LENGTH, motion_segments
from kinwatch.inference.cascade import Cascade
from kinwatch.inference.part import Part
from kinwatch.inference.second_chance import SecondChance, Thresholds
from kinwatch.inference.windows import Windows


class AbnormalMotionModel:
    def __init__(self, part: Part) -> None:
        self._cascade = Cascade(part)
        thresholds = msgspec.convert(part.settings["thresholds"], Thresholds)
        self.second_chance = SecondChance(self._cascade.hmm, thresholds)

    def score(self, windows: Windows) -> Floats:
        """(n, 1): higher is stranger."""
        rows = np.full((len(windows), 1), np.nan)
        real, accel_g = windows.last(LENGTH)
        if len(accel_g):
            rows[real, 0] = self._cascade.score(motion_segments(accel_g))
        return rows
