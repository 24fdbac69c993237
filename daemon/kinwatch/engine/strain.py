"""What the engine must know when it is given less than has come."""

from collections.abc import Container
from typing import NamedTuple

# The parts that raise nothing above a notice.
NOTICE_PARTS = frozenset({"activity", "abnormal", "wearer"})


class Backpressure(NamedTuple):
    waiting: Container[tuple[str, str]] = ()  # by resident and name: wearables that are queued, not stalled
    sheds_notices: bool = False


NO_BACKPRESSURE = Backpressure()
