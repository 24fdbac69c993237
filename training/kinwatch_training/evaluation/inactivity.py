"""Inactivity: how soon a collapse raises an alarm, and how often an ordinary silence does."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.clock import DAY_S
from kinwatch.config.inactivity import Inactivity
from kinwatch.inference.inactivity import Terms, learn_limits
from kinwatch.inference.inactivity_silences import MOST_SILENCES, Column, Silences
from kinwatch_training.evaluation.homes import load_homes
from kinwatch_training.evaluation.inactivity_cases import HomeCase, InactivityOutcome, Policy
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Figure, Row, Table, ratio
from kinwatch_training.fitting.inactivity import silences_of
from kinwatch_training.recordings import HomeRecording
from kinwatch_training.starter.inactivity import fit_prior

DEFAULT = "kinwatch: survival model with a prior, in the engine"
TIME, FALSE_ALARMS = "time to alarm", "false alarms"
_OUTAGE_S = datetime(2019, 6, 14, tzinfo=UTC).timestamp()  # tihm's platform went down the day after
_FOLDS = 3
_USUAL = Inactivity()


def evaluate(run: Evaluation) -> list[Table]:
    homes = [home.recording for home in load_homes(run.data_dir, "tihm")]
    homes = [each.rows(each.times_s < _OUTAGE_S) for each in homes]
    homes = [each for each in homes if len(each.times_s) and np.ptp(each.times_s) >= 30 * DAY_S]
    homes = homes[::3] if run.quick else homes
    silences = run.map("Inactivity, silences", partial(silences_of, zone=UTC), homes)
    priors = [
        fit_prior([each for index, each in enumerate(silences) if index % _FOLDS != fold])
        for fold in range(_FOLDS)
    ]
    cases = [(home, 21, priors[index % _FOLDS]) for index, home in enumerate(homes)]
    cases = cases[: 3 if run.quick else None]
    tables = [
        _table(
            "Inactivity on tihm, after 21 days of learning",
            run.map("Inactivity on tihm", partial(_outcomes, run), cases),
            "Every silence of up to 24 h that raises an alarm is a false alarm, outings too. Each home's "
            "prior is fitted on other homes. The last row goes on learning as the daemon does; the others "
            "are fitted weekly on arrays. Wilhelm and Wahl 2024, on other homes: 5.4 h at 0.63 a week.",
        )
    ]
    if not run.quick:
        others = [(home.recording, 7, fit_prior(silences)) for home in load_homes(run.data_dir, "mit")]
        outcomes = run.map("Inactivity on mit", partial(_outcomes, run), others)
        note = "Two flats with switches and no motion sensor or exit door. The prior is tihm's."
        tables.append(_table("Inactivity on mit, after 7 days of learning", outcomes, note))
    return tables


def _outcomes(run: Evaluation, given: tuple[HomeRecording, int, Floats]) -> dict[str, InactivityOutcome]:
    recording, learning_days, prior = given
    case = HomeCase(recording, learning_days, 40 if run.quick else 100, run.seed)
    policies: dict[str, Policy] = {f"fixed, {hours} h": partial(_fixed, hours) for hours in (6, 8, 10, 12)}
    policies["by hour of day"] = _by_hour
    if not run.quick:
        policies["survival model, no prior"] = partial(_survival, 0 * prior, _USUAL.false_alarms_per_week)
        for budget in (0.2, 0.7):
            policies[f"survival model with a prior, budget {budget:g}"] = partial(_survival, prior, budget)
    return case.on_arrays(policies) | {DEFAULT: case.through_engine(prior)}


def _fixed(hours: float, past: Silences) -> Callable[[Silences], Floats]:
    return lambda rows: np.full(len(rows), float(hours))


def _by_hour(past: Silences) -> Callable[[Silences], Floats]:
    """The longest silence yet that began within an hour of the same time of day, and a margin."""

    def limits_h(rows: Silences) -> Floats:
        apart_min = rows[:, [Column.MINUTE]].astype(int) - past[:, Column.MINUTE]
        longest_min = (past[:, Column.LENGTH_MIN] * (np.abs((apart_min + 720) % 1440 - 720) <= 60)).max(1)
        return np.asarray(1.25 * longest_min / 60 + 1).clip(_USUAL.min_limit_h, _USUAL.max_limit_h)

    return limits_h


def _survival(prior: Floats, budget: float, past: Silences) -> Callable[[Silences], Floats]:
    limits = learn_limits(past[-MOST_SILENCES:], prior, Terms(budget, _USUAL.min_limit_h, _USUAL.max_limit_h))
    if limits is None:
        return _fixed(_USUAL.first_limit_h, past)
    return lambda rows: np.array([limits.limit(row[None]).hours for row in rows])


def _table(title: str, homes: Sequence[Mapping[str, InactivityOutcome]], note: str) -> Table:
    return Table(title, [Row(name, _figures([home[name] for home in homes])) for name in homes[0]], note)


def _figures(homes: Sequence[InactivityOutcome]) -> dict[str, Figure]:
    figures = {
        TIME: _mean_h([home.indoors_h for home in homes]),
        FALSE_ALARMS: _rate([(home.false_alarms, home.weeks) for home in homes]),
        "time to alarm, homes weighted by active hours": ratio(
            [(float(home.indoors_h.mean()) * home.active_hours, home.active_hours) for home in homes],
            "h",
            f"{sum(home.active_hours for home in homes):,} hours",
        ),
    }
    if any(len(home.by_door_h) for home in homes):
        figures["time to alarm, by an exit door"] = _mean_h([home.by_door_h for home in homes])
    if any(home.early[1] for home in homes):
        figures["false alarms while learning"] = _rate([home.early for home in homes])
    return figures


def _mean_h(homes: Sequence[Floats]) -> Figure:
    pairs = [(float(delays_h.sum()), len(delays_h)) for delays_h in homes]
    return ratio(pairs, "h", f"{sum(map(len, homes)):,} onsets in {len(homes)} homes")


def _rate(pairs: Sequence[tuple[int, float]]) -> Figure:
    alarms, weeks = map(sum, zip(*pairs, strict=True))
    return ratio(pairs, "per week", f"{alarms} in {weeks:.0f} weeks")
