"""Puts a wearable's messages in order on its own clock, or counts its samples if that clock is of no use.

A stretch is a run of samples with no gap in it.

- A message that was seen before is dropped.
- One that follows on from the last, within MAX_GAP_S, continues the stretch.
- Any other is held back. If the next message is later still, the two confirm a new origin and a new stretch
  starts. Otherwise it is dropped, so one stamp far in the future cannot silence the device.

Home-made devices may stamp messages with milliseconds since boot, whole seconds or a constant. Each message
would then be a stretch of its own, or a repeat, and no fall would be seen. Such a device differs from one
that loses messages in that the number of its samples keeps pace with our own clock.
"""

import zlib

import msgspec
import numpy as np

from kinwatch.domain.arrays import Samples
from kinwatch.domain.time import Now
from kinwatch.motion.resampling import MAX_GAP_S

_MISFIT = 0.75  # a stamp may miss the end of the last message by this share of that message's length
_PACE = 0.25  # how closely the samples must keep pace
_LEAST_MESSAGES, _LEAST_S = 4, 4.0  # in a row, to stop or to start believing the stamps
_LATE_S = 2.0  # a message later than this follows a gap


class SampleCounter(msgspec.Struct):
    """Times samples by counting them, for as long as the device's own stamps are of no use."""

    next_stamp_s: float = 0.0  # where the last message ended, by its own stamp
    length_s: float = 0.0  # of the last message
    arrived_s: float = 0.0  # monotonic
    next_count_s: float | None = None  # where it ended by the count, while that is in use
    # The latest run of messages that do not fit the way in which they are being timed.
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


_REMEMBERED = 32  # a broker delivers up to 20 messages again after a reconnection
_SAME_TIME_S = 1e-4


class ReceivedSamples(msgspec.Struct, frozen=True):
    """The samples of one message, and when it arrived."""

    samples: Samples
    at: Now
    starts_stretch: bool = False


class Ordering(msgspec.Struct):
    """Drops repeated messages, restores their order, and decides where a new stretch starts."""

    end_s: float | None = None  # device time of the last sample passed on
    last_accel_g: list[float] = []
    seen: list[int] = []  # checksums of the latest messages
    held: ReceivedSamples | None = None
    dropped: int = 0
    counting: SampleCounter = msgspec.field(default_factory=SampleCounter)

    def push(self, samples: Samples, now: Now) -> list[ReceivedSamples]:
        """What can be passed on now, with strictly rising times within each stretch."""
        checksum = zlib.crc32(samples.accel_g.tobytes(), zlib.crc32(samples.times_s[:1].tobytes()))
        if checksum in self.seen:
            self.dropped += 1
            return []
        self.seen.append(checksum)
        del self.seen[:-_REMEMBERED]
        samples = self.counting.stamp(samples, now.monotonic_s)
        arrival = ReceivedSamples(samples, now)
        if self.end_s is None:
            return [self._pass_on(samples, now, starts_stretch=True)]
        if self._joins_on(samples):
            passed = self._go_on(arrival)
            held, self.held = self.held, None
            if held and self._joins_on(held.samples):  # the two had swapped places
                return passed + self._go_on(held)
            self.dropped += held is not None
            return passed
        if self.held and self._agrees_with_held(samples):
            passed = self.release()
            if self._joins_on(samples):
                return passed + self._go_on(arrival)
            self.held = arrival
            return passed
        self.dropped += self.held is not None
        self.held = arrival
        return []

    def release(self) -> list[ReceivedSamples]:
        """Pass on the held message: when no other comes to judge it by, it may hold the last impact."""
        held, self.held = self.held, None
        return [self._pass_on(held.samples, held.at, starts_stretch=True)] if held else []

    def _joins_on(self, samples: Samples) -> bool:
        assert self.end_s is not None
        return bool(samples.times_s.item(0) - MAX_GAP_S <= self.end_s <= samples.times_s.item(-1) + MAX_GAP_S)

    def _agrees_with_held(self, samples: Samples) -> bool:
        assert self.held is not None
        assert self.end_s is not None
        held_s, start_s = self.held.samples.times_s[0], samples.times_s[0]
        return bool(held_s < start_s and not held_s < self.end_s < start_s)

    def _go_on(self, arrival: ReceivedSamples) -> list[ReceivedSamples]:
        assert self.end_s is not None
        samples, end_s = arrival.samples, self.end_s + _SAME_TIME_S
        times_s, accel_g = samples.times_s, samples.accel_g
        if times_s.item(0) > end_s:
            return [self._pass_on(samples, arrival.at)]
        early = int(np.searchsorted(times_s, end_s, side="right"))
        if early == len(times_s):
            self.dropped += 1
            return []
        if accel_g[early - 1].tolist() == self.last_accel_g or 2 * early > len(times_s):
            times_s, accel_g = times_s[early:], accel_g[early:]  # sent twice
        else:  # new samples with an early stamp: squeeze them in, since they may hold an impact
            times_s = np.linspace(self.end_s, times_s[-1], len(times_s) + 1)[1:]
        return [self._pass_on(Samples(times_s, accel_g, samples.rate_hz), arrival.at)]

    def _pass_on(self, samples: Samples, at: Now, *, starts_stretch: bool = False) -> ReceivedSamples:
        self.end_s = samples.times_s.item(-1)
        self.last_accel_g = samples.accel_g[-1].tolist()
        return ReceivedSamples(samples, at, starts_stretch)
