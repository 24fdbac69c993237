"""How unlike the wearer's usual motion each window is."""

import msgspec
import numpy as np

from kinwatch.arrays import Floats, Ints
from kinwatch.inference.abnormal_features import LENGTH, motion_segments
from kinwatch.inference.cascade import Cascade
from kinwatch.inference.hmm.segments import Segments
from kinwatch.inference.part import FeatureModel, Part
from kinwatch.inference.second_chance import AdaptedModels, Thresholds
from kinwatch.inference.windows import Windows


class AbnormalMotionModel(FeatureModel):
    """Higher is stranger."""

    feature_set = "motion segments"
    columns = 1

    def __init__(self, part: Part) -> None:
        self._cascade = Cascade(part)
        thresholds = msgspec.convert(part.settings["thresholds"], Thresholds)
        self.second_chance = AdaptedModels(self._cascade.hmm, thresholds)

    def describe(self, windows: Windows) -> tuple[Ints, Floats]:
        real, accel_g = windows.last(LENGTH)
        return real.nonzero()[0], motion_segments(accel_g).values if len(accel_g) else np.empty(0)

    def judge(self, features: Floats) -> Floats:
        return self._cascade.score(Segments.whole(features))[:, None]
