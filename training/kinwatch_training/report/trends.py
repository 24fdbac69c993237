"""Each measure day by day, with the last two weeks set against the time before."""

from dataclasses import dataclass

import numpy as np

from kinwatch.detectors.routine.tallies import DAYTIME, NIGHT, NIGHT_VISITS, RECENT_DAYS, Tally, drifts
from kinwatch.domain.arrays import Floats
from kinwatch.domain.time import MINUTE_S
from kinwatch.text.language import ENGLISH
from kinwatch_training.report.charts import Chart, of_values, round_ticks
from kinwatch_training.report.measures import longest_quiet_min, moving_by_day_min
from kinwatch_training.report.period import Period, brief

_LEAST_DAYS = 5  # on each side of a comparison
_WEEK, _LEAST_OF_A_WEEK = 7, 4


@dataclass(frozen=True)
class Trend:
    title: str
    usual: str  # the mean of the last two weeks, or else of the whole period
    basis: str  # what that is, and what it was before
    chart: Chart


def trends(period: Period, tallies: list[Tally]) -> list[Trend]:
    def tallied(measure: str) -> Floats:
        return np.array([tally.get(measure, np.nan) for tally in tallies], np.float64)

    measures = [
        ("Active by day", tallied(DAYTIME), True),
        ("Moving by day", moving_by_day_min(period), True),
        ("Longest quiet at night", longest_quiet_min(period), True),
        ("Bathroom visits at night", tallied(NIGHT_VISITS), False),
        ("Active at night", tallied(NIGHT), True),
    ]
    return [
        _trend(period, title, values, is_time=is_time)
        for title, values, is_time in measures
        if not np.isnan(values).all()
    ]


def lasting_changes(tallies: list[Tally]) -> list[str]:
    """By the daemon's own test of drift, in each measure that has been seen lately."""
    measures = dict.fromkeys(measure for tally in tallies[-RECENT_DAYS:] for measure in tally)
    found = [
        drift
        for measure in measures
        for drift in drifts([{measure: t[measure]} for t in tallies if measure in t])
    ]
    return [ENGLISH.say(drift.reason) for drift in sorted(found, key=lambda drift: -drift.strength)]


def _trend(period: Period, title: str, values: Floats, *, is_time: bool) -> Trend:
    """A time is in minutes."""

    def mean(chosen: Floats) -> str:
        return brief(chosen.mean() * MINUTE_S) if is_time else f"{chosen.mean():.1f}"

    recent, earlier = (each[~np.isnan(each)] for each in (values[-RECENT_DAYS:], values[:-RECENT_DAYS]))
    chart = _chart(period, title, values, is_time=is_time)
    if min(len(recent), len(earlier)) < _LEAST_DAYS:
        return Trend(title, mean(np.concatenate([earlier, recent])), "on average", chart)
    return Trend(title, mean(recent), f"in the last two weeks, {mean(earlier)} before", chart)


def _chart(period: Period, title: str, values: Floats, *, is_time: bool) -> Chart:
    scale, unit = (1, "") if not is_time else (1, " min") if np.nanmax(values) < 120 else (60, " h")
    values, known, days = values / scale, ~np.isnan(values), np.arange(len(period))
    ticks = round_ticks(0, float(np.nanmax(values)), unit, whole=True)
    chart = of_values(f"{title}, each day", (0, len(period)), period.date_ticks(), ticks, 110)
    tops = np.maximum(values[known], ticks[-1].at / 40)  # so that none differs from unknown
    chart.boxes("bar", days[known] + 0.12, days[known] + 0.88, tops, 0)
    sums, counts = (
        np.convolve(each, np.ones(_WEEK))[_WEEK // 2 :][: len(days)]
        for each in (np.nan_to_num(values), known)
    )
    chart.line("mean", days + 0.5, sums / np.where(counts >= _LEAST_OF_A_WEEK, counts, np.nan))
    return chart
