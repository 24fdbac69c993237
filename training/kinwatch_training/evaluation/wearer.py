"""A change of wearer: within one sitting, as in Jänicke's paper, and across days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.wearable import ScoredWindow
from kinwatch.detectors.wearer.detector import SequentialTest, WearerDetector, WearerModel
from kinwatch.domain.arrays import Floats
from kinwatch.domain.findings import Change
from kinwatch.domain.positions import Position
from kinwatch.domain.time import DAY_S, HOUR_S
from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_training.datasets.wearables import Person, Trial, fold, join_trials, load_people
from kinwatch_training.evaluation.activity import split_trials
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Figure, Row, Table, bootstrap, ratio, share
from kinwatch_training.fitting.stretches import stretches_of
from kinwatch_training.papers.jaenicke_wearer import PaperMethods, Sitting, session_of
from kinwatch_training.recordings import WearableRecording
from kinwatch_training.replay import wearable_alarms
from kinwatch_training.wearer.cohort import WINDOWS, fit_cohort
from kinwatch_training.wearer.personal import fit_wearer

_PUBLISHED = (
    "Jänicke's best, on other data and sittings of 20 minutes: 85.55% in 284 s; one-class SVM 60.17%."
)
_NOTES = {
    "motionsense": f"The paper's protocol. Sittings last a few minutes. {_PUBLISHED}",
    "hapt": "The cohort wore another device. Nobody walks for the first few minutes of a run.",
}


@dataclass(frozen=True)
class WearerOutcome:
    """The false notices and the strangers caught, for one method and one owner."""

    false_notices: int
    worn_s: float  # by the owner, in the test
    caught_s: list[float | None]  # each stranger's worn time until the notice, if there was one

    @property
    def delays_s(self) -> list[float]:
        return [delay_s for delay_s in self.caught_s if delay_s is not None]


def sitting_table(set_name: str, owners: Sequence[Mapping[str, WearerOutcome]]) -> Table:
    rows = [
        Row(
            name,
            {
                "owners accepted": share([(not each.false_notices, 1) for each in outcomes]),
                "strangers caught": _caught(outcomes),
                "total": bootstrap(outcomes, _total_success, "%", f"{len(outcomes)} owners"),
                "time to catch": _delay(outcomes),
            },
        )
        for name, outcomes in _by_row(owners).items()
    ]
    return Table(f"Change of wearer in one sitting: {set_name}", rows, _NOTES[set_name])


def across_days_table(owners: Sequence[Mapping[str, WearerOutcome]]) -> Table:
    rows = []
    for name, outcomes in _by_row(owners).items():
        pairs = [(each.false_notices, each.worn_s) for each in outcomes]
        notices, worn_s = (sum(column) for column in zip(*pairs, strict=True))
        figures = {
            "false notices": ratio(pairs, "per day", f"{notices:,} in {worn_s / HOUR_S:.0f} h", scale=DAY_S),
            "strangers caught": _caught(outcomes),
            "time to catch": _delay(outcomes),
        }
        rows.append(Row(name, figures))
    note = "A day is 24 worn hours. Each two worn hours of a stranger is one chance to catch them."
    return Table("Change of wearer across days: nurses", rows, note)


def _by_row(owners: Sequence[Mapping[str, WearerOutcome]]) -> dict[str, list[WearerOutcome]]:
    return {name: [owner[name] for owner in owners] for name in owners[0]}


def _caught(outcomes: Sequence[WearerOutcome]) -> Figure:
    return share([(len(each.delays_s), len(each.caught_s)) for each in outcomes])


def _delay(outcomes: Sequence[WearerOutcome]) -> Figure:
    pairs = [(sum(each.delays_s), len(each.delays_s)) for each in outcomes]
    return ratio(pairs, "s", f"{sum(count for _, count in pairs):,} caught")


def _total_success(outcomes: Sequence[WearerOutcome]) -> float:
    accepted = sum(not each.false_notices for each in outcomes) / len(outcomes)
    caught = sum(len(each.delays_s) for each in outcomes) / sum(len(each.caught_s) for each in outcomes)
    return 100 * (accepted + caught) / 2


DEFAULT = "kinwatch: walking, against a cohort"
_POSITIONS: dict[str, Position] = {"nurses": "wrist", "motionsense": "pocket", "hapt": "waist"}
_FOLDS = 2
_KNOWN_SHARE_OF_DAYS = 0.6
_PERIOD_S = 2 * HOUR_S  # of wear, in which a stranger is to be caught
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
    periods = [WornPeriod(join_trials(unknown)) for _, unknown in splits]
    visits = [_visits(period) for period in periods]
    outcomes = []
    for at, (known, _) in enumerate(splits):
        stretches = stretches_of([join_trials(known)])
        strangers = [visit for other, some in enumerate(visits) if other != at for visit in some]
        model = WearerModel(fit_wearer(stretches, cohort, seed=run.seed).part)
        rows = {DEFAULT: _through_the_engine(model, position, periods[at], strangers)}
        if name == "motionsense" or (name == "nurses" and not run.quick):
            rows = _by_the_paper(PaperMethods(stretches, run.seed), periods[at], strangers) | rows
        outcomes.append(rows)
    return outcomes


def _split(set_name: str, person: Person) -> tuple[list[Trial], list[Trial]]:
    if set_name != "nurses":
        return split_trials(set_name, person)
    trials = person.trials
    days = sorted({trial.start_s // DAY_S for trial in trials})
    count = sum(trial.start_s // DAY_S < days[round(_KNOWN_SHARE_OF_DAYS * len(days))] for trial in trials)
    return trials[:count], trials[count:]


def _visits(period: WornPeriod) -> list[WornPeriod]:
    """Each whole two hours of wear, or all of a sitting that is shorter."""
    return [period.between(*span) for span in pairwise(np.arange(0, period.worn_s[-1], _PERIOD_S))] or [
        period
    ]


def _through_the_engine(
    model: WearerModel, position: Position, own: WornPeriod, strangers: Sequence[WornPeriod]
) -> WearerOutcome:
    def notices(period: WornPeriod) -> Iterator[float]:
        alarms = wearable_alarms(period.recording, {"wearer": model}, position)
        return (alarm.wall_s for alarm in alarms if (alarm.kind, alarm.state) == ("wearer_changed", "raised"))

    def first_notice(period: WornPeriod) -> float | None:
        found_s = next(notices(period.between(0, _FIRST_LOOK_S)), None)
        if found_s is None and period.worn_s[-1] >= _FIRST_LOOK_S:
            return next(notices(period), None)
        return found_s

    caught_s = [period.worn_by(first_notice(period)) for period in strangers]
    return WearerOutcome(len(list(notices(own))), float(own.worn_s[-1]), caught_s)


def _by_the_paper(
    methods: PaperMethods, own: WornPeriod, strangers: Sequence[WornPeriod]
) -> dict[str, WearerOutcome]:
    outcomes = {
        row: WearerOutcome(len(list(_notices(*judged, own.session))), float(own.worn_s[-1]), [])
        for row, judged in methods.judge(own.session).items()
    }
    for period in strangers:
        for row, judged in methods.judge(period.session).items():
            outcomes[row].caught_s.append(period.worn_by(next(_notices(*judged, period.session), None)))
    return outcomes


def _notices(test: SequentialTest, evidence: Floats, session: Sitting) -> Iterator[float]:
    """The times at which the daemon's detector would raise a notice on this evidence."""
    detector, context = WearerDetector("", test), Context(wearables={"": WearableContext()})
    no_samples = np.empty((0, 3))
    for time_s, row in zip(session.times_s.tolist(), evidence.tolist(), strict=True):
        for finding in detector.observe(ScoredWindow(time_s, time_s, row, no_samples), context):
            if finding.change is Change.RAISE:
                yield time_s
