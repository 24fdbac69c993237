"""What a window says about the device itself. This needs no training, so every wearable has it."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.windows import HOP, Windows


class VitalsModel:
    """Of the last second, in g: the mean magnitude, the widest spread of an axis, and the mean x, y, z."""

    def score(self, windows: Windows) -> Floats:
        real, accel_g = windows.last(HOP)
        by_axis_g = np.ascontiguousarray(accel_g.transpose(0, 2, 1))
        rows = np.full((len(windows), 5), np.nan)
        rows[real, 0] = np.sqrt((by_axis_g**2).sum(axis=1)).mean(axis=1)
        rows[real, 1] = by_axis_g.std(axis=2).max(axis=1)
        rows[real, 2:] = by_axis_g.mean(axis=2)
        return rows


VITALS = VitalsModel()
