"""What a window says about the device itself. This needs no training, so every wearable has it."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.signals import by_axis, mean, mean_product, norm
from kinwatch.inference.windows import HOP, Windows


class VitalsModel:
    """Of the last second, in g: the mean magnitude, the widest spread of an axis, and the mean x, y, z."""

    def score(self, windows: Windows) -> Floats:
        real, accel_g = windows.last(HOP)
        axes = by_axis(accel_g)
        means = mean(axes)
        motion = axes - means[:, :, None]
        rows = np.full((len(windows), 5), np.nan)
        rows[real, 0] = mean(norm(axes))
        rows[real, 1] = np.sqrt(mean_product(motion, motion).max(axis=1))
        rows[real, 2:] = means
        return rows


VITALS = VitalsModel()
