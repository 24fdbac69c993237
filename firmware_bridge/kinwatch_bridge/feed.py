"""Turns one connection's samples into messages in kinwatch's format. It reads no clock and does no I/O."""

import math
from itertools import pairwise
from typing import NamedTuple

import msgspec

from kinwatch.domain.readings import MAX_ACCEL_G, MAX_RATE_HZ, MIN_RATE_HZ
from kinwatch_bridge.decoders.decoder import Sample
from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.timing import CountedClock, SampleClock, StampedClock, TimedSample
from kinwatch_bridge.units import UnitsGate

_BATCH_S = 0.5
_LONGEST_BATCH_S = 2.0
_LOST_AFTER_PERIODS = 2.5
_UNEVEN = 1.25  # how far one batch's rate may stray from the device's
_SLOWEST_HZ = 0.92 * MIN_RATE_HZ  # a sensor set to the lowest rate may run a little under it
_TALLY_S = 20.0
_EXPECTED_HZ = 50.0
_FASTEST_UNSTAMPED_HZ = 220.0


class SampleBatch(NamedTuple):
    """One MQTT message of samples, and how much time it covers."""

    payload: bytes
    duration_s: float


class Feed:
    """Gathers samples into messages. Raises `DeviceError` for a stream that the daemon could not use."""

    def __init__(self, gate: UnitsGate, how_to_speed_up: str) -> None:
        self.battery_percent: float | None = None
        self._gate = gate
        self._how_to_speed_up = how_to_speed_up
        self._clock: SampleClock | None = None
        self._period_s = 1 / _EXPECTED_HZ
        self._settled: list[TimedSample] = []
        self._batched_s = self._end_s = -math.inf
        self._tally, self._tally_since_s = 0, math.inf

    def push(self, samples: list[Sample], arrival_s: float) -> None:
        if not samples:
            return
        if self._clock is None:
            is_stamped = samples[0].time_s is not None
            self._clock = StampedClock() if is_stamped else CountedClock(_EXPECTED_HZ, _FASTEST_UNSTAMPED_HZ)
            self._tally_since_s = arrival_s
        self._tally += len(samples)
        self._settled += self._clock.push(samples, arrival_s)
        if (tallied_s := arrival_s - self._tally_since_s) >= _TALLY_S:
            # Only half the lowest rate is required, as a stall may hide many samples.
            if self._tally < tallied_s * MIN_RATE_HZ / 2:
                raise self._too_slow(self._tally / tallied_s)
            self._tally, self._tally_since_s = 0, arrival_s

    def take(self, now_s: float) -> list[SampleBatch]:
        """What is due by now."""
        if now_s - self._batched_s < _BATCH_S:
            return []
        self._batched_s = now_s
        return self._batches(self._passed(now_s))

    def finish(self) -> list[SampleBatch]:
        """What is left when the link ends. It may hold the impact that ended it."""
        try:
            passed = self._passed(math.inf)
        except DeviceError:
            self._gate.close()
            return []
        return self._batches(passed + self._gate.close())

    def _passed(self, now_s: float) -> list[TimedSample]:
        if self._clock is None:
            return []
        settled, self._settled = self._settled + self._clock.release(now_s), []
        if (period_s := self._clock.period_s) is not None:
            self._check_period(period_s)
            self._period_s = period_s
        return self._gate.admit(settled, period_s)

    def _batches(self, passed: list[TimedSample]) -> list[SampleBatch]:
        # For one impossible value, the daemon would refuse the whole message.
        possible = [each for each in passed if max(map(abs, each.accel_g)) <= MAX_ACCEL_G]
        return [self._batch(run) for run in self._even_runs(possible)]

    def _check_period(self, period_s: float) -> None:
        if period_s < 1 / MAX_RATE_HZ or (period_s > 1 and isinstance(self._clock, StampedClock)):
            raise DeviceError(
                f"its times are {period_s * 1000:,g} apart", "start each line with the time in milliseconds"
            )
        if period_s > 1 / _SLOWEST_HZ:
            raise self._too_slow(1 / period_s)

    def _too_slow(self, rate_hz: float) -> DeviceError:
        cause = f"{rate_hz:.2g} samples come a second, and a fall needs {MIN_RATE_HZ:g} or more"
        return DeviceError(cause, self._how_to_speed_up)

    def _even_runs(self, samples: list[TimedSample]) -> list[list[TimedSample]]:
        """A message has one time and one rate, so it must not span a loss."""
        starts = [0] if samples else []
        for at, (one, other) in enumerate(pairwise(samples), 1):
            is_full = other.time_s - samples[starts[-1]].time_s >= _LONGEST_BATCH_S
            if is_full or other.time_s - one.time_s > _LOST_AFTER_PERIODS * self._period_s:
                starts.append(at)
        return [samples[start:stop] for start, stop in pairwise([*starts, len(samples)])]

    def _batch(self, run: list[TimedSample]) -> SampleBatch:
        usual_hz, span_s = 1 / self._period_s, run[-1].time_s - run[0].time_s
        rate_hz = (len(run) - 1) / span_s if span_s else usual_hz
        rate_hz = min(max(rate_hz, usual_hz / _UNEVEN, _SLOWEST_HZ), usual_hz * _UNEVEN, MAX_RATE_HZ)
        start_s = max(run[0].time_s, self._end_s + self._period_s / 2)
        self._end_s = start_s + (len(run) - 1) / rate_hz
        message: dict[str, object] = {
            "time": round(start_s, 4),
            "rate_hz": round(rate_hz, 3),
            "accel": [[round(value, 4) for value in each.accel_g] for each in run],
        }
        if self.battery_percent is not None:
            message["battery"] = self.battery_percent
        return SampleBatch(msgspec.json.encode(message), len(run) / rate_hz)
