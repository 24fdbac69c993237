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
    when: str
    lasted: str
    cause: str


@dataclass(frozen=True)
class Blindness:
    wholly_s: float
    watched_percent: str
    chart: Chart | None
    longest: list[Gap]  # the latest first
    unlisted: int
    mostly_out: dict[str, int]  # the devices that were out for over half of the time, with the percentage


def blindness(period: Period) -> Blindness:
    down = period.spells("down")
    wholly = down + _outside(period.spells("blind"), down)
    spells = wholly + _outside(period.spells("unheard", "not_worn"), wholly)
    wholly_s, length_s = total_s(wholly), max(period.end_s - period.start_s, 1)
    # Being wholly blind matters more than any one device, however long that was out.
    listed = sorted(spells, key=lambda each: (each.kind not in _WHOLLY, each.start_s - each.end_s))[
        :_MOST_LISTED
    ]
    gaps = [
        Gap(period.when(each.start_s), duration(each.end_s - each.start_s), _cause(period, each))
        for each in sorted(listed, key=lambda each: -each.start_s)
    ]
    by_device: dict[str, list[ReportInterval]] = defaultdict(list)
    for spell in spells:
        if spell.kind not in _WHOLLY:
            by_device[spell.source].append(spell)
    shares = {name: total_s(own) / length_s for name, own in by_device.items()}
    worst = sorted(shares, key=lambda name: -shares[name])[:_MOST_LANES]
    lanes = [(_EVERYTHING, wholly), *((name, by_device[name]) for name in worst)]
    return Blindness(
        wholly_s,
        f"{min(100 * (1 - wholly_s / length_s), 99.9):.1f}%" if wholly_s else "100%",
        _chart(period, lanes) if spells else None,
        gaps,
        len(spells) - len(gaps),
        {name: round(100 * shares[name]) for name in worst if shares[name] > 0.5},
    )


def _outside(spells: list[ReportInterval], graver: list[ReportInterval]) -> list[ReportInterval]:
    """One gap is told once, by its widest cause. kinwatch may take a moment to see that it has ended."""
    spans_s = sorted((each.start_s, each.end_s) for each in graver)

    def is_inside(spell: ReportInterval) -> bool:
        later = bisect_right(spans_s, (spell.start_s, math.inf))
        return later > 0 and spell.start_s < spans_s[later - 1][1] > spell.end_s - MINUTE_S

    return [spell for spell in spells if not is_inside(spell)]


def _cause(period: Period, spell: ReportInterval) -> str:
    if spell.kind == "down":
        return (
            "The recordings hold nothing"
            if period.record.is_replay
            else "kinwatch was off, or could not record"
        )
    if spell.kind == "blind":
        return _BLIND_CAUSES.get(spell.source, "No device could be heard")
    return f"{spell.source} {'was not worn' if spell.kind == 'not_worn' else 'could not be heard'}"


def _chart(period: Period, lanes: list[tuple[str, list[ReportInterval]]]) -> Chart:
    names = [name for name, _ in lanes]
    chart = Chart.of_lanes("When each device was out", (0, len(period)), names, period.date_ticks())
    for lane, (_, own) in enumerate(lanes):
        for spell in joined(own, within_s=len(period) * MINUTE_S):  # closer than the eye can tell
            (day, hour), (last_day, last_hour) = period.place(spell.start_s), period.place(spell.end_s)
            style, label = _LOOKS.get(spell.kind, ("out wholly", period.record.unwatched))
            days = (day + hour / 24, last_day + last_hour / 24)
            chart.patch(style, days, (lane + 0.2, lane + 0.8), f"{label} from {period.when(spell.start_s)}")
            chart.key(style, label)
    return chart
