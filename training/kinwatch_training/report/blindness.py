"""When kinwatch could not see: wholly, or through one device."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from kinwatch.domain.time import MINUTE_S
from kinwatch.text.quantities import duration
from kinwatch_training.report.charts import Chart
from kinwatch_training.report.period import Period
from kinwatch_training.report.record import NOT_WORN, ReportInterval, joined, total_s

_WHOLLY = ("down", "blind")
_EVERYTHING = "Everything"
_BLIND_CAUSES = {"broker": "The link to all devices was down", NOT_WORN: "The only device was not worn"}
_LOOKS = {"not_worn": ("out unworn", "Not worn"), "unheard": ("out partly", "Not heard")}
_MOST_LANES, _MOST_LISTED = 24, 20


class Gap(NamedTuple):
    """One row in the list of times when kinwatch could not see."""

    when: str
    lasted: str
    cause: str


@dataclass(frozen=True)
class Blindness:
    """The page's section on when kinwatch could not see."""

    wholly_s: float
    watched_percent: str
    chart: Chart | None
    longest: list[Gap]  # the latest first
    unlisted: int
    mostly_out: dict[str, int]  # the devices that were out for over half of the time, with the percentage


def blindness(period: Period) -> Blindness:
    down = period.intervals("down")
    wholly = down + _outside(period.intervals("blind"), down)
    intervals = wholly + _outside(period.intervals("unheard", "not_worn"), wholly)
    wholly_s, length_s = total_s(wholly), max(period.end_s - period.start_s, 1)
    # Being wholly blind matters more than any one device, however long that was out.
    listed = sorted(intervals, key=lambda each: (each.kind not in _WHOLLY, each.start_s - each.end_s))[
        :_MOST_LISTED
    ]
    gaps = [
        Gap(period.when(each.start_s), duration(each.end_s - each.start_s), _cause(period, each))
        for each in sorted(listed, key=lambda each: -each.start_s)
    ]
    by_device: dict[str, list[ReportInterval]] = defaultdict(list)
    for interval in intervals:
        if interval.kind not in _WHOLLY:
            by_device[interval.source].append(interval)
    shares = {name: total_s(own) / length_s for name, own in by_device.items()}
    worst = sorted(shares, key=lambda name: -shares[name])[:_MOST_LANES]
    lanes = [(_EVERYTHING, wholly), *((name, by_device[name]) for name in worst)]
    return Blindness(
        wholly_s,
        f"{min(100 * (1 - wholly_s / length_s), 99.9):.1f}%" if wholly_s else "100%",
        _chart(period, lanes) if intervals else None,
        gaps,
        len(intervals) - len(gaps),
        {name: round(100 * shares[name]) for name in worst if shares[name] > 0.5},
    )


def _outside(intervals: list[ReportInterval], wider: list[ReportInterval]) -> list[ReportInterval]:
    """Each gap is listed once, under its widest cause. kinwatch may notice its end a little late."""
    spans_s = sorted((each.start_s, each.end_s) for each in wider)

    def is_inside(interval: ReportInterval) -> bool:
        later = bisect_right(spans_s, (interval.start_s, math.inf))
        return later > 0 and interval.start_s < spans_s[later - 1][1] > interval.end_s - MINUTE_S

    return [interval for interval in intervals if not is_inside(interval)]


def _cause(period: Period, interval: ReportInterval) -> str:
    if interval.kind == "down":
        return (
            "The recordings hold nothing"
            if period.record.is_replay
            else "kinwatch was off, or could not record"
        )
    if interval.kind == "blind":
        return _BLIND_CAUSES.get(interval.source, "No device could be heard")
    return f"{interval.source} {'was not worn' if interval.kind == 'not_worn' else 'could not be heard'}"


def _chart(period: Period, lanes: list[tuple[str, list[ReportInterval]]]) -> Chart:
    names = [name for name, _ in lanes]
    chart = Chart.of_lanes("When each device was out", (0, len(period)), names, period.date_ticks())
    for lane, (_, own) in enumerate(lanes):
        for interval in joined(own, within_s=len(period) * MINUTE_S):  # closer than the eye can tell
            (day, hour), (last_day, last_hour) = period.place(interval.start_s), period.place(interval.end_s)
            style, label = _LOOKS.get(interval.kind, ("out wholly", period.record.unwatched))
            days = (day + hour / 24, last_day + last_hour / 24)
            chart.patch(
                style, days, (lane + 0.2, lane + 0.8), f"{label} from {period.when(interval.start_s)}"
            )
            chart.key(style, label)
    return chart
