"""Classifies each window, and takes a majority vote over the last few."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import msgspec
import numpy as np

from kinwatch.detectors.activity.features import LENGTH, activity_features, paper_features
from kinwatch.detectors.context import Context
from kinwatch.detectors.wearable import ScoredWindow, Silence, WearableDetector
from kinwatch.domain.arrays import Floats, Ints
from kinwatch.domain.findings import Finding
from kinwatch.models.part import FeatureModel, Graph, Part
from kinwatch.motion.windows import HOP, RATE_HZ, Windows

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


FORGET_AFTER_S = 30.0  # of silence; a late burst of samples must not make the activity flicker
_MAX_STEP_S = 1.5 * HOP / RATE_HZ  # windows further apart than this have a gap between them


class ActivityVotes(msgspec.Struct):
    """The labels of the latest windows, and the activity decided from them."""

    recent: list[str] = []
    decided: str | None = None
    time_s: float = 0.0


class ActivityDetector(WearableDetector[ActivityVotes]):
    """Raises no alarm. It tells the other detectors and the carer what the resident is doing."""

    def __init__(self, wearable: str, labels: Sequence[str], votes: int) -> None:
        super().__init__(wearable, ActivityVotes())
        self._labels = labels
        self._votes = votes

    def observe(self, window: ScoredWindow, context: Context) -> Iterable[Finding]:
        state = self.state
        if abs(window.time_s - state.time_s) > _MAX_STEP_S:
            state.recent = []
        state.time_s = window.time_s
        latest = self._labels[window.scores.index(max(window.scores))]
        state.recent = [*state.recent, latest][-self._votes :]
        leader = max(state.recent, key=state.recent.count)
        if len(state.recent) < self._votes:
            state.decided = latest
        elif 2 * state.recent.count(leader) > self._votes:
            state.decided = leader
        context.wearables[self.wearable].activity = state.decided
        return ()

    def wait(self, silence: Silence, context: Context) -> Iterable[Finding]:
        if silence.time_s - self.state.time_s > FORGET_AFTER_S:
            context.wearables[self.wearable].activity = None
        return ()
