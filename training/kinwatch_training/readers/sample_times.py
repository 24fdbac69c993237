"""Turns a logger's timestamps into sample times that rise strictly, at a rate that can be used.

Rows may be out of order or repeated, and the clock may restart. Rows may also come in bursts that share
a timestamp, because a spreadsheet dropped the fractions or the logger stamped each packet only once.
"""

import numpy as np

from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.domain.readings import MAX_RATE_HZ, MIN_RATE_HZ
from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_training.readers.table import RowLocations
from kinwatch_training.readers.times import wrong_unit

MAX_BURST_S = 5.0
RESTART_GAP_S = 2 * MAX_BURST_S  # put where the clock restarted, since the real gap is unknown

_DISORDER_S = 0.25  # a smaller step back in time is never taken for a restart of the clock
_MIN_PIECE_ROWS = 20  # shuffled rows never rise for this long
_RATE_ALLOWANCE = 0.9  # for a cheap clock and rounded stamps
_RATE_BLOCK_ROWS = 500
_SMALLER_UNITS = (("milliseconds", "ms", 1), ("microseconds", "us", 1e3), ("nanoseconds", "ns", 1e6))


_REMEDY = "export it again with a time for each sample, to the millisecond"
_UNPACKING_S = 0.0015  # a logger that stamps each sample as it unpacks a burst takes less than this
_ANCHOR_EVERY_S = 5.0  # samples are interpolated between stamps this far apart, to smooth their jitter


def put_in_order(stamps_s: Floats, accel: Floats, locations: RowLocations) -> tuple[Ints | None, Floats]:
    """The rows to keep, in order of time, or None if that is all of them as they are; and their times."""
    if (stamps_s[1:] > stamps_s[:-1]).all() and not _comes_in_bursts(stamps_s):
        _check_rate(stamps_s, locations)
        return None, stamps_s
    steps_s, rows = np.diff(stamps_s), np.arange(len(stamps_s))
    if (steps_s < 0).sum() > (steps_s > 0).sum():
        rows = rows[::-1]
    stamps_s = _undo_restarts(stamps_s[rows], accel[rows])[rows]
    rows = rows[np.argsort(stamps_s[rows], kind="stable")]
    distinct = rows[~_repeats(stamps_s[rows], accel[rows])]
    # Within a burst, equal rows are no repeats: a device at rest gives them all the time.
    if _comes_in_bursts(stamps_s[distinct]) or (
        _comes_in_bursts(stamps_s[rows]) and _typical_step_s(stamps_s[distinct]) > MAX_GAP_S
    ):
        times_s = _spread_bursts(stamps_s[rows], accel[rows], rows, locations[rows])
    else:
        rows = distinct
        times_s = _separate_ties(stamps_s[rows], locations[rows])
    _check_rate(times_s, locations[rows])
    rising = np.diff(times_s, prepend=-np.inf) > 0  # very close stamps can round to the same time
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
    """Whether pieces cover the same times, so that their rows alternate again and again once sorted."""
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
    return float(np.median(np.diff(times_s), overwrite_input=True)) if len(times_s) > 1 else np.inf


