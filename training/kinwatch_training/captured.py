"""A capture of the broker, read as the daemon would have read it: for `replay`, and for `train`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kinwatch.clock import Now
from kinwatch.config import Config
from kinwatch.errors import InputError, PayloadError
from kinwatch.inference.ordering import Ordering
from kinwatch.inference.resampling import MAX_GAP_S
from kinwatch.inputs.readings import BrokerLink, HubReport, Motion, Samples, SensorReport
from kinwatch.inputs.router import Router
from kinwatch_training.readers.capture import Capture
from kinwatch_training.readers.home import recording_from_reports
from kinwatch_training.readers.table import listed
from kinwatch_training.recordings import HomeRecording, WearableRecording
from kinwatch_training.replay import Timed

Dropped = Callable[[str, str, PayloadError], None]  # told the resident, the topic and the cause


@dataclass(frozen=True)
class Recordings:
    """Of the devices that the capture holds something of."""

    wearables: dict[tuple[str, str], WearableRecording]  # by resident and wearable
    homes: dict[str, HomeRecording]  # by resident


def capture_timeline(capture: Capture, config: Config, dropped: Dropped) -> Iterator[Timed]:
    router = Router(config)
    topics = list(dict.fromkeys(message.topic for _, message in capture))
    if router.routes.keys().isdisjoint(topics):
        raise InputError(
            f"{capture.source}: the config has none of its topics ({listed(topics)}); check both"
        )
    # Watching lasts as long as the capture, though the resident's devices may fall silent long before.
    listening = BrokerLink(config.residents[0].id, up=True)
    yield Timed(capture.messages[0][0], listening)
    for wall_s, message in capture:
        for reading in router.read(message, dropped):
            yield Timed(wall_s, reading)
    yield Timed(capture.messages[-1][0], listening)


def capture_recordings(capture: Capture, config: Config, dropped: Dropped) -> Recordings:
    motions: dict[tuple[str, str], list[tuple[float, Samples]]] = defaultdict(list)
    reports: dict[str, list[tuple[float, SensorReport | HubReport]]] = defaultdict(list)
    for timed in capture_timeline(capture, config, dropped):
        reading = timed.reading
        if isinstance(reading, Motion):
            motions[reading.resident, reading.wearable].append((timed.wall_s, reading.samples))
        elif isinstance(reading, SensorReport | HubReport):
            reports[reading.resident].append((timed.wall_s, reading))
    homes = {
        each.id: recording_from_reports(each.sensors, reports[each.id])
        for each in config.residents
        if each.id in reports
    }
    return Recordings(
        {key: _joined(messages) for key, messages in motions.items()},
        {resident: home for resident, home in homes.items() if len(home.times_s)},
    )


def _joined(messages: list[tuple[float, Samples]]) -> WearableRecording:
    """A device's clock may have any origin, so each stretch is put at the time when it came."""
    ordering = Ordering()
    arrivals = [each for wall_s, samples in messages for each in ordering.push(samples, Now(wall_s, wall_s))]
    arrivals += ordering.release()
    pieces_s, to_wall_s, free_s = [], 0.0, -np.inf
    for arrival in arrivals:
        times_s = arrival.samples.times_s
        if arrival.starts_stretch:
            to_wall_s = max(arrival.at.wall_s - times_s[-1], free_s - times_s[0])
        pieces_s.append(times_s + to_wall_s)
        free_s = pieces_s[-1][-1] + 2 * MAX_GAP_S
    accel_g = np.concatenate([arrival.samples.accel_g for arrival in arrivals])
    return WearableRecording(np.concatenate(pieces_s), accel_g)
