"""The days that a report covers, cut into five-minute slots of the home's own time."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import numpy as np

from kinwatch.detectors.routine.tallies import SLOT_S
from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.engine.activity_log import IntervalKind
from kinwatch_training.report.charts import Tick
from kinwatch_training.report.record import ActivityPeriod, Record, ReportInterval

_MOST_DATE_TICKS = 5  # as many as fit on a phone
_DAYS_APART = (1, 2, 4, 7, 14, 21, 28, 56, 91, 182, 364, 728)


class Period:
    """The last `most_days` of a record. Its slots run from midnight to midnight, so they overhang it."""

    def __init__(self, record: Record, most_days: int) -> None:
        self.record = record
        # A record that ends at midnight has nothing of the next day.
        first, last = (self.local(max(at_s - 0.001, record.span_s[0])).date() for at_s in record.span_s)
        count = min((last - first).days + 1, most_days)
        self.dates = [last - timedelta(days=back) for back in reversed(range(count))]
        self.start_s, self.end_s = max(record.span_s[0], self.moment_s(0, 0)), record.span_s[1]
        self.slots_s = np.arange(self.moment_s(0, 0), self.moment_s(count, 0), SLOT_S)
        # Each slot's day and time of day. A day on which the clocks change has an hour more, or less.
        self.day, self.hour = np.array([self.place(at_s) for at_s in self.slots_s.tolist()]).T
        self.recorded: Bools = (self.slots_s + SLOT_S > self.start_s) & (self.slots_s < self.end_s)

    def __len__(self) -> int:
        return len(self.dates)

    def local(self, at_s: float) -> datetime:
        return datetime.fromtimestamp(at_s, self.record.zone)

    def place(self, at_s: float) -> tuple[int, float]:
        """The number of its day, and its hour on the clock."""
        moment = self.local(at_s)
        return (moment.date() - self.dates[0]).days, moment.hour + moment.minute / 60

    def moment_s(self, day: int, hour: float) -> float:
        midnight = datetime.combine(self.dates[0] + timedelta(days=day), time(), self.record.zone)
        return (midnight + timedelta(hours=hour)).timestamp()

    def slot(self, times_s: Floats) -> Ints:
        """Of those that fall in the period."""
        slots: Ints = np.floor((times_s - self.slots_s[0]) / SLOT_S).astype(np.int64)
        return np.extract((slots >= 0) & (slots < len(self.slots_s)), slots)

    def marked(self, times_s: Floats) -> Bools:
        """The slots in which any of these fall."""
        return np.bincount(self.slot(times_s), minlength=len(self.slots_s)) > 0

    def intervals(self, *kinds: IntervalKind) -> list[ReportInterval]:
        """Cut to the period."""
        cut = (
            each._replace(start_s=max(each.start_s, self.start_s), end_s=min(each.end_s, self.end_s))
            for each in self.record.intervals_of(*kinds)
        )
        return [interval for interval in cut if interval.end_s > interval.start_s]

    def activities_between(self, from_s: float, until_s: float) -> list[ActivityPeriod]:
        """Of the hours that begin then."""
        activities = self.record.activities
        return activities[bisect_left(activities, (from_s,)) : bisect_left(activities, (until_s,))]

    def during(self, intervals: Iterable[ReportInterval]) -> Bools:
        """The slots whose middle lies in any of these."""
        inside, middles_s = np.zeros(len(self.slots_s), bool), self.slots_s + SLOT_S / 2
        for interval in intervals:
            inside[slice(*np.searchsorted(middles_s, [interval.start_s, interval.end_s]))] = True
        return inside

    def by_hour(self, slots: Ints | Bools, weights: Floats | None = None) -> Floats:
        """(days, 24): how many of these slots, or how much of their weight, each hour has."""
        cells = (24 * self.day[slots] + self.hour[slots]).astype(np.int64)
        return np.bincount(cells, weights, 24 * len(self)).reshape(-1, 24).astype(np.float64)

    def date_ticks(self) -> list[Tick]:
        apart = next((each for each in _DAYS_APART if len(self) <= each * _MOST_DATE_TICKS), len(self))
        first = -self.dates[0].weekday() % 7 if apart >= 7 else 0  # Mondays
        return [Tick(day + 0.5, short_date(self.dates[day])) for day in range(first, len(self), apart)]

    def when(self, at_s: float) -> str:
        """Such as "Mon 2 Mar, 07:14"."""
        moment = self.local(at_s)
        return f"{moment:%a} {short_date(moment)}, {moment:%H:%M}"


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def brief(seconds: float) -> str:
    """Such as "40 min" or "3 h 10 min"."""
    hours, minutes = divmod(round(seconds / 60), 60)
    words = [str(hours), "h"] * bool(hours) + [str(minutes), "min"] * bool(minutes or not hours)
    return "\N{NO-BREAK SPACE}".join(words)


def runs(marked: Bools, groups: Floats | None = None) -> list[tuple[int, int]]:
    """The first and last index of each unbroken run, which also ends where the group changes."""
    changes = np.diff(marked) | (groups is not None and np.diff(groups) != 0)
    edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(marked)]
    return [(start, stop - 1) for start, stop in pairwise(edges) if stop > start and marked[start]]
