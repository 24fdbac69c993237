"""A change of wearer: within one sitting, as in Jänicke's paper, and across days."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.clock import DAY_S, HOUR_S
from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.findings import Change
from kinwatch.detectors.wearable import ScoredWindow
from kinwatch.detectors.wearer import WearerDetector
from kinwatch.inference.resampling import MAX_GAP_S
from kinwatch.inference.wearer import SequentialTest, WearerModel
from kinwatch.positions import Position
from kinwatch_training.evaluation.activity import split_trials
from kinwatch_training.evaluation.datasets import Person, Trial, fold, join_trials, load_people
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Table
from kinwatch_training.evaluation.wearer_paper import PaperMethods, Sitting, session_of
from kinwatch_training.evaluation.wearer_tables import WearerOutcome, across_days_table, sitting_table
from kinwatch_training.fitting.wearer import fit_wearer
from kinwatch_training.recordings import WearableRecording
from kinwatch_training.replay import replay_wearable
from kinwatch_training.starter.cohort import WINDOWS, fit_cohort
from kinwatch_training.stretches import stretches_of

DEFAULT = "kinwatch: walking, against a cohort"
_POSITIONS: dict[str, Position] = {"nurses": "wrist", "motionsense": "pocket", "hapt": "waist"}
_FOLDS = 2
_KNOWN_SHARE_OF_DAYS = 0.6
_SPELL_S = 2 * HOUR_S  # of wear, in which a stranger is to be caught
_FIRST_LOOK_S = 0.4 * HOUR_S  # most are caught by then, which saves replaying the rest


@dataclass(frozen=True)
class WornPeriod:
    """Some time for which one person has the device."""

    recording: WearableRecording

    @cached_property
    def worn_s(self) -> Floats:
        """At each sample. Gaps do not count."""
        steps_s = np.diff(self.recording.times_s, prepend=self.recording.times_s[0])
        return np.cumsum(np.where(steps_s > MAX_GAP_S, 0, steps_s))

    @cached_property
    def session(self) -> Sitting:
        return session_of(stretches_of([self.recording]))

    def between(self, from_s: float, until_s: float) -> "WornPeriod":
        rows = slice(*np.searchsorted(self.worn_s, [from_s, until_s]))
        return WornPeriod(WearableRecording(self.recording.times_s[rows], self.recording.accel_g[rows]))

    def worn_by(self, wall_s: float | None) -> float | None:
        return None if wall_s is None else float(np.interp(wall_s, self.recording.times_s, self.worn_s))


def evaluate(run: Evaluation) -> list[Table]:
    names = ["nurses", "motionsense"] if run.quick else list(_POSITIONS)
    folds = [(name, index) for name in names for index in range(_FOLDS)]
    if run.quick:  # nurses differ so much that a few of them say little, so only motionsense is cut short
        folds.pop()
    results = run.map("Change of wearer", partial(_fold, run), folds)
    owners: dict[str, list[dict[str, WearerOutcome]]] = {name: [] for name in names}
    for (name, _), outcomes in zip(folds, results, strict=True):
        owners[name] += outcomes
    return [sitting_table(name, owners[name]) for name in names[1:]] + [across_days_table(owners["nurses"])]


def _fold(run: Evaluation, which: tuple[str, int]) -> list[dict[str, WearerOutcome]]:
    """Each person of the fold is the owner in turn, and the rest are strangers. None is in the cohort."""
    name, index = which
    position = _POSITIONS[name]
    people = {each: load_people(run.data_dir, each) for each in {name, *WINDOWS[position]}}
    people[name], tested = fold(people[name], index, _FOLDS)
    if run.quick and name != "nurses":
        tested = tested[:3]
    cohort = fit_cohort(people, position, run.seed)
    splits = [_split(name, person) for person in tested]
    spells = [WornPeriod(join_trials(unknown)) for _, unknown in splits]
    visits = [_visits(spell) for spell in spells]
    outcomes = []
    for at, (known, _) in enumerate(splits):
        stretches = stretches_of([join_trials(known)])
        strangers = [visit for other, some in enumerate(visits) if other != at for visit in some]
        model = WearerModel(fit_wearer(stretches, cohort, seed=run.seed).part)
        rows = {DEFAULT: _through_the_engine(model, position, spells[at], strangers)}
        if name == "motionsense" or (name == "nurses" and not run.quick):
            rows = _by_the_paper(PaperMethods(stretches, run.seed), spells[at], strangers) | rows
        outcomes.append(rows)
    return outcomes


def _split(set_name: str, person: Person) -> tuple[list[Trial], list[Trial]]:
    if set_name != "nurses":
        return split_trials(set_name, person)
    trials = person.trials
    days = sorted({trial.start_s // DAY_S for trial in trials})
    count = sum(trial.start_s // DAY_S < days[round(_KNOWN_SHARE_OF_DAYS * len(days))] for trial in trials)
    return trials[:count], trials[count:]


def _visits(spell: WornPeriod) -> list[WornPeriod]:
    """Each whole two hours of wear, or all of a sitting that is shorter."""
    return [spell.between(*span) for span in pairwise(np.arange(0, spell.worn_s[-1], _SPELL_S))] or [spell]


def _through_the_engine(
    model: WearerModel, position: Position, own: WornPeriod, strangers: Sequence[WornPeriod]
) -> WearerOutcome:
    def notices(spell: WornPeriod) -> list[float]:
        alarms = replay_wearable(spell.recording, {"wearer": model}, position).alarms
        return [alarm.wall_s for alarm in alarms if (alarm.kind, alarm.state) == ("wearer_changed", "raised")]

    def first_notice(spell: WornPeriod) -> float | None:
        found = notices(spell.between(0, _FIRST_LOOK_S))
        return min(found or (notices(spell) if spell.worn_s[-1] >= _FIRST_LOOK_S else []), default=None)

    caught_s = [spell.worn_by(first_notice(spell)) for spell in strangers]
    return WearerOutcome(len(notices(own)), float(own.worn_s[-1]), caught_s)


def _by_the_paper(
    methods: PaperMethods, own: WornPeriod, strangers: Sequence[WornPeriod]
) -> dict[str, WearerOutcome]:
    outcomes = {
        row: WearerOutcome(len(list(_notices(*judged, own.session))), float(own.worn_s[-1]), [])
        for row, judged in methods.judge(own.session).items()
    }
    for spell in strangers:
        for row, judged in methods.judge(spell.session).items():
            outcomes[row].caught_s.append(spell.worn_by(next(_notices(*judged, spell.session), None)))
    return outcomes


def _notices(test: SequentialTest, evidence: Floats, session: Sitting) -> Iterator[float]:
    """The times at which the daemon's detector would raise a notice on this evidence."""
    detector, context = WearerDetector("", test), Context(wearables={"": WearableContext()})
    no_samples = np.empty((0, 3))
    for time_s, row in zip(session.times_s.tolist(), evidence.tolist(), strict=True):
        for finding in detector.observe(ScoredWindow(time_s, time_s, row, no_samples), context):
            if finding.change is Change.RAISE:
                yield time_s
