"""What devices do by themselves: an appliance's own cycle, and a button's periodic report."""

import math
from typing import NamedTuple

import msgspec

from kinwatch.domain.time import HOUR_S, MINUTE_S

# Appliances
_ONE_USE_S = 10 * MINUTE_S  # back on this soon, it is the same use
_ABOUT_S = 10 * MINUTE_S  # someone who was seen this recently may have started it
_UNSEEN_S = 2 * HOUR_S  # back on this soon, it needs the room's motion sensor to agree
_OFTEN_S = HOUR_S
_DAILY_S = 12 * HOUR_S  # pauses this long are as regular in a person as in a machine
_EVEN = 1.2  # the longest of three pauses over the shortest
_STILL_EVEN = 1.5  # once it is known to cycle

# Buttons
_KEPT = 6
_LEAST_S = 30.0
_LEAST_WHILE_ON_S = 25 * MINUTE_S  # someone who waits for help may press at shorter, even gaps
_MOST_S = 13 * HOUR_S  # a test press may come at the same time each day


class Surroundings(NamedTuple):
    """What the home's other sensors show when an appliance goes on."""

    quiet_s: float  # since any showed activity
    room_is_still: bool  # the appliance's room has motion sensors, and all are clear
    home_is_still: bool  # the same of the whole home


class ApplianceCycles(msgspec.Struct):
    """An appliance's latest pauses, which show whether a person or a thermostat starts it."""

    pauses_s: list[float] = []
    was_itself: bool = False

    def switched_itself(self, off_s: float, around: Surroundings) -> bool:
        """Call this at each start, with the time for which it was off."""
        if off_s < _ONE_USE_S:
            return True
        pauses_s = self.pauses_s = [*self.pauses_s[-2:], off_s]
        is_often = len(pauses_s) > 1 and max(pauses_s[-2:]) < _OFTEN_S
        spread = _STILL_EVEN if self.was_itself else _EVEN
        is_even = len(pauses_s) == 3 and max(pauses_s) < min(spread * min(pauses_s), _DAILY_S)
        is_unseen = around.room_is_still and off_s < _UNSEEN_S
        # Whoever used it again and again would have passed a motion sensor, if those have ever worked.
        is_alone = around.home_is_still and len(pauses_s) == 3 and sum(pauses_s) < around.quiet_s < math.inf
        self.was_itself = around.quiet_s > _ABOUT_S and (is_often or is_even or is_unseen or is_alone)
        return self.was_itself


class CheckIns(msgspec.Struct):
    """Tells a button's periodic report from a press, where its flag stays on and both look the same."""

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
