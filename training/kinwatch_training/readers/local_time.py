"""Local clock times to Unix time, through both changes of daylight saving time."""

from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from kinwatch.arrays import Bools, Floats
from kinwatch_training.readers.table import Column

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER_S = 900  # clocks change on a quarter of an hour
_DAY_S = 86_400
_NEAR_S = 60.0


def local_to_unix(
    column: Column, clock_s: Floats, local: Bools, zone: tzinfo | None, *, sparse: bool
) -> Floats:
    """Convert the `local` ones of `clock_s`, which count seconds as if the clock showed UTC.

    `sparse` events seldom show which pass through a repeated hour they were in, and are put in the first.
    Their hour of day is right either way.
    """
    earlier_s, later_s = clock_s.copy(), clock_s.copy()
    quarters, which = np.unique(clock_s[local] // _QUARTER_S * _QUARTER_S, return_inverse=True)
    for fold, times_s in enumerate((earlier_s, later_s)):
        times_s[local] -= np.array([_offset_s(quarter, zone, fold) for quarter in quarters])[which]
    column.refuse(
        earlier_s > later_s,
        f"does not exist in {zone or 'local time'}, as the clocks went forward; "
        "set the time zone that it was recorded in, or add offsets such as +01:00",
    )
    twice = later_s > earlier_s
    for day in np.unique(clock_s[twice] // _DAY_S):
        repeated = twice & (clock_s // _DAY_S == day)
        second_pass = _second_pass(clock_s, repeated)
        if second_pass is not None:
            earlier_s[second_pass] = later_s[second_pass]
        elif not sparse:
            column.refuse(
                repeated,
                "came twice as the clocks went back, and the order of the rows does not say which is meant; "
                "add offsets such as +01:00",
            )
    return earlier_s


def _offset_s(clock_s: float, zone: tzinfo | None, fold: int) -> float:
    return clock_s - (_EPOCH + timedelta(seconds=clock_s)).replace(tzinfo=zone, fold=fold).timestamp()


def _second_pass(clock_s: Floats, repeated: Bools) -> Bools | None:
    """Which rows in the repeated hour came after the change, if that can be told."""
    steps_s = np.diff(clock_s)
    newest_first = (steps_s < 0).sum() > (steps_s > 0).sum()
    rows = np.flatnonzero(repeated)[:: -1 if newest_first else 1]
    turns = np.flatnonzero(np.diff(clock_s[rows]) < -_NEAR_S)
    second_pass = repeated.copy()
    if len(turns) == 1:
        second_pass[rows[: turns[0] + 1]] = False
        return second_pass
    # With one pass through the hour, the rows belong to the side that they run on from, or into.
    outside_s, first_s, last_s = clock_s[~repeated], clock_s[rows[0]], clock_s[rows[-1]]
    from_before = ((first_s - _NEAR_S < outside_s) & (outside_s < first_s)).any()
    into_after = ((last_s < outside_s) & (outside_s < last_s + _NEAR_S)).any()
    return None if len(turns) or from_before == into_after else second_pass & into_after
