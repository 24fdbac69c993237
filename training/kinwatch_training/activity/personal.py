"""A person's own activities, from the labels in their recordings."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.ensemble import ExtraTreesClassifier

from kinwatch.detectors.activity.detector import FEATURE_SETS
from kinwatch.domain.arrays import Floats
from kinwatch.models.part import Part
from kinwatch_training.fitting.examples import LabelledWindows, labelled_windows, spread
from kinwatch_training.fitting.export import export_graph
from kinwatch_training.fitting.fitted import Fitted, TooLittleDataError
from kinwatch_training.fitting.stretches import Stretch
from kinwatch_training.progress import Progress, quietly

VOTES = 3
MIN_WINDOWS = 10  # of a label
MAX_LABELS = 30
_MAX_WINDOWS_EACH = 1000
_MAX_WINDOWS = 10_000
_FEATURES = "oriented"
_TREES = 50
_LEAVES = 100  # in each tree; this bounds the daemon's memory
_MOVING_G = 0.15
_TURN_DEGREES = 15.0
_VIGOUR = 0.15  # the spread of the log of a copy's size


def fit_activity(stretches: Sequence[Stretch], *, seed: int = 0, progress: Progress = quietly) -> Fitted:
    progress("Fitting activities", 0.0)
    examples, left_out = _usable(labelled_windows(stretches, _MAX_WINDOWS_EACH))
    early, late = examples.split()
    trial = fit_trees(early, seed)
    guesses = np.unique(early.labels)[trial.predict(FEATURE_SETS[_FEATURES](late.accel_g))]
    progress("Fitting activities", 0.45)
    trees = fit_trees(examples, seed)
    labels = np.unique(examples.labels).tolist()
    graph = export_graph(trees, trees.n_features_in_, {"zipmap": False})
    part = Part({"features": _FEATURES, "labels": labels, "votes": VOTES}, {"classifier": graph})
    progress("Fitting activities", 1.0)
    summary = [
        f"Learned {len(labels)} activities from {len(examples.labels):,} windows: {', '.join(labels)}.",
        f"With the last quarter of each held out, {np.mean(guesses != late.labels):.1%} "
        f"of those {len(late.labels):,} windows were wrong.",
    ]
    if left_out:
        summary.append(f"Left out as too rare: {_some(left_out)}.")
    return Fitted(part, summary)


def fit_trees(examples: LabelledWindows, seed: int) -> Any:
    """A forest whose classes are the numbers of the labels in sorted order."""
    moving = examples[np.linalg.norm(examples.accel_g.std(axis=1), axis=1) > _MOVING_G]
    accel_g = np.concatenate([examples.accel_g, _varied(moving.accel_g, np.random.default_rng(seed))])
    _, classes = np.unique(np.concatenate([examples.labels, moving.labels]), return_inverse=True)
    trees = ExtraTreesClassifier(_TREES, max_leaf_nodes=_LEAVES, class_weight="balanced", random_state=seed)
    return trees.fit(FEATURE_SETS[_FEATURES](accel_g), classes)


def _varied(accel_g: Floats, rng: np.random.Generator) -> Floats:
    """As on another day: the device sits a little differently, and the person moves more or less briskly.

    Postures get no such copies, since a small tilt is all that tells sitting from standing.
    """
    gravity_g = accel_g.mean(axis=1, keepdims=True)
    vigour = rng.lognormal(0, _VIGOUR, (len(accel_g), 1, 1))
    turns = Rotation.from_rotvec(rng.normal(0, _TURN_DEGREES, (len(accel_g), 3)), degrees=True).as_matrix()
    varied_g: Floats = ((gravity_g + (accel_g - gravity_g) * vigour) @ turns).astype(np.float32)
    return varied_g


def _usable(examples: LabelledWindows) -> tuple[LabelledWindows, list[str]]:
    """The examples of the labels that can be learned, and the other labels."""
    counts = Counter(examples.labels.tolist())
    kept = [label for label, count in counts.most_common(MAX_LABELS) if count >= MIN_WINDOWS]
    if len(kept) < 2:
        found = f"only {kept[0]!r} has that" if kept else "none has that" if counts else "there are no labels"
        raise TooLittleDataError(
            f"activities need two labels that each last {MIN_WINDOWS + 5} s or more, and {found}; "
            "name the activities in a `label` column"
        )
    rows = [np.flatnonzero(examples.labels == label) for label in kept]
    thinned = [some[spread(len(some), _MAX_WINDOWS // len(kept))] for some in rows]
    return examples[np.sort(np.concatenate(thinned))], sorted(set(counts) - set(kept))


def _some(labels: list[str], most: int = 10) -> str:
    return ", ".join(labels[:most]) + (f" and {len(labels) - most:,} more" if len(labels) > most else "")
