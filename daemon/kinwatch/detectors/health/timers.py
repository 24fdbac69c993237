"""The two ways in which health is timed: how long a fault has lasted, and how long a pause usually does."""

import math

import msgspec

from kinwatch.domain.time import DAY_S

_RELAPSE_FACTOR = 4.0
_PAUSE_FACTOR = 4.0  # so three reports in a row may be lost


class FaultTimer(msgspec.Struct):
    """A fault that comes and goes, as one episode.

    `level` rises while the fault is there and falls while it is not. The episode begins at 1 and ends at 0,
    so a device that restarts makes no episode, and one that comes and goes makes one.
    """

    is_there: bool = False
    is_open: bool = False
    level: float = 0.0
    at_s: float = 0.0
    ended_s: float = -math.inf
    patience: float = 1.0  # the level falls this much more slowly, after the fault has come back

    @property
    def is_current(self) -> bool:
        return self.is_open and self.is_there

    @property
    def is_settled(self) -> bool:
        return self.level == self.is_there

    def update(self, is_there: bool, now_s: float, begins_after_s: float, ends_after_s: float) -> None:
        elapsed_s, self.at_s = now_s - self.at_s, now_s
        if not (is_there or self.is_there or self.level):
            return
        if self.is_there and begins_after_s:
            self.level = min(self.level + elapsed_s / begins_after_s, 1.0)
        elif not self.is_there:
            self.level = max(self.level - elapsed_s / min(ends_after_s * self.patience, DAY_S), 0.0)
        self.is_there = is_there
        if is_there and not begins_after_s:
            self.level = 1.0
        if self.level == 1 and not self.is_open:
            self.is_open = True
            self.patience = self.patience * _RELAPSE_FACTOR if now_s - self.ended_s < DAY_S else 1.0
        elif self.level == 0 and self.is_open:
            self.is_open, self.ended_s = False, now_s


class UsualPause(msgspec.Struct):
    """The longest recent pause between two reports or events, on whichever clock it is given."""

    last_s: float = 0.0
    longest_s: float = 0.0
    span_s: float = 0.0  # of all the pauses that it has learned from
    count: int = 0

    def limit_s(self, least_s: float) -> float:
        return max(_PAUSE_FACTOR * self.longest_s, least_s)

    def mark(self, clock_s: float, least_s: float, half_life_s: float, *, learn: bool) -> None:
        """A pause that ran over the limit counts as the limit: it may have been a fault, or a slow sensor."""
        pause_s, self.last_s = min(clock_s - self.last_s, self.limit_s(least_s)), clock_s
        if learn:
            self.longest_s = max(pause_s, self.longest_s * 0.5 ** (pause_s / half_life_s))
            self.span_s += pause_s
            self.count += 1
