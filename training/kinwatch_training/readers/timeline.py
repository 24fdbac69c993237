"""Stamps as a logger wrote them to times that rise strictly, at a rate that can be used."""

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.inference.resampling import MAX_GAP_S
from kinwatch.inputs.readings import MAX_RATE_HZ, MIN_RATE_HZ
from kinwatch_training.readers.bursts import MAX_BURST_S, comes_in_bursts, part_ties, spread_bursts
from kinwatch_training.readers.table import Places
from kinwatch_training.readers.times import wrong_unit

RESTART_GAP_S = 2 * MAX_BURST_S  # put between two stretches whose real distance is lost

_DISORDER_S = 0.25  # a smaller step back is never taken for a restart
_MIN_PIECE_ROWS = 20  # shuffled rows never rise for this long
_RATE_ALLOWANCE = 0.9  # for a cheap clock and rounded stamps
_RATE_BLOCK_ROWS = 500
_SMALLER_UNITS = (("milliseconds", "ms", 1), ("microseconds", "us", 1e3), ("nanoseconds", "ns", 1e6))


def put_in_order(stamps_s: Floats, accel: Floats, places: Places) -> tuple[Ints, Floats]:
    """The rows to keep, in order of time, and their times."""
    steps_s = np.diff(stamps_s)
    rows = np.arange(len(stamps_s))
    if (steps_s > 0).all() and not comes_in_bursts(stamps_s):
        _check_rate(stamps_s, places)
        return rows, stamps_s
    if (steps_s < 0).sum() > (steps_s > 0).sum():
        rows = rows[::-1]
    stamps_s = _undo_restarts(stamps_s[rows], accel[rows])[rows]
    rows = rows[np.argsort(stamps_s[rows], kind="stable")]
    distinct = rows[~_repeats(stamps_s[rows], accel[rows])]
    # Within a burst, equal rows are no repeats: a device at rest gives them all the time.
    if comes_in_bursts(stamps_s[distinct]) or (
        comes_in_bursts(stamps_s[rows]) and _typical_step_s(stamps_s[distinct]) > MAX_GAP_S
    ):
        times_s = spread_bursts(stamps_s[rows], accel[rows], rows, places[rows])
    else:
        rows = distinct
        times_s = part_ties(stamps_s[rows], places[rows])
    _check_rate(times_s, places[rows])
    rising = np.diff(times_s, prepend=-np.inf) > 0  # stamps a hair apart can round to the same time
    return rows[rising], times_s[rising]


def _repeats(stamps_s: Floats, accel: Floats) -> Bools:
    """Which rows, in order of time, equal an earlier one."""
    repeats = np.zeros(len(stamps_s), bool)
    same = np.diff(stamps_s) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    tied = tied[np.lexsort((*accel[tied].T, stamps_s[tied]))]
    repeats[tied[1:]] = (np.diff(stamps_s[tied]) == 0) & (np.diff(accel[tied], axis=0) == 0).all(axis=1)
    return repeats


def _undo_restarts(stamps_s: Floats, accel: Floats) -> Floats:
    """If sorting would shuffle two pieces of the file into each other, lay its pieces end to end."""
    steps_s = np.diff(stamps_s, prepend=stamps_s[0])
    back = steps_s < -_DISORDER_S
    if not back.any() or not _pieces_interleave(stamps_s, accel, np.cumsum(back)):
        return stamps_s
    shifts_s: Floats = np.cumsum(np.where(back, RESTART_GAP_S - steps_s, 0))
    return stamps_s + shifts_s


def _pieces_interleave(stamps_s: Floats, accel: Floats, pieces: Ints) -> bool:
    """Sorted, pieces that were only out of order meet now and then. Two clocks alternate all the time."""
    rows = np.flatnonzero(np.bincount(pieces)[pieces] >= _MIN_PIECE_ROWS)
    if len(rows) < len(pieces) / 2:
        return False
    rows = rows[np.argsort(stamps_s[rows], kind="stable")]
    rows = rows[~_repeats(stamps_s[rows], accel[rows])]
    returns = np.flatnonzero(np.diff(pieces[rows]) < 0)
    returns = returns[np.argsort(pieces[rows[returns]], kind="stable")]
    piece, at_s = pieces[rows[returns]], stamps_s[rows[returns]]
    return bool(((piece[2:] == piece[:-2]) & (at_s[2:] - at_s[:-2] <= 2)).any())


def _typical_step_s(times_s: Floats) -> float:
    return float(np.median(np.diff(times_s))) if len(times_s) > 1 else np.inf


def _check_rate(times_s: Floats, places: Places) -> None:
    if len(times_s) < 2:
        raise places.error("there is only one sample; record for longer")
    if _typical_step_s(times_s) < _RATE_ALLOWANCE / MAX_RATE_HZ:
        raise places.error(
            f"the rate is over {MAX_RATE_HZ:g} Hz, so the times may be in a spreadsheet's days; "
            "give seconds or ISO 8601"
        )
    steps_s = np.diff(times_s)
    blocks = max(1, len(steps_s) // _RATE_BLOCK_ROWS)
    length = len(steps_s) // blocks
    # Over two steps, so that stamps that are early and late by turns cancel.
    pairs_s = (steps_s + np.roll(steps_s, 1)) / 2
    typical_s = np.median(pairs_s[: blocks * length].reshape(blocks, length), axis=1)
    slow = typical_s > 1 / (_RATE_ALLOWANCE * MIN_RATE_HZ)
    if slow.any():
        block = int(slow.argmax())
        where = None if slow.all() else block * length + length // 2
        raise places.error(_too_slow(typical_s[block], times_s[0]), where)


def _too_slow(step: float, start: float) -> str:
    """Times in a smaller unit look like a very low rate, unless they start like Unix seconds."""
    unix_seconds = 1e9 < start < 4e9 and step < 1000
    for unit, symbol, per_ms in _SMALLER_UNITS:
        if 1 < step / per_ms <= 200 and not unix_seconds:
            return f"samples are {step:.6g} apart, so time {wrong_unit(unit, symbol)}"
    slow = f"the rate is {1 / step:.3g} Hz, under the {MIN_RATE_HZ:g} Hz that is needed; record faster"
    if step < 1 or unix_seconds:
        return slow
    return f"{slow}, or name the column 'time (ms)' if it is in milliseconds"
