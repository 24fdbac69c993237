"""For a device that sends no times: samples are counted, and the count is held to their arrival.

A sample may come late, but never early. So the promptest arrivals show the device's real clock:

- Drift, and a frame lost here and there, make even those late or early. The spacing gives way a little.
- After a stall, samples are held. If the count catches up, it was a burst, and they join on evenly.
- If it does not, they were lost or the rate has changed. That leaves a gap, and the rate is measured again.
"""

from collections import deque
from itertools import accumulate, pairwise
from typing import NamedTuple

from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_bridge.decoders.decoder import Sample
from kinwatch_bridge.timing.clock import TimedSamples

_HOLD_S = 3.0  # to measure a rate, or for a burst to catch up
_PROMPTEST_OF_S = 2.5  # longer than from one burst to the next
_EASE_S = 3.0  # over which lateness is made good
_MOST_GIVE = 0.1
_SETTLE_S = 0.75  # a device that has just been told its rate may still be at the old one
_SHORTEST_MEASURE_S = 0.9
_MEASURE_ERROR = 0.05


class _Chunk(NamedTuple):
    samples: list[Sample]
    arrival_s: float


class CountedClock:
    def __init__(self, expected_hz: float, fastest_hz: float) -> None:
        """What comes faster than `fastest_hz` is a backlog, and says nothing of the rate."""
        self._period_s = 1 / expected_hz
        self._shortest_s = 1 / fastest_hz
        self._held: list[_Chunk] = []
        self._held_count = 0
        self._end_s: float | None = None  # the time of the last sample that was passed on
        self._counted_s = 0.0  # when it was due, by counting alone
        self._given_s = 0.0  # how far the spacing has given way, in all
        self._lateness: deque[tuple[float, float]] = deque()  # when, and how late against the count

    @property
    def period_s(self) -> float | None:
        return None if self._end_s is None else self._period_s

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSamples]:
        self._held.append(_Chunk(samples, arrival_s))
        self._held_count += len(samples)
        late_s = arrival_s - self._counted_s - self._held_count * self._period_s
        if self._end_s is None or abs(late_s - self._given_s) > MAX_GAP_S:
            return self.release(arrival_s)
        self._lateness.append((arrival_s, late_s))
        while self._lateness[0][0] < arrival_s - _PROMPTEST_OF_S:
            self._lateness.popleft()
        owed_s = min(each for _, each in self._lateness) - self._given_s
        give = min(max(owed_s / _EASE_S, -_MOST_GIVE), _MOST_GIVE)
        # The late start of a burst says nothing until its prompt end has been seen.
        give = min(give, 0.0) if self._lateness[0][0] > arrival_s - _PROMPTEST_OF_S / 2 else give
        self._counted_s += self._held_count * self._period_s
        self._given_s += self._held_count * self._period_s * give
        return self._place(self._take_held(), self._end_s, self._period_s * (1 + give))

    def release(self, now_s: float) -> list[TimedSamples]:
        if not self._held or now_s - self._held[0].arrival_s < _HOLD_S:
            return []
        runs = _split_at_losses(self._take_held(), self._period_s)
        measured_s = _measure_period_s(max(runs, key=lambda run: run[-1].arrival_s - run[0].arrival_s))
        if measured_s > self._shortest_s and abs(measured_s / self._period_s - 1) > _MEASURE_ERROR:
            self._period_s = measured_s
        timed = []
        for run in runs:
            before_s = min(_origins_s(run, self._period_s))
            self._counted_s = before_s + _counts(run)[-1] * self._period_s
            after_s = before_s if self._end_s is None else max(before_s, self._end_s)
            timed += self._place(run, after_s, self._period_s)
        self._given_s = 0.0
        self._lateness.clear()
        return timed

    def _take_held(self) -> list[_Chunk]:
        held, self._held, self._held_count = self._held, [], 0
        return held

    def _place(self, chunks: list[_Chunk], after_s: float, step_s: float) -> list[TimedSamples]:
        samples = (sample for chunk in chunks for sample in chunk.samples)
        timed = [
            TimedSamples(after_s + count * step_s, each.accel_g) for count, each in enumerate(samples, 1)
        ]
        self._end_s = timed[-1].time_s
        return timed


def _counts(chunks: list[_Chunk]) -> list[int]:
    return list(accumulate(len(chunk.samples) for chunk in chunks))


def _origins_s(chunks: list[_Chunk], period_s: float) -> list[float]:
    """For each chunk, the latest that the count can have started."""
    return [chunk.arrival_s - count * period_s for chunk, count in zip(chunks, _counts(chunks), strict=True)]


def _split_at_losses(chunks: list[_Chunk], period_s: float) -> list[list[_Chunk]]:
    """A loss is a delay that no later chunk makes up."""
    floors_s = list(accumulate(reversed(_origins_s(chunks, period_s)), min))[::-1]
    cuts = [at for at, (one, other) in enumerate(pairwise(floors_s), 1) if other - one > MAX_GAP_S]
    return [chunks[start:stop] for start, stop in pairwise([0, *cuts, len(chunks)])]


def _measure_period_s(chunks: list[_Chunk]) -> float:
    """The slope of the line that lies closest under all arrivals, or 0 if they span too little.

    That line is the middle edge of their lower convex hull.
    """
    hull: list[tuple[int, float]] = []
    for count, (_, arrival_s) in zip(_counts(chunks), chunks, strict=True):
        if arrival_s - chunks[0].arrival_s >= _SETTLE_S:
            while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], (count, arrival_s)):
                hull.pop()
            hull.append((count, arrival_s))
    if not hull or hull[-1][1] - hull[0][1] < _SHORTEST_MEASURE_S:
        return 0.0
    middle = (hull[0][0] + hull[-1][0]) / 2
    return next(_slope(one, other) for one, other in pairwise(hull) if other[0] >= middle)


def _slope(one: tuple[int, float], other: tuple[int, float]) -> float:
    return (other[1] - one[1]) / (other[0] - one[0])
