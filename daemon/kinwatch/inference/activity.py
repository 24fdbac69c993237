"""Which activity the last four seconds look like."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kinwatch.arrays import Floats, Ints
from kinwatch.inference.activity_features import LENGTH, activity_features
from kinwatch.inference.graph import Graph
from kinwatch.inference.paper_features import paper_features
from kinwatch.inference.part import FeatureModel, Part
from kinwatch.inference.windows import Windows

FEATURE_SETS: dict[str, Callable[[Floats], Floats]] = {
    "oriented": partial(activity_features, oriented=True),
    "any way round": partial(activity_features, oriented=False),
    "paper": paper_features,
    "paper, Fourier": partial(paper_features, high_pass=False),
    "paper, baseline": partial(paper_features, high_pass=False, magnitude=False),
}


class ActivityModel(FeatureModel):
    """Scores the probability of each of `labels`."""

    def __init__(self, part: Part) -> None:
        self.labels: list[str] = part.settings["labels"]
        self.votes: int = part.settings["votes"]
        self.columns = len(self.labels)
        self.feature_set = self._features = FEATURE_SETS[part.settings["features"]]
        self._graph = Graph(part.graphs["classifier"])
        # A mixture's graph gives the probabilities of its components, and each has a share in each label.
        self._conclusions = part.arrays.get("conclusions", np.eye(len(self.labels)))

    def describe(self, windows: Windows) -> tuple[Ints, Floats]:
        real, accel_g = windows.last(LENGTH)
        return real.nonzero()[0], self._features(accel_g) if len(accel_g) else np.empty(0)

    def judge(self, features: Floats) -> Floats:
        probabilities: Floats = self._graph.run(features, "probabilities") @ self._conclusions
        return probabilities
