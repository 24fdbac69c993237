"""What a report is drawn from, whether it came from an export or from a replay."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from kinwatch.detectors.home import shows_activity
from kinwatch.domain.alarms import Alarm
from kinwatch.engine.activity_log import IntervalKind
from kinwatch_training.recordings import HomeRecording, WearableRecording

NOT_WORN = "not_worn"

Span: TypeAlias = tuple[float, float]  # from and until, in Unix time

NO_HOME = HomeRecording((), np.empty(0), np.empty(0, np.int64), np.empty(0, bool))


class ReportInterval(NamedTuple):
    """A time that was not ordinary watched life. docs/reference/storage.md describes the kinds."""

    kind: IntervalKind
    source: str
    start_s: float
    end_s: float


class ActivityPeriod(NamedTuple):
    """The time that a wearable saw spent on one activity, in one local hour."""

    hour_s: float  # when that hour begins
    wearable: str
    activity: str
    seconds: float


def _no_motion(span_s: Span) -> list[WearableRecording]:
    return []


@dataclass(frozen=True)
class Record:
    """All that is known of one resident's recorded time."""

    who: str | None
    zone: tzinfo | None
    span_s: Span
    is_replay: bool = False  # its alarms were never sent
    pets: bool = False
    home: HomeRecording = NO_HOME
    activities: list[ActivityPeriod] = field(default_factory=list)  # in order
    intervals: list[ReportInterval] = field(default_factory=list)
    changes: list[Alarm] = field(default_factory=list)  # each alarm's in order
    limit_by_hour_h: list[float] | None = None  # where a learned limit is in force
    fixed_limit_h: float | None = None  # where one is in force
    motion: Callable[[Span], list[WearableRecording]] = _no_motion  # those that may reach into a span

    @cached_property
    def signs(self) -> HomeRecording:
        """The home's events that show activity, as the daemon judges them."""
        home = self.home
        telling = [
            [shows_activity(each, on, pets=self.pets) for on in (False, True)] for each in home.sensors
        ]
        return home.rows(np.array(telling, bool).reshape(-1, 2)[home.sensor_index, home.active.astype(int)])

    @property
    def unwatched(self) -> str:
        """The label for a gap. Only an export knows that a gap was kinwatch's, and not the resident's."""
        return "Nothing seen" if self.is_replay else "Not watched"

    def intervals_of(self, *kinds: IntervalKind) -> list[ReportInterval]:
        return [interval for interval in self._intervals if interval.kind in kinds]

    @cached_property
    def _intervals(self) -> list[ReportInterval]:
        """A lone wearable that lies on a table is heard, but watches nobody."""
        wearables = {each.wearable for each in self.activities}
        if len(wearables) > 1 or any(each.traits.is_watcher for each in self.home.sensors):
            return self.intervals
        return [
            each._replace(kind="blind", source=NOT_WORN) if each.kind == NOT_WORN else each
            for each in self.intervals
        ]


def joined(intervals: Iterable[ReportInterval], within_s: float = 0.0) -> list[ReportInterval]:
    """Intervals of one kind and source that touch become one."""
    result: list[ReportInterval] = []
    for _, (first, *later) in groupby(
        sorted(intervals), key=lambda interval: (interval.kind, interval.source)
    ):
        result.append(first)
        for interval in later:
            if interval.start_s <= result[-1].end_s + within_s:
                result[-1] = result[-1]._replace(end_s=max(interval.end_s, result[-1].end_s))
            else:
                result.append(interval)
    return result


def total_s(intervals: Iterable[ReportInterval]) -> float:
    """The time that any of them covers."""
    alike = (ReportInterval("down", "", interval.start_s, interval.end_s) for interval in intervals)
    return sum(interval.end_s - interval.start_s for interval in joined(alike))
