"""The pictures with a column for each day: activity by the hour, and the nights."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from kinwatch.detectors.routine.tallies import SLOT_S, is_bathroom
from kinwatch.domain.alarm_kinds import Severity
from kinwatch.domain.arrays import Bools, Floats
from kinwatch.domain.time import HOUR_S, MINUTE_S
from kinwatch.text.quantities import counted
from kinwatch_training.report.alarms import AlarmHistory
from kinwatch_training.report.charts import Chart, hour_ticks
from kinwatch_training.report.period import Period, runs
from kinwatch_training.report.worn import moving_min

_EVENING_H, _MORNING_H = 20, 10
_SLOT_H = SLOT_S / HOUR_S


def activity_chart(period: Period, stories: Sequence[AlarmHistory]) -> Chart | None:
    if not len(period.record.signs.times_s) and not period.record.activities:
        return None
    chart = _by_day(period, "Activity in each hour of each day", 0, 24, 312)
    chart.y_ticks = hour_ticks(0, 24, 6)
    sensed_min = period.by_hour(period.marked(period.record.signs.times_s)) * SLOT_S / MINUTE_S
    minutes = np.maximum(sensed_min, moving_min(period))
    # Homes differ tenfold in how often their sensors fire, so the scale is the home's own.
    busy_min = np.percentile(minutes[minutes > 0], 95) if minutes.any() else 60
    chart.shade(np.where(period.by_hour(period.recorded) > 0, minutes / busy_min, np.nan), (0.12, 0.08))
    chart.key("shades", f"0 to {counted(round(max(busy_min, 1)), 'active minute')}")
    _cover(chart, period, 0)
    for history in sorted(stories, key=lambda each: get_args(Severity).index(each.severity)):
        if history.is_about_resident and history.was_raised and history.start_s >= period.start_s:
            day, hour = period.place(min(history.start_s, period.end_s - 0.001))
            style, title = f"pin {history.severity}", f"{history.title}: {history.when}"
            chart.patch(style, (day + 0.5, day + 0.5), (hour, hour), title, history.anchor)
            chart.key(style, history.severity.capitalize())
    return chart


def nights_chart(period: Period) -> Chart | None:
    """Each column starts on the evening of its date."""
    signs = period.record.signs
    if not len(period.slot(signs.times_s)):
        return None
    chart = _by_day(period, "Each sign of activity in each night", _EVENING_H, 24 + _MORNING_H, 250)
    chart.y_ticks = hour_ticks(21, 33, 3)
    marks = {
        ("mark", "Up and about"): [True for _ in signs.sensors],
        ("mark bathroom", "Bathroom"): [is_bathroom(each.room) for each in signs.sensors],
        ("mark door", "Outside door"): [each.kind == "exit_door" for each in signs.sensors],
    }
    day, top, bottom = _columns(period, period.recorded, _EVENING_H, chart)
    if not len(day):
        return None
    chart.boxes("shade-0", day + 0.06, day + 0.94, top, bottom)
    for (style, label), chosen in marks.items():
        marked = period.marked(signs.times_s[np.array(chosen)[signs.sensor_index]])
        day, top, bottom = _columns(period, marked, _EVENING_H, chart)
        chart.boxes(style, day + 0.06, day + 0.94, top, bottom + _SLOT_H / 2)
        if len(day):
            chart.key(style, label)
    _cover(chart, period, _EVENING_H)
    return chart


def _by_day(period: Period, description: str, top_h: float, bottom_h: float, height_px: int) -> Chart:
    return Chart(description, (0, len(period)), (top_h, bottom_h), height_px, period.date_ticks())


def _cover(chart: Chart, period: Period, top_h: float) -> None:
    covers = [
        ("visitor", "A visitor", period.intervals("visitor")),
        ("away", "Away", period.intervals("away")),
        ("blind", period.record.unwatched, period.intervals("down", "blind")),
    ]
    for style, label, intervals in covers:
        for day, top, bottom in _columns(period, period.during(intervals), top_h, chart).T:
            chart.patch(style, (day, day + 1), (top, bottom), label)
            chart.key(style, label)


def _columns(period: Period, marked: Bools, top_h: float, chart: Chart) -> Floats:
    """(3, runs): the column, top and bottom of each run of slots, where columns begin at that hour."""
    is_next_morning = period.hour < top_h
    day, hour = period.day - is_next_morning, period.hour + 24 * is_next_morning
    shown = marked & (day >= 0) & (hour < chart.y_range[1])
    first, last = np.array(runs(shown, day), np.int64).reshape(-1, 2).T
    return np.array([day[first], hour[first], hour[last] + _SLOT_H])
