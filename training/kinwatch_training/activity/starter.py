"""Still, walking, jogging or other: for anyone, with any device, worn any way round."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kinwatch.detectors.activity.detector import FEATURE_SETS
from kinwatch.detectors.activity.features import LENGTH
from kinwatch.domain.arrays import Floats, Strings
from kinwatch.domain.positions import Position
from kinwatch.models.part import Part
from kinwatch.motion.resampling import grid_length, resample
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.activity.personal import VOTES
from kinwatch_training.datasets.wearables import Person, Trial
from kinwatch_training.fitting.augment import copy_stretch, random_device
from kinwatch_training.fitting.export import export_graph
from kinwatch_training.fitting.stretches import Stretch, stretches_of

# motionsense holds nothing that is `other`, so the pocket borrows sisfall's sitting down, lying and bending.
SETS: dict[Position, tuple[str, ...]] = {
    "wrist": ("wisdm_watch", "weda"),
    "waist": ("sisfall",),
    "pocket": ("motionsense", "sisfall"),
}
# The sets' labels in the starter's words. Any other label, or none, is `other`.
NAMES = {
    **dict.fromkeys(("sitting", "standing", "lying"), "still"),
    **dict.fromkeys(("walking", "stairs", "upstairs", "downstairs"), "walking"),
    "jogging": "jogging",
}
STUMBLES = {"sisfall": "D18", "weda": "D07"}  # unlabelled trials that are mostly walking

_FEATURES = "any way round"
# A window that moves less than this is model-labelled `still`, whatever its trial is called.
_STILL_BELOW_G = {"still": np.inf, "other": 0.12, "walking": 0.05, "jogging": 0.05}
_COPIES = 3
_MOST_WINDOWS = {"still": 40, "walking": 80, "jogging": 80, "other": 16}  # of one copy of one trial


def fit_starter_activity(
    people_by_set: Mapping[str, Sequence[Person]], position: Position, seed: int = 0
) -> Part:
    """`people_by_set` must hold SETS[position]. Any other set is ignored."""
    rng = np.random.default_rng(seed)
    examples = [
        example
        for name in SETS[position]
        for person in people_by_set[name]
        for trial in person.trials
        if is_plain(trial, name)
        for example in _examples(trial, rng)
    ]
    features, labels = (np.concatenate(column) for column in zip(*examples, strict=True))
    names, classes = np.unique(labels, return_inverse=True)
    network = MLPClassifier((64, 32), alpha=0.03, batch_size=128, max_iter=20, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is stopped early on purpose
        classifier = make_pipeline(StandardScaler(), network).fit(features, classes)
    graph = export_graph(classifier, features.shape[1], {"zipmap": False})
    return Part({"features": _FEATURES, "labels": names.tolist(), "votes": VOTES}, {"classifier": graph})


def is_plain(trial: Trial, set_name: str) -> bool:
    """Falls and stumbles are walking in part, and their labels do not say which part."""
    return trial.label != "fall" and trial.name.partition("_")[0] != STUMBLES.get(set_name)


def _examples(trial: Trial, rng: np.random.Generator) -> Iterator[tuple[Floats, Strings]]:
    """Features and labels of a few windows from each of several copies."""
    label = NAMES.get(trial.label, "other")
    for stretch in stretches_of([trial.recording]):
        for _ in range(_COPIES):
            moved = _slowed(stretch, rng) if label != "jogging" and rng.integers(2) else stretch
            _, accel_g = copy_stretch(moved, random_device(rng)).windows().last(LENGTH)
            if len(accel_g):
                rows = rng.permutation(len(accel_g))[: _MOST_WINDOWS[label]]
                still = np.linalg.norm(accel_g[rows].std(axis=1), axis=1) < _STILL_BELOW_G[label]
                yield FEATURE_SETS[_FEATURES](accel_g[rows]), np.where(still, "still", label)


def _slowed(stretch: Stretch, rng: np.random.Generator) -> Stretch:
    """Slower and gentler, as a frail person would do it. The public sets hold few of them."""
    pace = rng.uniform(0.65, 1.0)
    elapsed_s = np.arange(len(stretch.accel_g)) / (RATE_HZ * pace)
    accel_g = resample(elapsed_s, stretch.accel_g, 0, grid_length(elapsed_s[-1]), taps=1)
    gravity_g = uniform_filter1d(accel_g, 2 * RATE_HZ, axis=0)
    return Stretch(stretch.start_s, gravity_g + (accel_g - gravity_g) * pace**2)
