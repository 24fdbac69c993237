"""Times a stream by counting its samples, for as long as its own stamps are of no use.

Home-made devices send milliseconds since boot, whole seconds or a constant. Taken at their word, each message
would be a stretch of its own, or a repeat, and no fall would be seen. What tells that from lost messages is
that the samples, counted, keep pace with the clock.
"""

import msgspec

from kinwatch.inputs.readings import Samples

_MISFIT = 0.75  # of the last message's length: by so much, the next does not begin where it ended
_PACE = 0.25  # how closely the samples must keep pace
_LEAST_MESSAGES, _LEAST_S = 4, 4.0  # in a row, to stop or to start believing the stamps
_LATE_S = 2.0  # a message later than this follows a gap


class SampleCounter(msgspec.Struct):
    next_stamp_s: float = 0.0  # where the last message ended, by its own stamp
    length_s: float = 0.0  # of the last message
    arrived_s: float = 0.0  # monotonic
    next_count_s: float | None = None  # where it ended by the count, while that is in use
    # The latest run of messages that speak against the way in which they are being timed.
    run_messages: int = 0
    run_samples_s: float = 0.0
    run_elapsed_s: float = 0.0

    def stamp(self, samples: Samples, now_s: float) -> Samples:
        start_s, elapsed_s = samples.times_s.item(0), now_s - self.arrived_s
        fits = abs(start_s - self.next_stamp_s) <= _MISFIT * self.length_s
        self.next_stamp_s = samples.times_s.item(-1) + 1 / samples.rate_hz
        self.length_s, self.arrived_s = self.next_stamp_s - start_s, now_s
        if fits == (self.next_count_s is None):
            self.run_messages = 0
        elif self._run_decides(elapsed_s, needs_pace=not fits):
            self.next_count_s = None if fits else start_s
        if self.next_count_s is None:
            return samples
        late_s = elapsed_s - self.length_s
        count_s = self.next_count_s + (late_s if late_s > _LATE_S else 0.0)
        self.next_count_s = count_s + self.length_s
        return Samples(samples.times_s - start_s + count_s, samples.accel_g, samples.rate_hz)

    def _run_decides(self, elapsed_s: float, *, needs_pace: bool) -> bool:
        if not self.run_messages:
            self.run_samples_s = self.run_elapsed_s = 0.0
        self.run_messages += 1
        self.run_samples_s += self.length_s
        self.run_elapsed_s += elapsed_s
        if self.run_messages < _LEAST_MESSAGES or self.run_samples_s < _LEAST_S:
            return False
        self.run_messages = 0
        return not needs_pace or abs(self.run_elapsed_s - self.run_samples_s) <= _PACE * self.run_samples_s
