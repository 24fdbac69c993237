"""Other people's walks, for a personal model to tell its owner from. It is data, and scores nothing."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinwatch.detectors.wearer.detector import GaitSpace
from kinwatch.detectors.wearer.gait import find_walking, gait_features
from kinwatch.domain.arrays import Floats
from kinwatch.domain.positions import Position
from kinwatch.models.part import Part
from kinwatch.motion.windows import HOP, LENGTH
from kinwatch_training.datasets.wearables import Person
from kinwatch_training.fitting.augment import copy_stretch, random_device
from kinwatch_training.fitting.stretches import Stretch, stretches_of
from kinwatch_training.wearer.personal import stored

# How many windows each set gives, shared evenly among its people. Every other one is then copied.
WINDOWS: dict[Position, dict[str, int]] = {
    "wrist": {"nurses": 3000, "wisdm_watch": 1200},
    "waist": {"sisfall": 4000},
    "pocket": {"motionsense": 4000},
}
_GAITS = ("walking", "stairs", "upstairs", "downstairs", "jogging")
_DIMENSIONS = 64
_RIDGE = 0.3  # a direction in which these few people are steady may not be so in everyone
# A hand keeps time in many tasks, so the wrist needs a stricter test of walking.
_MIN_RHYTHM: dict[Position, float] = {"wrist": 0.35, "waist": 0.25, "pocket": 0.25}


def fit_cohort(people_by_set: Mapping[str, Sequence[Person]], position: Position, seed: int = 0) -> Part:
    """`people_by_set` must hold the sets of WINDOWS[position]. Any other is ignored."""
    rng = np.random.default_rng(seed)
    people = []
    for name, windows in WINDOWS[position].items():
        for person in people_by_set[name]:
            walking_g = _walking_of(person, _MIN_RHYTHM[position], labelled=name != "nurses")
            if len(chosen_g := rng.permutation(walking_g)[: windows // len(people_by_set[name])]):
                copies_g = [_by_another_device(window_g, rng) for window_g in chosen_g[::2]]
                people.append(gait_features(np.concatenate([chosen_g, copies_g])))
    return cohort_of(people, _MIN_RHYTHM[position])


def cohort_of(people: Sequence[Floats], min_rhythm: float) -> Part:
    """From the gait features of each person."""
    space = _fit_space(people)
    points = stored(GaitSpace(space).place(np.concatenate(people)))
    members = np.repeat(np.arange(len(people), dtype=np.int16), [len(features) for features in people])
    return Part({"min_rhythm": min_rhythm}, arrays={**space, "points": points, "members": members})


def _fit_space(people: Sequence[Floats]) -> dict[str, Floats]:
    """Whitens the variation within a person, then keeps the directions in which the most is left."""
    everyone = np.concatenate(people)
    space = {"centre": everyone.mean(axis=0), "spread": everyone.std(axis=0) + 1e-6}
    scale = GaitSpace({**space, "projection": np.eye(everyone.shape[1])}).place
    within = np.concatenate([scale(features) - scale(features).mean(axis=0) for features in people])
    variances, directions = np.linalg.eigh(np.cov(within.T))
    whitening = directions / np.sqrt(variances + _RIDGE)
    _, widest = np.linalg.eigh(np.cov((scale(everyone) @ whitening).T))
    space["projection"] = whitening @ widest[:, -_DIMENSIONS:]
    return {name: array.astype(np.float32) for name, array in space.items()}


def _walking_of(person: Person, min_rhythm: float, *, labelled: bool) -> Floats:
    """(n, LENGTH, 3). Clapping is rhythmic too, so labels are heeded where a set has them."""
    recordings = [trial.recording for trial in person.trials if not labelled or trial.label in _GAITS]
    step = 1 if labelled else 3  # whole shifts hold far more than is needed
    apart = (stretch.windows()[::step] for stretch in stretches_of(recordings))
    found_g = [windows.accel_g[find_walking(windows, min_rhythm)] for windows in apart]
    return np.concatenate([np.empty((0, LENGTH, 3), np.float32), *found_g])


def _by_another_device(window_g: Floats, rng: np.random.Generator) -> Floats:
    """With no such copies, anyone on a slow sensor would be nearer to its owner than to the cohort."""
    padded_g = np.pad(window_g, ((0, HOP), (0, 0)), mode="edge")
    return copy_stretch(Stretch(0, padded_g), random_device(rng)).accel_g[:LENGTH]
