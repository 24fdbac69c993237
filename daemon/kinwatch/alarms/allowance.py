"""How much of a service's daily limit may be spent on what can wait: repeats, maintenance and notices.

Two token buckets, in shares of that limit. In any 24 hours they give at most 70% of it, so the rest is free
for new emergencies and urgent alarms and their answers, which never wait.
"""

from typing import NamedTuple

import msgspec

from kinwatch.domain.time import DAY_S

HUB_APP_LIMIT = 500  # the messages a day that Home Assistant's app takes for each phone


class Quota(NamedTuple):
    """A daily limit that a service counts, for all the destinations that give this name."""

    name: str
    limit: int = 0  # none; a destination's `daily_limit` overrules it
    cost: int = 1  # what one message uses of it


class _Bucket(NamedTuple):
    at_once: float
    each_day: float


_GENERAL = _Bucket(at_once=0.12, each_day=0.36)
_RESERVE = _Bucket(at_once=0.10, each_day=0.12)  # only for an alarm's first few repeats


class Allowance(msgspec.Struct):
    """What has lately been spent of each bucket."""

    at_s: float  # monotonic
    general: float = 0.0
    reserve: float = 0.0

    def spend(self, share: float, now_s: float, *, is_early: bool) -> bool:
        """Returns whether there was room."""
        days, self.at_s = (now_s - self.at_s) / DAY_S, now_s
        self.general = max(self.general - days * _GENERAL.each_day, 0.0)
        self.reserve = max(self.reserve - days * _RESERVE.each_day, 0.0)
        if _fits(share, self.general, _GENERAL):
            self.general += share
        elif is_early and _fits(share, self.reserve, _RESERVE):
            self.reserve += share
        else:
            return False
        return True


def _fits(share: float, spent: float, bucket: _Bucket) -> bool:
    """Under a very low limit, one message is more than a bucket holds, so it needs an unused one."""
    return spent + share <= max(bucket.at_once, share)
