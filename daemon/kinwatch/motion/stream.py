"""One wearable's messages to windows, on a clock that never goes back.

However a stream is cut into messages, the same windows come out.
"""

from dataclasses import dataclass

import msgspec
import numpy as np

from kinwatch.domain.arrays import Floats, Samples
from kinwatch.domain.saving import Stateful
from kinwatch.domain.time import HOUR_S, Now
from kinwatch.motion.ordering import Ordering, ReceivedSamples
from kinwatch.motion.resampling import grid_length, resample, taps_for
from kinwatch.motion.windows import HOP, LENGTH, RATE_HZ, Windows, cut_windows

# A stream has stalled when it is twice as late as it has lately been, within these bounds.
_STALL_S = (2.5, 20.0)


@dataclass(slots=True)
class WindowBatch:
    """Consecutive windows of one stretch, a hop apart."""

    windows: Windows
    first_end_s: float  # on the stream's clock
    to_wall_s: float  # what to add to that clock for the wall's
    scores: list[dict[str, list[float]]]  # of each window, by part: the second pass fills them in


@dataclass(slots=True)
class Silence:
    """Time passes with no samples: the stream is late, or there is a gap in its times."""

    time_s: float  # how far the stream's clock should be by now; late windows may still come before it
    wall_s: float
    unheard_s: float  # since the last message; 0 for a gap


class _Stretch(msgspec.Struct):
    origin_s: float  # the first sample on the device's clock
    start_s: float  # and on the stream's
    taps: int
    tail_s: Floats  # the latest samples as they came, timed from the origin, to interpolate from
    tail_g: Floats
    recent_g: Floats  # the latest grid points, enough for the next window
    length: int = 0  # grid points so far
    overrun: bool = False  # its last windows have been cut with padding, and nothing has come since

    @property
    def end_s(self) -> float:
        return self.start_s + float(self.tail_s[-1])


class _State(msgspec.Struct):
    ordering: Ordering = msgspec.field(default_factory=Ordering)
    stretch: _Stretch | None = None
    heard_s: float | None = None  # monotonic: the last message, used or not
    passed_on_s: float = 0.0  # monotonic: the last one that was used
    usual_pause_s: float = 0.0
    to_wall_s: float = 0.0


class Stream(Stateful[_State]):
    """Turns one wearable's messages into windows, and reports the silences between them."""

    def __init__(self) -> None:
        self.state = _State()

    def push(self, samples: Samples, now: Now) -> list[WindowBatch | Silence]:
        state = self.state
        arrivals = state.ordering.push(samples, now)
        if state.heard_s is not None and arrivals and not arrivals[0].starts_stretch:
            pause_s = min(now.monotonic_s - state.heard_s, _STALL_S[1])
            state.usual_pause_s = max(pause_s, state.usual_pause_s - pause_s / 100)
        if arrivals or state.ordering.held:  # a device that only repeats itself is as good as silent
            state.heard_s = now.monotonic_s
        return [event for arrival in arrivals for event in self._take(arrival)]

    def poll(self, now: Now) -> list[WindowBatch | Silence]:
        """Nothing while messages flow. In a stall, what can still be judged and how long it has been."""
        state = self.state
        if state.heard_s is None:
            state.heard_s = state.passed_on_s = now.monotonic_s
        unheard_s = now.monotonic_s - state.heard_s
        if unheard_s < min(max(2 * state.usual_pause_s, _STALL_S[0]), _STALL_S[1]):
            return []
        events = [event for arrival in state.ordering.release() for event in self._take(arrival)]
        end_s = state.stretch.end_s if state.stretch else 0.0
        return [*events, *self._overrun(), Silence(end_s + unheard_s, now.wall_s, unheard_s)]

    def _take(self, arrival: ReceivedSamples) -> list[WindowBatch | Silence]:
        state, samples = self.state, arrival.samples
        events: list[WindowBatch | Silence] = []
        previous = state.stretch
        if arrival.starts_stretch:
            events += self._overrun()
            state.stretch = self._begin(arrival)
        stretch = state.stretch
        assert stretch is not None
        done = stretch.length // HOP
        self._extend(stretch, samples)
        state.passed_on_s = arrival.at.monotonic_s
        state.to_wall_s = arrival.at.wall_s - stretch.end_s
        if arrival.starts_stretch and previous:
            events.append(Silence(stretch.start_s, stretch.start_s + state.to_wall_s, 0.0))
        if stretch.length // HOP > done:
            events.append(self._cut(stretch, done))
        stretch.recent_g = stretch.recent_g[-LENGTH:]
        return events

    def _begin(self, arrival: ReceivedSamples) -> _Stretch:
        times_s = arrival.samples.times_s
        origin_s = float(times_s[0])
        waited_s = arrival.at.monotonic_s - self.state.passed_on_s - (float(times_s[-1]) - origin_s)
        start_s = max(waited_s, 0.0)
        if previous := self.state.stretch:
            gap_s = origin_s - previous.origin_s - float(previous.tail_s[-1])
            # A clock that went back says nothing of the gap. One that leapt by years was merely set.
            gap_s = min(gap_s, max(waited_s, HOUR_S)) if gap_s > 0 else max(waited_s, 1.0)
            start_s = previous.end_s + gap_s
        nothing_g = np.empty((0, 3), np.float32)
        taps = taps_for(arrival.samples.rate_hz)
        return _Stretch(origin_s, start_s, taps, np.empty(0), nothing_g, nothing_g)

    @staticmethod
    def _extend(stretch: _Stretch, samples: Samples) -> None:
        elapsed_s = np.concatenate([stretch.tail_s, samples.times_s - stretch.origin_s])
        accel_g = np.concatenate([stretch.tail_g, samples.accel_g])
        stop = grid_length(elapsed_s.item(-1))
        points_g = resample(elapsed_s, accel_g, stretch.length, stop, stretch.taps)
        stretch.recent_g = np.concatenate([stretch.recent_g, points_g])
        needed = max(int(elapsed_s.searchsorted((stop - 1) / RATE_HZ)) - 1, 0)
        stretch.tail_s, stretch.tail_g = elapsed_s[needed:], accel_g[needed:]
        stretch.length, stretch.overrun = stop, False

    def _overrun(self) -> list[WindowBatch]:
        stretch = self.state.stretch
        if stretch is None or stretch.overrun:
            return []
        stretch.overrun = True
        return [self._cut(stretch, stretch.length // HOP)]

    def _cut(self, stretch: _Stretch, done: int) -> WindowBatch:
        offset = stretch.length - len(stretch.recent_g)
        windows = cut_windows(stretch.recent_g, offset=offset, done=done, overrun=stretch.overrun)
        first_end_s = stretch.start_s + ((done + 1) * HOP - 1) / RATE_HZ
        return WindowBatch(
            windows, first_end_s, self.state.to_wall_s, [{} for _ in range(len(windows.accel_g))]
        )
