"""Puts a wearable's messages in order on its own clock, and decides when that clock has jumped.

- A message that was seen before is dropped.
- One that joins on to the last, give or take MAX_GAP_S, goes on with the stretch.
- Any other is held. If the next message comes after it, they agree on a new origin and a stretch starts.
  If not, it was a stray: so one stamp far in the future mutes nothing.
"""

import zlib

import msgspec
import numpy as np

from kinwatch.clock import Now
from kinwatch.inference.counting import SampleCounter
from kinwatch.inference.resampling import MAX_GAP_S
from kinwatch.inputs.readings import Samples

_REMEMBERED = 32  # a broker delivers up to 20 messages again after a reconnection
_SAME_TIME_S = 1e-4


class ReceivedSamples(msgspec.Struct, frozen=True):
    samples: Samples
    at: Now
    starts_stretch: bool = False


class Ordering(msgspec.Struct):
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
