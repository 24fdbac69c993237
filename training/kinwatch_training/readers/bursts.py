"""Rows that share a stamp, as a spreadsheet or a logger that stamps each packet leaves them."""

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.inference.resampling import MAX_GAP_S
from kinwatch_training.readers.table import Places

MAX_BURST_S = 5.0

_REMEDY = "export it again with a time for each sample, to the millisecond"
_UNPACKING_S = 0.0015  # a logger that stamps each sample as it unpacks a burst takes less than this
_ANCHOR_EVERY_S = 5.0  # trusting only some stamps keeps the jitter of their arrival out of the samples


def comes_in_bursts(stamps_s: Floats) -> bool:
    return len(stamps_s) > 2 and bool(_opens_burst(stamps_s).mean() < 0.7)


def _opens_burst(stamps_s: Floats) -> Bools:
    steps_s = np.diff(stamps_s)
    fast = np.minimum(steps_s, MAX_GAP_S).mean() < 2 * _UNPACKING_S
    return np.append(True, steps_s > (0 if fast else _UNPACKING_S))


def part_ties(stamps_s: Floats, places: Places) -> Floats:
    """Give the few samples that share a stamp their own times, before the next stamp."""
    starts = np.flatnonzero(np.diff(stamps_s, prepend=-np.inf))
    if len(starts) in (1, len(stamps_s)):
        return stamps_s
    counts, steps_s = np.diff(starts, append=len(stamps_s)), np.diff(stamps_s[starts], append=np.inf)
    needed_s = counts * np.median(steps_s[:-1])
    _refuse((counts > 2) & (needed_s > steps_s + MAX_GAP_S), starts, "too many rows share this time", places)
    within = np.arange(len(stamps_s)) - np.repeat(starts, counts)
    times_s: Floats = stamps_s + within * np.repeat(np.minimum(needed_s, steps_s) / counts, counts)
    return times_s


def spread_bursts(stamps_s: Floats, accel: Floats, rows: Ints, places: Places) -> Floats:
    """Even times for sorted samples, where the bursts show one steady rate. `rows` is their file order."""
    opens = _opens_burst(stamps_s)
    starts = np.flatnonzero(opens)
    counts, at_s = np.diff(starts, append=len(stamps_s)), stamps_s[starts]
    steps_s = np.diff(at_s)
    if len(starts) < 3 or np.median(steps_s) > MAX_BURST_S:
        raise places.error(f"{counts.max()} rows share this time; {_REMEDY}", starts[counts.argmax()])
    scattered = ~opens & (np.diff(rows, prepend=0) != 1)
    _refuse(scattered, np.arange(len(rows)), "rows that share this time are out of order", places)
    _refuse_two_sources(accel, int(np.median(counts)), places)

    period_s = float(np.median((steps_s / counts[:-1])[1:]))
    spare_s = steps_s - counts[:-1] * period_s
    on_beat = steps_s < 1.5 * np.median(steps_s)
    sparse = on_beat & (spare_s > MAX_GAP_S)
    crowded = (spare_s < -MAX_GAP_S) & (counts[:-1] > 1.5 * np.median(counts))
    _refuse(crowded, starts, "too many rows share this time", places)
    _refuse(sparse[:-2] & sparse[1:-1] & sparse[2:], starts, "rows share times at no steady rate", places)

    # A stretch that begins in the middle of a second fills the end of it.
    late = np.append(True, spare_s[:-1] > MAX_GAP_S) & on_beat & (counts[:-1] < np.median(counts))
    delay_s = np.where(late, np.maximum(spare_s, 0), 0)
    at_s[:-1] += delay_s
    closes = np.append(spare_s - delay_s > MAX_GAP_S, True)
    anchors = closes | np.roll(closes, 1) | (np.diff(at_s // _ANCHOR_EVERY_S, prepend=-np.inf) > 0)
    ends = closes & (counts > 1)
    anchor_rows = np.concatenate([starts[anchors], (starts + counts - 1)[ends]])
    anchor_s = np.concatenate([at_s[anchors], (at_s + (counts - 1) * period_s)[ends]])
    times_s: Floats = np.interp(np.arange(len(stamps_s)), np.sort(anchor_rows), np.sort(anchor_s))
    return times_s


def _refuse_two_sources(accel: Floats, count: int, places: Places) -> None:
    """Samples of one sensor are most like their neighbours. Those of several take turns."""
    neighbours, turns = (np.abs(accel[lag:] - accel[:-lag]).mean() for lag in (1, max(count, 2)))
    if count <= 4 and neighbours > 2 * turns:
        raise places.error("rows of several sensors or devices share each time; give each its own file", 0)


def _refuse(wrong: Bools, starts: Ints, problem: str, places: Places) -> None:
    if wrong.any():
        raise places.error(f"{problem}; {_REMEDY}", starts[wrong.argmax()])
