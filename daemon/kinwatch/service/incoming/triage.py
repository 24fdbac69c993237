"""Which wearables' samples the engine gets next.

Samples are gathered for a moment, so that windows of many residents share a batch. Those that may decide a
fall go at once, and first. When the engine cannot keep up, notices are given up before any sample is.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from kinwatch.config import Config
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.readings import Motion, Samples
from kinwatch.engine.wearable import Backpressure
from kinwatch.motion.windows import HOP, OVERRUN, RATE_HZ
from kinwatch.service.incoming.fair_queue import FairQueue
from kinwatch.service.incoming.sample_receipts import Pending

Device: TypeAlias = tuple[str, str]  # resident and wearable

_GATHER_S = 0.2
_GATHER_S_EACH = 0.0005  # for each wearable: a few have no batch to wait for
BEHIND_S = 2.0  # of waiting for a turn, after which notices are shed
CALM_S = 10.0  # of keeping up, after which they are scored again

# Sizes are in bytes of memory, which is also a fair measure of work.
_SAMPLE_BYTES, _MESSAGE_BYTES = 20, 500
_SECOND_BYTES = RATE_HZ * _SAMPLE_BYTES + _MESSAGE_BYTES
_LIMIT_BYTES = 16_000_000  # three hours of one wearable
_EACH_BYTES = 8 * _SECOND_BYTES  # and for each wearable, enough to judge an impact by what led up to it
_BATCH_BYTES = 96 * _SECOND_BYTES  # enough for a step
_STEP_BYTES = 2 * _BATCH_BYTES  # and the most
_TURN_BYTES = 16 * _SECOND_BYTES  # whole runs of seconds, since a window needs six in a row
_LONGEST_S = 60.0  # a longer message is cut up, so that it does not hold the engine

_JOLT_G = 1.5  # the least impact that a fall model looks at
_JOLT_TIMES_USUAL = 1.5  # steps are as hard, but one is like the last
_USUAL_OVER_S = 3.0
_JUDGED_AFTER_S = ((OVERRUN - HOP) / RATE_HZ, OVERRUN / RATE_HZ)


@dataclass(slots=True)
class Jolts:
    """A guess, from one wearable's peaks, at what matters most. A fall that it misses waits its turn."""

    usual_g: float = 1.0
    # On a clock that counts its samples: when the windows that judge the latest jolts may be complete.
    clock_s: float = 0.0
    from_s: float = 0.0
    until_s: float = 0.0

    def may_decide_a_fall(self, samples: Samples) -> bool:
        accel_g = samples.accel_g
        peak_g, length_s = math.sqrt(np.vecdot(accel_g, accel_g).max()), len(accel_g) / samples.rate_hz
        start_s, self.clock_s = self.clock_s, self.clock_s + length_s
        if peak_g >= _JOLT_G and peak_g >= _JOLT_TIMES_USUAL * self.usual_g:
            if start_s >= self.until_s:
                self.from_s = start_s + _JUDGED_AFTER_S[0]
            self.until_s = self.clock_s + _JUDGED_AFTER_S[1]
        self.usual_g += (peak_g - self.usual_g) * min(length_s / _USUAL_OVER_S, 1.0)
        return self.from_s < self.clock_s and start_s < self.until_s


class Triage:
    def __init__(self) -> None:
        self.may_gather = True
        self._queue = FairQueue[Device, tuple[Motion, Pending | None]](_LIMIT_BYTES)
        self._finished: list[Pending | None] = []
        self._jolts: dict[Device, Jolts] = {}
        self._pressing: dict[Device, None] = {}  # in order
        self._suspected: set[tuple[str, str | None]] = set()  # what follows a fall decides if help is called
        self._lost: dict[Device, bool] = {}
        self._gather_s = 0.0
        self._taken_s = self._behind_s = -math.inf

    def follow(self, config: Config) -> None:
        devices = [(resident.id, each.name) for resident in config.residents for each in resident.wearables]
        self._jolts = {device: self._jolts.get(device) or Jolts() for device in devices}
        self._finished += [pending for _, pending in self._queue.keep_only(devices)]
        self._queue.limit = _LIMIT_BYTES + _EACH_BYTES * len(devices)
        self._pressing = {device: None for device in self._pressing if device in self._queue}
        self._gather_s = min(_GATHER_S_EACH * len(devices), _GATHER_S)

    def stop_gathering(self) -> None:
        self._gather_s = 0.0

    def add(self, motion: Motion, now_s: float, pending: Pending | None = None) -> None:
        device, pieces = (motion.resident, motion.wearable), list(_pieces(motion))
        for piece in pieces:
            samples = piece.samples
            if self._jolts[device].may_decide_a_fall(samples) or device in self._suspected:
                self._pressing[device] = None
            size = int(len(samples.times_s) * max(RATE_HZ / samples.rate_hz, 1) * _SAMPLE_BYTES)
            item = piece, pending if piece is pieces[-1] else None
            for shed in self._queue.push(device, item, size + _MESSAGE_BYTES, now_s):
                self._finished.append(shed.item[1])
                if shed.sender not in self._queue:
                    self._pressing.pop(shed.sender, None)
                self._lost[shed.sender] = shed.is_hog or self._lost.get(shed.sender, False)

    def note(self, changes: Iterable[Alarm]) -> None:
        for alarm in changes:
            if alarm.kind == "fall":
                keep = self._suspected.add if alarm.state == "suspected" else self._suspected.discard
                keep((alarm.resident, alarm.sensor))

    def due_in_s(self, now_s: float) -> float:
        return 0.0 if self._pressing else self._gathered_in_s(now_s)

    def take(self, now_s: float) -> list[Motion]:
        """Those whose turn has come."""
        if self._gathered_in_s(now_s) <= (self._gather_s / 2 if self._pressing else 0.0):  # a step is dear
            self._taken_s = now_s
            taken = self._queue.take(_STEP_BYTES, _TURN_BYTES, now_s, self._pressing)
        elif self._pressing:
            taken = self._queue.take_from(self._pressing, _TURN_BYTES, now_s)
        else:
            return []
        motions = [motion for motion, _ in taken]
        self._finished += [pending for _, pending in taken]
        for device in {(motion.resident, motion.wearable) for motion in motions} & self._pressing.keys():
            del self._pressing[device]
            if device in self._queue:
                self._pressing[device] = None  # behind the others
        if self._queue.longest_wait_s(now_s) > BEHIND_S:
            self._behind_s = now_s
        return motions

    def take_finished(self) -> list[Pending]:
        """The messages of which nothing waits any more."""
        finished, self._finished = self._finished, []
        return list(filter(None, finished))

    def take_lost(self) -> dict[Device, bool]:
        """Each wearable of which something was shed, and whether its own flood was the cause."""
        lost, self._lost = self._lost, {}
        return lost

    def strain(self, now_s: float) -> Backpressure:
        return Backpressure(self._queue, sheds_notices=now_s - self._behind_s < CALM_S)

    def _gathered_in_s(self, now_s: float) -> float:
        if self._queue.size >= _BATCH_BYTES or (self._queue and not self.may_gather):
            return 0.0
        return max(self._taken_s + self._gather_s - now_s, 0.0) if self._queue else math.inf


def _pieces(motion: Motion) -> Iterator[Motion]:
    samples = motion.samples
    most = int(_LONGEST_S * samples.rate_hz)
    if len(samples.times_s) <= most:
        yield motion
        return
    for start in range(0, len(samples.times_s), most):
        some = slice(start, start + most)
        yield replace(motion, samples=Samples(samples.times_s[some], samples.accel_g[some], samples.rate_hz))
