"""Activity: a person's own model beside Jänicke's Table 1, and the starter models on unseen people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from kinwatch.detectors.activity.detector import ActivityModel
from kinwatch.detectors.activity.features import LENGTH
from kinwatch.domain.arrays import Strings
from kinwatch.domain.positions import Position
from kinwatch.domain.readings import MIN_RATE_HZ
from kinwatch.models.part import Part
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.activity.personal import fit_activity
from kinwatch_training.activity.starter import NAMES, SETS, fit_starter_activity, is_plain
from kinwatch_training.datasets.wearables import Person, Trial, fold, join_trials, load_people
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Row, Table, share
from kinwatch_training.fitting.augment import SimulatedDevice, copy_recording, random_turn
from kinwatch_training.fitting.examples import labelled_windows
from kinwatch_training.fitting.stretches import Stretch, stretches_of
from kinwatch_training.papers.jaenicke_activity import fit_mixture_classifier, search_prior
from kinwatch_training.recordings import Labels, WearableRecording
from kinwatch_training.replay import replay_wearable

Counts: TypeAlias = dict[tuple[str, str], tuple[int, int]]  # one person's (hits, windows) by (row, column)

DEFAULT = "kinwatch: trees + vote"
_PAPER_VOTES = 5
_FOLDS = 3
_STARTER_TESTS: dict[Position, tuple[str, ...]] = {
    "wrist": ("wisdm_watch", "weda"),
    "waist": ("sisfall", "hapt"),
    "pocket": ("motionsense",),
}


def evaluate(run: Evaluation) -> list[Table]:
    people = [
        (name, person)
        for name in ("motionsense", "hapt")
        for person in load_people(run.data_dir, name)[: 2 if run.quick else None]
    ]
    personal = run.map("Activity, own models", partial(_personal_errors, run.seed), people)
    positions: list[Position] = ["waist"] if run.quick else list(_STARTER_TESTS)
    folds = [(position, index) for position in positions for index in range(1 if run.quick else _FOLDS)]
    starter = run.map("Activity, starter models", partial(_starter_fold, run), folds)
    return [
        _table(
            "Activity error, a person's own model",
            personal,
            "Each of the paper's rows adds to the one above. Jänicke's Table 1, on other data: "
            "14.62%, 12.52%, 8.97%, 8.80% and 6.99%.",
        ),
        _table(
            "Activities recognised by the starter models, unseen people",
            [person for people_of_fold in starter for person in people_of_fold],
            "Stairs count as walking. `still` is labelled sitting, standing and lying. Any other activity "
            "is right if it is called `other` or `still`. No model was fitted on hapt's device.",
        ),
    ]


def split_trials(set_name: str, person: Person) -> tuple[list[Trial], list[Trial]]:
    """To fit on, and to test on: motionsense's trials 01 to 09 and 11 to 16, or hapt's last run."""
    trials = person.trials
    count = sum(trial.name < "10" for trial in trials) if set_name == "motionsense" else len(trials) - 1
    return trials[:count], trials[count:]


def _personal_errors(seed: int, who: tuple[str, Person]) -> Counts:
    set_name, person = who
    known, unknown = (join_trials(trials) for trials in split_trials(set_name, person))
    counts = {}
    for row, part in _personal_parts(stretches_of([known]), seed):
        truth, said = _replayed(unknown, part)
        counts[row, set_name] = (int(np.sum(truth != said)), len(truth))
    return counts


def _personal_parts(stretches: Sequence[Stretch], seed: int) -> Iterator[tuple[str, Part]]:
    examples = labelled_windows(stretches, most_each=1000)
    yield "Jänicke: baseline", fit_mixture_classifier(examples, "paper, baseline", seed=seed)
    yield "Jänicke: + magnitude", fit_mixture_classifier(examples, "paper, Fourier", seed=seed)
    yield "Jänicke: + high-pass features", fit_mixture_classifier(examples, seed=seed)
    searched = fit_mixture_classifier(examples, prior=search_prior(examples, seed), seed=seed)
    yield "Jänicke: + grid search", searched
    yield "Jänicke: + vote", replace(searched, settings=searched.settings | {"votes": _PAPER_VOTES})
    yield DEFAULT, fit_activity(stretches, seed=seed).part


def _starter_fold(run: Evaluation, which: tuple[Position, int]) -> list[Counts]:
    position, index = which
    rng = np.random.default_rng([run.seed, index])
    folds = {
        name: fold(load_people(run.data_dir, name)[:: 4 if run.quick else 1], index, _FOLDS)
        for name in {*SETS[position], *_STARTER_TESTS[position]}
    }
    part = fit_starter_activity({name: folds[name][0] for name in SETS[position]}, position, run.seed)
    counts = []
    for name in _STARTER_TESTS[position]:
        for person in folds[name][1]:
            recording = _named_throughout([trial for trial in person.trials if is_plain(trial, name)], name)
            poor = copy_recording(recording, SimulatedDevice(MIN_RATE_HZ, 2.0, 1 / 64, random_turn(rng)))
            counts.append(
                _recognised(f"{position}: {name}", recording, part)
                | _recognised(f"{position}: {name}, turned, 12.5 Hz, ±2 g", poor, part)
            )
    return counts


def _named_throughout(trials: list[Trial], set_name: str) -> WearableRecording:
    """A trial with no label is some other daily activity. hapt's unlabelled parts may be anything."""
    recording = join_trials(trials)
    if set_name == "hapt":
        return recording
    names = np.where(recording.labels.names == "", "other", recording.labels.names)
    return replace(recording, labels=Labels(recording.labels.starts_s, names))


def _recognised(row: str, recording: WearableRecording, part: Part) -> Counts:
    labels, said = _replayed(recording, part)
    truth = np.array([NAMES.get(label, "other") for label in labels.tolist()])
    right = (said == truth) | ((truth == "other") & (said == "still"))
    return {
        (row, column): (int(right[truth == column].sum()), int(np.sum(truth == column)))
        for column in ("still", "walking", "jogging", "other")
        if column in truth
    }


def _replayed(recording: WearableRecording, part: Part) -> tuple[Strings, Strings]:
    """The label and the daemon's answer for each window that lies within one label."""
    trace = replay_wearable(recording, {"activity": ActivityModel(part)}).trace
    truth = recording.labels.throughout(trace.time_s - (LENGTH - 1.5) / RATE_HZ, trace.time_s - 0.5 / RATE_HZ)
    return truth[truth != ""], trace.activity[truth != ""]


def _table(title: str, people: Sequence[Mapping[tuple[str, str], tuple[int, int]]], note: str) -> Table:
    cells: dict[str, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for counts in people:
        for (row, column), pair in counts.items():
            cells[row][column].append(pair)
    rows = [Row(name, {column: share(pairs) for column, pairs in row.items()}) for name, row in cells.items()]
    return Table(title, rows, note)