def _check_rate(times_s: Floats, locations: RowLocations) -> None:
    if len(times_s) < 2:
        raise locations.error("there is only one sample; record for longer")
    if _typical_step_s(times_s) < _RATE_ALLOWANCE / MAX_RATE_HZ:
        raise locations.error(
            f"the rate is over {MAX_RATE_HZ:g} Hz, so the times may be in a spreadsheet's days; "
            "give seconds or ISO 8601"
        )
    steps_s = np.diff(times_s)
    blocks = max(1, len(steps_s) // _RATE_BLOCK_ROWS)
    length = len(steps_s) // blocks
    # Over two steps, so that stamps that are early and late by turns cancel.
    steps_s += np.roll(steps_s, 1)
    pairs_s = steps_s[: blocks * length].reshape(blocks, length)
    typical_s = np.median(pairs_s, axis=1, overwrite_input=True) / 2
    slow = typical_s > 1 / (_RATE_ALLOWANCE * MIN_RATE_HZ)
    if slow.any():
        block = int(slow.argmax())
        where = None if slow.all() else block * length + length // 2
        raise locations.error(_too_slow(typical_s[block], times_s[0]), where)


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


def _comes_in_bursts(stamps_s: Floats) -> bool:
    return len(stamps_s) > 2 and bool(_opens_burst(stamps_s).mean() < 0.7)


def _opens_burst(stamps_s: Floats) -> Bools:
    steps_s = np.diff(stamps_s)
    fast = np.minimum(steps_s, MAX_GAP_S).mean() < 2 * _UNPACKING_S
    return np.append(True, steps_s > (0 if fast else _UNPACKING_S))


def _separate_ties(stamps_s: Floats, locations: RowLocations) -> Floats:
    """Give the few samples that share a stamp their own times, before the next stamp."""
    starts = np.flatnonzero(np.diff(stamps_s, prepend=-np.inf))
    if len(starts) in (1, len(stamps_s)):
        return stamps_s
    counts, steps_s = np.diff(starts, append=len(stamps_s)), np.diff(stamps_s[starts], append=np.inf)
    needed_s = counts * np.median(steps_s[:-1])
    _refuse(
        (counts > 2) & (needed_s > steps_s + MAX_GAP_S), starts, "too many rows share this time", locations
    )
    within = np.arange(len(stamps_s)) - np.repeat(starts, counts)
    times_s: Floats = stamps_s + within * np.repeat(np.minimum(needed_s, steps_s) / counts, counts)
    return times_s


def _spread_bursts(stamps_s: Floats, accel: Floats, rows: Ints, locations: RowLocations) -> Floats:
    """Even times for sorted samples, where the bursts show one steady rate. `rows` is their file order."""
    opens = _opens_burst(stamps_s)
    starts = np.flatnonzero(opens)
    counts, at_s = np.diff(starts, append=len(stamps_s)), stamps_s[starts]
    steps_s = np.diff(at_s)
    if len(starts) < 3 or np.median(steps_s) > MAX_BURST_S:
        raise locations.error(f"{counts.max()} rows share this time; {_REMEDY}", starts[counts.argmax()])
    scattered = ~opens & (np.diff(rows, prepend=0) != 1)
    _refuse(scattered, np.arange(len(rows)), "rows that share this time are out of order", locations)
    _refuse_two_sources(accel, int(np.median(counts)), locations)

    # Each burst should hold about as many samples as fit before the next one, at the usual period.
    period_s = float(np.median((steps_s / counts[:-1])[1:]))
    spare_s = steps_s - counts[:-1] * period_s
    on_time = steps_s < 1.5 * np.median(steps_s)
    sparse = on_time & (spare_s > MAX_GAP_S)
    crowded = (spare_s < -MAX_GAP_S) & (counts[:-1] > 1.5 * np.median(counts))
    _refuse(crowded, starts, "too many rows share this time", locations)
    _refuse(sparse[:-2] & sparse[1:-1] & sparse[2:], starts, "rows share times at no steady rate", locations)

    # A short burst after a gap began partway through its second, so its samples go at the end of it.
    late = np.append(True, spare_s[:-1] > MAX_GAP_S) & on_time & (counts[:-1] < np.median(counts))
    delay_s = np.where(late, np.maximum(spare_s, 0), 0)
    at_s[:-1] += delay_s
    # Fix the times of the bursts on each side of a gap, and of one every few seconds. Interpolate the rest.
    before_gap = np.append(spare_s - delay_s > MAX_GAP_S, True)
    anchors = before_gap | np.roll(before_gap, 1) | (np.diff(at_s // _ANCHOR_EVERY_S, prepend=-np.inf) > 0)
    ends = before_gap & (counts > 1)
    anchor_rows = np.concatenate([starts[anchors], (starts + counts - 1)[ends]])
    anchor_s = np.concatenate([at_s[anchors], (at_s + (counts - 1) * period_s)[ends]])
    times_s: Floats = np.interp(np.arange(len(stamps_s)), np.sort(anchor_rows), np.sort(anchor_s))
    return times_s


def _refuse_two_sources(accel: Floats, count: int, locations: RowLocations) -> None:
    """If several sensors take turns in the rows, a row is more like the next burst's than the next row."""
    neighbours, turns = (np.abs(accel[lag:] - accel[:-lag]).mean() for lag in (1, max(count, 2)))
    if count <= 4 and neighbours > 2 * turns:
        raise locations.error("rows of several sensors or devices share each time; give each its own file", 0)


def _refuse(wrong: Bools, starts: Ints, problem: str, locations: RowLocations) -> None:
    if wrong.any():
        raise locations.error(f"{problem}; {_REMEDY}", starts[wrong.argmax()])
