"""Other people's walks, for a personal model to tell its owner from. It is data, and scores nothing."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.part import Part
from kinwatch.inference.wearer import GaitSpace
from kinwatch.positions import Position
from kinwatch_training.evaluation.datasets import Person
from kinwatch_training.fitting.walks import latest_walks
from kinwatch_training.fitting.wearer import stored
from kinwatch_training.stretches import stretches_of

# How many windows each set gives, shared evenly among its people.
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
    people = [
        rng.permutation(features)[: windows // len(people_by_set[name])]
        for name, windows in WINDOWS[position].items()
        for person in people_by_set[name]
        if len(features := _walking_of(person, position, labelled=name != "nurses"))
    ]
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


def _walking_of(person: Person, position: Position, *, labelled: bool) -> Floats:
    """Clapping is rhythmic too, so labels are heeded where a set has them."""
    trials = [trial for trial in person.trials if not labelled or trial.label in _GAITS]
    return latest_walks(stretches_of(trial.recording for trial in trials), _MIN_RHYTHM[position]).features
