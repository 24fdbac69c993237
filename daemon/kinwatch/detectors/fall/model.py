"""How much each window's impact, if it has one, looks like a fall."""

from typing import NamedTuple

import numpy as np

from kinwatch.detectors.fall.features import impact_features
from kinwatch.detectors.fall.impacts import find_impacts
from kinwatch.domain.arrays import Floats
from kinwatch.models.part import Graph, Part
from kinwatch.motion.windows import LENGTH, RATE_HZ, Windows

NO_IMPACT = -1000.0


class FallRow(NamedTuple):
    """The columns of `FallModel.score`."""

    log_odds: float  # of a fall, or NO_IMPACT
    impact_age_s: float  # at the window's end
    padded_s: float  # of the window, after the end of its stretch


class FallModel:
    """Scores every window, since the detector keeps time by them. Few have an impact to classify."""

    def __init__(self, part: Part) -> None:
        self.thresholds: dict[str, float] = part.settings["thresholds"]  # by level of sensitivity
        self._least_g: float = part.settings["least_impact_g"]
        self._classifier = Graph(part.graphs["classifier"])

    def score(self, windows: Windows) -> Floats:
        rows = np.zeros((len(windows), len(FallRow._fields)))
        log_odds, impact_age_s, padded_s = rows.T
        log_odds[:] = NO_IMPACT
        padded_s[:] = windows.padded_after / RATE_HZ
        impacts = find_impacts(windows, self._least_g)
        if len(impacts.rows):
            features = impact_features(impacts.clips_g, impacts.unseen)
            log_odds[impacts.rows] = self._classifier.run(features, "log_odds")[:, 0]
            impact_age_s[impacts.rows] = (LENGTH - 1 - impacts.samples) / RATE_HZ
        return rows
