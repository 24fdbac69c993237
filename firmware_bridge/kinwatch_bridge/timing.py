"""When each sample was taken, on the bridge's clock. Times rise strictly, and what was lost stays a gap."""

from collections import deque
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple, Protocol

from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_bridge.decoders.decoder import Sample, Vector


class TimedSample(NamedTuple):
    """A sample with its time on the bridge's clock."""

    time_s: float
    accel_g: Vector


class SampleClock(Protocol):
    """Gives each sample of one connection its time on the bridge's clock."""

    @property
    def period_s(self) -> float | None:
        """Between two samples, once that is known."""

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSample]:
        """Those whose times are settled."""

    def release(self, now_s: float) -> list[TimedSample]:
        """Those that have waited long enough by then."""


_HOLD_S = 3.0  # to measure a rate, or for a burst to catch up
_PROMPTEST_OF_S = 2.5  # longer than from one burst to the next
_EASE_S = 3.0  # lateness is corrected gradually, over this time
_MOST_GIVE = 0.1
_SETTLE_S = 0.75  # a device that has just been told its rate may still be at the old one
_SHORTEST_MEASURE_S = 0.9
_MEASURE_ERROR = 0.05


class _Chunk(NamedTuple):
    samples: list[Sample]
    arrival_s: float


class CountedClock:
    """Times the samples of a device that sends no times, by counting them and following their arrival.

    A sample may come late, but never early. So the promptest arrivals show the device's real clock:

    - Drift, and a frame lost here and there, make even those late or early. The spacing gives way a little.
    - After a stall, samples are held. If the count catches up, it was a burst, and they join on evenly.
    - If it does not, they were lost or the rate has changed. That leaves a gap, and a new rate is measured.
    """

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

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSample]:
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
        # The first samples of a burst look late, so the delay is judged only when it has ended.
        give = min(give, 0.0) if self._lateness[0][0] > arrival_s - _PROMPTEST_OF_S / 2 else give
        self._counted_s += self._held_count * self._period_s
        self._given_s += self._held_count * self._period_s * give
        return self._place(self._take_held(), self._end_s, self._period_s * (1 + give))

    def release(self, now_s: float) -> list[TimedSample]:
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

    def _place(self, chunks: list[_Chunk], after_s: float, step_s: float) -> list[TimedSample]:
        samples = (sample for chunk in chunks for sample in chunk.samples)
        timed = [TimedSample(after_s + count * step_s, each.accel_g) for count, each in enumerate(samples, 1)]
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


_LONGEST_BURST_S = 5.0  # a step that is longer than the real wait by this much is a leap of the clock
_SLEW = 0.001  # seconds a second: over ten times a crystal's drift, and far too little to bend a motion
_STEPS_KEPT, _STEPS_NEEDED = 100, 25
_SOME_PERIOD_S = 0.02  # until the real one is known


class StampedClock:
    """Times the samples of a device that stamps them. Their spacing is kept, and their origin replaced.

    A device's clock may be years out, restart, wrap round or be set, and one stamp may be corrupt.
    """

    def __init__(self) -> None:
        self._steps_s: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._stamp_s: float | None = None
        self._time_s = self._arrival_s = 0.0

    @property
    def period_s(self) -> float | None:
        return median(self._steps_s) if len(self._steps_s) >= _STEPS_NEEDED else None

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSample]:
        timed = []
        slew = _SLEW if self._time_s < self._arrival_s else -_SLEW
        for accel_g, stamp_s in samples:
            assert stamp_s is not None
            if self._stamp_s is None:
                span_s = (samples[-1].time_s or 0.0) - stamp_s
                self._time_s = arrival_s - min(max(span_s, 0.0), _LONGEST_BURST_S)
            elif stamp_s == self._stamp_s:  # sent twice, or by a clock too coarse to be of use
                self._steps_s.append(0.0)
                continue
            else:
                step_s = self._step_s(stamp_s - self._stamp_s, arrival_s - self._arrival_s)
                self._time_s += step_s * (1 + slew)
            self._stamp_s, self._arrival_s = stamp_s, arrival_s
            timed.append(TimedSample(self._time_s, accel_g))
        return timed

    def release(self, now_s: float) -> list[TimedSample]:
        return []

    def _step_s(self, claimed_s: float, waited_s: float) -> float:
        self._steps_s.append(claimed_s)
        if 0 < claimed_s < waited_s + _LONGEST_BURST_S:
            return claimed_s
        return max(waited_s, min(abs(self.period_s or _SOME_PERIOD_S), _SOME_PERIOD_S))
