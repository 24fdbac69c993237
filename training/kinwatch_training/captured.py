"""A capture of the broker, read as the daemon would have read it: for `replay`, and for `train`."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kinwatch.config import Config
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import BrokerLink, HubReport, Motion, SensorReport
from kinwatch.domain.time import Now
from kinwatch.errors import InputError, PayloadError
from kinwatch.inputs.router import Router
from kinwatch.motion.ordering import Ordering, ReceivedSamples
from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_training.readers.capture import Capture
from kinwatch_training.readers.home import recording_from_reports
from kinwatch_training.readers.table import listed
from kinwatch_training.recordings import HomeRecording, WearableRecording
from kinwatch_training.replay import TimedReading

Dropped = Callable[[str, str, PayloadError], None]  # told the resident, the topic and the cause


@dataclass(frozen=True)
class Recordings:
    """The recordings of each device of which a capture holds something."""

    wearables: dict[tuple[str, str], WearableRecording]  # by resident and wearable
    homes: dict[str, HomeRecording]  # by resident


def capture_timeline(capture: Capture, config: Config, dropped: Dropped) -> Iterator[TimedReading]:
    router = Router(config)
    if router.routes.keys().isdisjoint(capture.topics):
        raise InputError(
            f"{capture.source}: the config has none of its topics ({listed(capture.topics)}); check both"
        )
    # Watching lasts as long as the capture, though the resident's devices may fall silent long before.
    listening = BrokerLink(config.residents[0].id, up=True)
    yield TimedReading(capture.span_s[0], listening)
    for wall_s, message in capture:
        for reading in router.read(message, dropped):
            yield TimedReading(wall_s, reading)
    yield TimedReading(capture.span_s[1], listening)


def capture_recordings(capture: Capture, config: Config, dropped: Dropped) -> Recordings:
    motions: dict[tuple[str, str], _MotionJoiner] = defaultdict(_MotionJoiner)
    reports: dict[str, list[tuple[float, SensorReport | HubReport]]] = defaultdict(list)
    for timed in capture_timeline(capture, config, dropped):
        reading = timed.reading
        if isinstance(reading, Motion):
            motions[reading.resident, reading.wearable].add(reading.samples, timed.wall_s)
        elif isinstance(reading, SensorReport | HubReport):
            reports[reading.resident].append((timed.wall_s, reading))
    homes = {
        each.id: recording_from_reports(each.sensors, reports[each.id])
        for each in config.residents
        if each.id in reports
    }
    return Recordings(
        {key: joiner.recording() for key, joiner in motions.items()},
        {resident: home for resident, home in homes.items() if len(home.times_s)},
    )


class _MotionJoiner:
    """Joins a wearable's messages. Its clock may have any origin, so each stretch is put where it came."""

    def __init__(self) -> None:
        self._ordering = Ordering()
        self._times_s, self._accel_g = array("d"), array("f")  # these grow in place
        self._to_wall_s = 0.0

    def add(self, samples: Samples, wall_s: float) -> None:
        self._append(self._ordering.push(samples, Now(wall_s, wall_s)))

    def recording(self) -> WearableRecording:
        self._append(self._ordering.release())
        return WearableRecording(np.asarray(self._times_s), np.asarray(self._accel_g).reshape(-1, 3))

    def _append(self, arrivals: Iterable[ReceivedSamples]) -> None:
        for arrival in arrivals:
            times_s = arrival.samples.times_s
            if arrival.starts_stretch:
                free_s = self._times_s[-1] + 2 * MAX_GAP_S if self._times_s else -np.inf
                self._to_wall_s = max(arrival.at.wall_s - times_s[-1], free_s - times_s[0])
            self._times_s.frombytes((times_s + self._to_wall_s).tobytes())
            self._accel_g.frombytes(arrival.samples.accel_g.astype(np.float32).tobytes())
