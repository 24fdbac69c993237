"""Whether an appliance that has gone on was started by a person, or by its own thermostat or timer."""

import math
from typing import NamedTuple

import msgspec

from kinwatch.domain.time import HOUR_S, MINUTE_S

_ONE_USE_S = 10 * MINUTE_S  # back on this soon, it is the same use
_ABOUT_S = 10 * MINUTE_S  # someone who was seen this recently may have started it
_UNSEEN_S = 2 * HOUR_S  # back on this soon, it needs the room's motion sensor to agree
_OFTEN_S = HOUR_S
_DAILY_S = 12 * HOUR_S  # pauses this long are as regular in a person as in a machine
_EVEN = 1.2  # the longest of three pauses over the shortest
_STILL_EVEN = 1.5  # once it is known to cycle


class Witness(NamedTuple):
    """What the home's other sensors say."""

    quiet_s: float  # since any showed activity
    room_is_still: bool  # the appliance's room has motion sensors, and all are clear
    home_is_still: bool  # the same of the whole home


class Cycles(msgspec.Struct):
    """One appliance's latest pauses."""

    pauses_s: list[float] = []
    was_itself: bool = False

    def switched_itself(self, off_s: float, witness: Witness) -> bool:
        """Call this at each start, with the time for which it was off."""
        if off_s < _ONE_USE_S:
            return True
        pauses_s = self.pauses_s = [*self.pauses_s[-2:], off_s]
        is_often = len(pauses_s) > 1 and max(pauses_s[-2:]) < _OFTEN_S
        spread = _STILL_EVEN if self.was_itself else _EVEN
        is_even = len(pauses_s) == 3 and max(pauses_s) < min(spread * min(pauses_s), _DAILY_S)
        is_unseen = witness.room_is_still and off_s < _UNSEEN_S
        # Whoever used it again and again would have passed a motion sensor, if those have ever worked.
        is_alone = witness.home_is_still and len(pauses_s) == 3 and sum(pauses_s) < witness.quiet_s < math.inf
        self.was_itself = witness.quiet_s > _ABOUT_S and (is_often or is_even or is_unseen or is_alone)
        return self.was_itself
