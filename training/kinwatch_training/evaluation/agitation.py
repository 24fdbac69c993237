"""Days of agitation in the TIHM homes, and how many notices of an abnormal routine those homes get."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from kinwatch.detectors.routine.model import RoutineModel
from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.domain.time import DAY_S
from kinwatch_training.datasets.homes import TIMEZONE, Home, load_homes
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Figure, Row, Table, bootstrap, ratio, with_roc
from kinwatch_training.recordings import HomeRecording
from kinwatch_training.replay import Replayed, replay_home
from kinwatch_training.routine.personal import fit_routine

DEFAULT, COUNT = "kinwatch", "The day's count of events"
WITH_BUNDLE, WITHOUT_BUNDLE = "With a bundle from 14 days", "With no bundle"
_UNTIL_S = datetime(2019, 6, 14, tzinfo=UTC).timestamp()  # the platform then went down
_LEAST_DAYS, _FIT_DAYS = 30, 14
_QUICK_HOMES = 3


@dataclass(frozen=True)
class _Result:
    reported_days: int
    aucs: dict[str, float]  # empty where no day tested has a report
    notices: dict[str, tuple[int, float]]  # and the weeks that they came in
    tests: dict[str, tuple[Bools, Floats]]  # whether each day has a report, and its score


def evaluate(run: Evaluation) -> list[Table]:
    homes = [home for home in load_homes(run.data_dir, "tihm") if len(_days(_usable(home))) >= _LEAST_DAYS]
    if run.quick:
        homes = sorted(homes, key=lambda home: -len(_reported(home)))[:_QUICK_HOMES]
    results = run.map("Agitation", partial(_test, seed=run.seed), homes)
    judged = [result for result in results if result.aucs]
    count = f"{sum(result.reported_days for result in judged)} days in {len(judged)} homes"
    aucs = [Row(name, {"AUC": _auc(judged, name, count)}) for name in (DEFAULT, COUNT)]
    notices = [
        Row(name, _rates([r.notices[name] for r in results])) for name in (WITH_BUNDLE, WITHOUT_BUNDLE)
    ]
    return [
        Table(
            "Agitation (tihm)", aucs, "Within each home, and averaged by its number of days with a report."
        ),
        Table("Notices of an abnormal routine (tihm)", notices, "Over the days after the first 14."),
    ]


def _test(home: Home, *, seed: int) -> _Result:
    recording = _usable(home)
    days = _days(recording)[_FIT_DAYS:]
    later = recording.times_s >= days[0] * DAY_S
    model = RoutineModel(fit_routine(recording.rows(~later), UTC, seed=seed).part)
    replayed = replay_home(recording.rows(later), {"routine": model}, TIMEZONE)
    times_s, scores = np.array(replayed.trace.routine_rows).T
    on_day = np.searchsorted(days, times_s // DAY_S)
    counts, reported = np.bincount(on_day), np.isin(days, _reported(home))
    by_day = {DEFAULT: np.bincount(on_day, scores) / counts, COUNT: counts}
    aucs = {name: float(roc_auc_score(reported, each)) for name, each in by_day.items() if reported.any()}
    replays = {WITH_BUNDLE: replayed, WITHOUT_BUNDLE: replay_home(recording, {}, TIMEZONE)}
    notices = {name: (_notices(each), len(days) / 7) for name, each in replays.items()}
    return _Result(
        int(reported.sum()),
        aucs,
        notices,
        {name: (reported, each.astype(float)) for name, each in by_day.items()},
    )


def _auc(homes: Sequence[_Result], row: str, count: str) -> Figure:
    auc = ratio([(home.aucs[row] * home.reported_days, home.reported_days) for home in homes], "AUC", count)
    return with_roc(auc, [home.tests[row] for home in homes], [home.reported_days for home in homes])


def _usable(home: Home) -> HomeRecording:
    recording = home.recording
    return recording.rows(recording.times_s < _UNTIL_S)


def _days(recording: HomeRecording) -> Ints:
    return np.unique(recording.times_s // DAY_S).astype(np.int64)


def _reported(home: Home) -> Ints:
    schema = {"home": pl.String, "time": pl.Datetime}
    reports = pl.read_csv(home.path.with_name("agitation.csv"), schema_overrides=schema)
    return reports.filter(pl.col("home") == home.name)["time"].dt.epoch("d").to_numpy()


def _notices(replayed: Replayed) -> int:
    return sum((alarm.kind, alarm.state) == ("abnormal_routine", "raised") for alarm in replayed.alarms)


def _rates(homes: Sequence[tuple[int, float]]) -> dict[str, Figure]:
    count = f"{sum(notices for notices, _ in homes)} in {sum(weeks for _, weeks in homes):.0f} weeks"
    rates = [notices / weeks for notices, weeks in homes]
    return {
        "All homes": ratio(homes, "per week", count),
        "The home with most": bootstrap(rates, max, "per week", f"of {len(homes)} homes"),
    }
