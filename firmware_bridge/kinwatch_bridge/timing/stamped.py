"""For a device that stamps its samples: its spacing is kept, and its origin is replaced.

A device's clock may be years out, restart, wrap round or be set, and one stamp may be corrupt.
"""

from collections import deque
from statistics import median

from kinwatch_bridge.decoders.decoder import Sample
from kinwatch_bridge.timing.clock import TimedSamples

_LONGEST_BURST_S = 5.0  # a step that is longer than the real wait by this much is a leap of the clock
_SLEW = 0.001  # seconds a second: over ten times a crystal's drift, and far too little to bend a motion
_STEPS_KEPT, _STEPS_NEEDED = 100, 25
_SOME_PERIOD_S = 0.02  # until the real one is known


class StampedClock:
    def __init__(self) -> None:
        self._steps_s: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._stamp_s: float | None = None
        self._time_s = self._arrival_s = 0.0

    @property
    def period_s(self) -> float | None:
        return median(self._steps_s) if len(self._steps_s) >= _STEPS_NEEDED else None

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSamples]:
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
            timed.append(TimedSamples(self._time_s, accel_g))
        return timed

    def release(self, now_s: float) -> list[TimedSamples]:
        return []

    def _step_s(self, claimed_s: float, waited_s: float) -> float:
        self._steps_s.append(claimed_s)
        if 0 < claimed_s < waited_s + _LONGEST_BURST_S:
            return claimed_s
        return max(waited_s, min(abs(self.period_s or _SOME_PERIOD_S), _SOME_PERIOD_S))
