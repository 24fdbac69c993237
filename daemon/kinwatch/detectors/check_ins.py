"""Tells a button's periodic report from a press, where its flag stays true and both say the same."""

import msgspec

from kinwatch.domain.time import HOUR_S, MINUTE_S

_KEPT = 6
_LEAST_S = 30.0
_LEAST_WHILE_ON_S = 25 * MINUTE_S  # someone who waits for help may press at shorter, even gaps
_MOST_S = 13 * HOUR_S  # a test press may come at the same time each day


class CheckIns(msgspec.Struct):
    """The rhythm of one button's messages."""

    period_s: float | None = None
    repeats_s: list[float] = []  # the last three messages that said nothing new
    heard_s: list[float] = []  # since the last check-in: some devices start their timer anew at a press

    def is_due(self, now_s: float, *, is_repeat: bool, is_on: bool) -> bool:
        """Call this for each live message. One message at most is taken for each check-in."""
        period_s = self.period_s
        is_due = period_s is not None and any(_alike(now_s - at_s, period_s) for at_s in self.heard_s)
        self.heard_s = [now_s] if is_due else [*self.heard_s[:1], *self.heard_s[1:][-_KEPT:], now_s]
        if is_repeat:
            self.repeats_s = [*self.repeats_s[-2:], now_s]
        if is_repeat and len(self.repeats_s) == 3:
            first_s, second_s, _ = self.repeats_s
            gap_s = now_s - second_s
            least_s = _LEAST_WHILE_ON_S if is_on else _LEAST_S
            if least_s <= gap_s <= _MOST_S and _alike(second_s - first_s, gap_s):
                self.period_s = gap_s
        return is_due


def _alike(gap_s: float, period_s: float) -> bool:
    return abs(gap_s - period_s) <= min(max(1.0, period_s / 100), 30.0)
