"""Falls on unseen people: scripted trials, free living, what follows a fall, and dropped devices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinwatch.detectors.fall.model import FallModel
from kinwatch.domain.arrays import Floats
from kinwatch.domain.positions import Position
from kinwatch.models.part import Models, Part
from kinwatch_training.datasets.wearables import Person, Trial, fold, load_people
from kinwatch_training.evaluation import falls_tables as tables
from kinwatch_training.evaluation.falls_aftermath import (
    AFTERMATHS,
    LaterMotion,
    count_aftermath,
    count_mishaps,
)
from kinwatch_training.evaluation.falls_tables import Cell
from kinwatch_training.evaluation.falls_trials import AS_RECORDED, Condition, count_days, count_trials
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Table
from kinwatch_training.fall.examples import ImpactExamples, Source, examples_of
from kinwatch_training.fall.simulation import MISHAPS
from kinwatch_training.fall.starter import RECIPES, fit_on_examples
from kinwatch_training.fitting.augment import SimulatedDevice

_FOLDS = 3
_LEVELS = ("high", "normal", "low")
_MOST_TRIALS = 40  # of a person, for each other device; they are shuffled
_NURSES_SENSOR = SimulatedDevice(rate_hz=32, range_g=2, step_g=1 / 64)
_TURNED = Condition("turned at random", turned=True)
_CONDITIONS = (
    AS_RECORDED,
    _TURNED,
    *(Condition(f"{rate_hz:g} Hz", SimulatedDevice(rate_hz)) for rate_hz in (12.5, 25, 200)),
    *(Condition(f"±{range_g} g", SimulatedDevice(range_g=range_g)) for range_g in (2, 8)),
    Condition("12.5 Hz, ±2 g, turned", SimulatedDevice(12.5, 2, 1 / 64), turned=True),
    *(Condition(f"{level} sensitivity", sensitivity=level) for level in ("high", "low")),
)
_TESTS: dict[Position, tuple[str, ...]] = {
    "waist": ("sisfall", "hapt"),
    "wrist": ("weda", "nurses"),
    "pocket": ("sisfall", "motionsense"),
}
# People of each set in the quick slice, of whom a third are tested.
_QUICK = {"sisfall": 3, "weda": 6, "nurses": 3, "wisdm_watch": 2, "motionsense": 2, "hapt": 2}


@dataclass(frozen=True)
class _Test:
    position: Position
    set_name: str
    person: Person
    part: Part  # fitted without this person


def evaluate(run: Evaluation) -> list[Table]:
    positions: list[Position] = ["waist", "wrist"] if run.quick else list(_TESTS)
    folds = range(1 if run.quick else _FOLDS)
    examples = _examples(run, positions)
    tests = []
    for position in positions:
        sources = RECIPES[position].weights
        fitted = [{each: fold(examples[each], index, _FOLDS)[0] for each in sources} for index in folds]
        fit = partial(fit_on_examples, position=position, seed=run.seed)
        for index, part in enumerate(run.map(f"Falls, fitting for the {position}", fit, fitted)):
            for name in _TESTS[position]:
                unseen = fold(_people(run, name), index, _FOLDS)[1]
                tests += [_Test(position, name, person, part) for person in unseen]
    results = run.map("Falls, replaying", partial(_test, run), tests)
    return tables.tabulate(cell for cells in results for cell in cells)


def _people(run: Evaluation, name: str) -> list[Person]:
    people = load_people(run.data_dir, name)
    if run.quick and name == "nurses":
        people.sort(key=lambda person: person.path.stat().st_size)
    return people[: _QUICK[name] if run.quick else None]


def _examples(run: Evaluation, positions: Sequence[Position]) -> dict[Source, list[ImpactExamples]]:
    """Each person's, made once for all folds."""
    sources = dict.fromkeys(source for position in positions for source in RECIPES[position].weights)
    jobs = [(source, person) for source in sources for person in _people(run, source.name)]
    examples = defaultdict(list)
    for (source, _), made in zip(jobs, run.map("Falls, examples", partial(_make, run), jobs), strict=True):
        examples[source].append(made)
    return examples


def _make(run: Evaluation, job: tuple[Source, Person]) -> ImpactExamples:
    source, person = job
    if run.quick:
        source = replace(source, copies=source.copies / 4, fall_copies=source.fall_copies // 4, simulated=20)
    return examples_of(person, source, run.seed)


def _test(run: Evaluation, test: _Test) -> list[Cell]:
    models: Models = {"fall": FallModel(test.part)}
    trials = test.person.trials
    rng = np.random.default_rng([run.seed, *test.person.name.encode()])
    if test.set_name == "nurses":
        by_level = count_days(trials, models, _LEVELS)
        return [tables.days(tables.FREE_LIVING, level, counts) for level, counts in by_level.items()]
    if test.set_name in ("hapt", "motionsense"):
        counts = count_days(trials, models, ["normal"])["normal"]
        return [tables.days(tables.OTHER_DEVICES, f"{test.position}, {test.set_name}", counts)]
    return [*_scripted(run, test, trials, models, rng), *_joined(run, test, trials, models, rng)]


def _scripted(
    run: Evaluation, test: _Test, trials: Sequence[Trial], models: Models, rng: np.random.Generator
) -> Iterator[Cell]:
    title = tables.TRIALS[test.position]
    for condition in _CONDITIONS[: 1 if test.position == "pocket" else 2 if run.quick else None]:
        chosen = trials[: _MOST_TRIALS if condition.device else None]
        yield tables.trials(title, condition.name, count_trials(chosen, models, condition, rng))
    if test.position == "wrist":
        for level in _LEVELS:
            condition = Condition(level, _NURSES_SENSOR, sensitivity=level)
            yield tables.trials(tables.FREE_LIVING, level, count_trials(trials, models, condition, rng))


def _joined(
    run: Evaluation, test: _Test, trials: Sequence[Trial], models: Models, rng: np.random.Generator
) -> Iterator[Cell]:
    """Cases made by joining motion on to a sample of the person's trials."""
    if test.position == "pocket":
        return
    most = 4 if run.quick else 25
    everyday = [trial for trial in trials if trial.label != "fall"]
    for mishap in MISHAPS:
        counts = count_mishaps(everyday[:most], mishap, models, rng)
        yield tables.alarms(tables.MISHAPS, f"{test.position}, {mishap}", counts)
    if falls := [trial for trial in trials if trial.label == "fall"][:most]:
        # Only sisfall has turning over. Its young volunteers, who all did it, are listed first.
        turner = (
            test.person
            if test.set_name == "sisfall"
            else load_people(run.data_dir, "sisfall")[rng.integers(10)]
        )
        later = LaterMotion(_motion(trials, "D01"), _motion(turner.trials, "D14"))
        for aftermath in AFTERMATHS:
            counts = count_aftermath(falls, aftermath, later, models, rng)
            yield tables.alarms(tables.AFTERMATHS, f"{test.position}, {aftermath.name}", counts)


def _motion(trials: Sequence[Trial], code: str) -> Floats:
    """The longest trial of one activity: D01 is walking in both sets, and D14 is turning over."""
    return max((trial.recording.accel_g for trial in trials if trial.name.startswith(code)), key=len)
