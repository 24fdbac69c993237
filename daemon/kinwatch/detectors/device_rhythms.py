"""What devices do by themselves: an appliance's own cycle, and a button's periodic report."""

import math
from typing import NamedTuple

import msgspec

from kinwatch.domain.time import HOUR_S, MINUTE_S

# Appliances
_ONE_USE_S = 10 * MINUTE_S  # an appliance that is back on this soon is still in the same use
_JUST_SEEN_S = 10 * MINUTE_S  # someone who was seen this recently may have started it
_UNSEEN_S = 2 * HOUR_S  # a start this soon counts only if the room's motion sensor saw someone
_OFTEN_S = HOUR_S
_DAILY_S = 12 * HOUR_S  # pauses this long are as regular in a person as in a machine
_REGULAR_FACTOR = 1.2  # three pauses are regular if the longest is within this factor of the shortest
_CYCLING_FACTOR = 1.5  # the same factor, once the appliance is known to cycle

# Buttons
_MESSAGES_KEPT = 6
_MIN_PERIOD_S = 30.0
_MIN_PERIOD_WHILE_ON_S = 25 * MINUTE_S  # someone who waits for help may press at shorter, even gaps
_MAX_PERIOD_S = 13 * HOUR_S  # a test press may come at the same time each day


class Surroundings(NamedTuple):
    """What the home's other sensors show when an appliance goes on."""

    quiet_s: float  # since any sensor showed activity
    room_is_still: bool  # the appliance's room has motion sensors, and all are clear
    home_is_still: bool  # the same of the whole home


class ApplianceCycles(msgspec.Struct):
    """An appliance's latest pauses, which show whether a person or a thermostat starts it."""

    pauses_s: list[float] = []
    was_itself: bool = False

    def switched_itself(self, off_s: float, around: Surroundings) -> bool:
        """Whether it started with no person. Call this at each start, with the time that it was off."""
        if off_s < _ONE_USE_S:
            return True
        pauses_s = self.pauses_s = [*self.pauses_s[-2:], off_s]
        is_often = len(pauses_s) > 1 and max(pauses_s[-2:]) < _OFTEN_S
        spread = _CYCLING_FACTOR if self.was_itself else _REGULAR_FACTOR
        is_regular = len(pauses_s) == 3 and max(pauses_s) < min(spread * min(pauses_s), _DAILY_S)
        is_unseen = around.room_is_still and off_s < _UNSEEN_S
        # Whoever used it again and again would have passed a motion sensor, if those have ever worked.
        is_alone = around.home_is_still and len(pauses_s) == 3 and sum(pauses_s) < around.quiet_s < math.inf
        self.was_itself = around.quiet_s > _JUST_SEEN_S and (is_often or is_regular or is_unseen or is_alone)
        return self.was_itself


class CheckIns(msgspec.Struct):
    """Tells a button's periodic report from a press, where its flag stays on and both look the same."""

    period_s: float | None = None
    repeats_s: list[float] = []  # the last three messages that said nothing new
    heard_s: list[float] = []  # since the last check-in: some devices start their timer anew at a press

    def is_due(self, now_s: float, *, is_repeat: bool, is_on: bool) -> bool:
        """Whether a check-in is due. Call this for each live message; only one counts as each check-in."""
        period_s = self.period_s
        is_due = period_s is not None and any(_alike(now_s - at_s, period_s) for at_s in self.heard_s)
        self.heard_s = [now_s] if is_due else [*self.heard_s[:1], *self.heard_s[1:][-_MESSAGES_KEPT:], now_s]
        if is_repeat:
            self.repeats_s = [*self.repeats_s[-2:], now_s]
        if is_repeat and len(self.repeats_s) == 3:
            first_s, second_s, _ = self.repeats_s
            gap_s = now_s - second_s
            least_s = _MIN_PERIOD_WHILE_ON_S if is_on else _MIN_PERIOD_S
            if least_s <= gap_s <= _MAX_PERIOD_S and _alike(second_s - first_s, gap_s):
                self.period_s = gap_s
        return is_due


def _alike(gap_s: float, period_s: float) -> bool:
    return abs(gap_s - period_s) <= min(max(1.0, period_s / 100), 30.0)
