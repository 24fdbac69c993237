"""How strange each event of a home is: Hu's cascade over the latest few, joined with plain counts."""

from dataclasses import dataclass

import numpy as np

from kinwatch.config import Sensor
from kinwatch.domain.arrays import Floats, Ints
from kinwatch.domain.time import HOUR_S, MINUTE_S
from kinwatch.models.cascade import Cascade
from kinwatch.models.hmm.model import Segments
from kinwatch.models.part import Part

MEMORY_S = 3 * HOUR_S  # no score depends on an older event,
MEMORY_EVENTS = 2000  # or on one further back than this
UNKNOWN = 0  # the number of every sensor, and every place, that the model has not seen

_SEGMENT_EVENTS, _SEGMENT_S = 8, 10 * MINUTE_S
_BUSY_SPANS_S = (15 * MINUTE_S, MEMORY_S)
# Against the sensor's own surprise, in nats.
_PLACE_WEIGHT, _BUSY_WEIGHT, _CASCADE_WEIGHT = 0.5, 0.5, 3.0
_LEVEL_STEP = 0.1  # the share of the way that one event moves the level
_LEVEL_FADES_S = HOUR_S
_BATCH = 2000


@dataclass(frozen=True)
class Events:
    """A home's events in order of time, with sensors and places numbered by the model."""

    times_s: Floats
    hours: Ints  # of the local day
    sensors: Ints
    places: Ints

    def __len__(self) -> int:
        return len(self.times_s)

    def segments(self, rows: Ints) -> Segments:
        """For each row, the sensors of the last few events up to and including it."""
        lengths = np.minimum(self.count_within(_SEGMENT_S, rows), _SEGMENT_EVENTS)
        steps = (rows - lengths + 1)[:, None] + np.arange(_SEGMENT_EVENTS)
        return Segments(self.sensors[np.minimum(steps, rows[:, None])], lengths)

    def count_within(self, span_s: float, rows: Ints) -> Ints:
        counts: Ints = rows + 1 - np.searchsorted(self.times_s, self.times_s[rows] - span_s)
        return np.minimum(counts, MEMORY_EVENTS)


def place_of(sensor: Sensor) -> str:
    return f"in the {sensor.room}" if sensor.room else f"at {sensor.name}"


def next_level(level: float, since_s: float, excess: float) -> float:
    """A running mean of how far scores exceed what is usual for the hour. One odd event barely moves it."""
    faded = level * 2 ** (-since_s / _LEVEL_FADES_S)
    return float(faded + _LEVEL_STEP * (excess - faded))


class RoutineModel:
    """Scores how strange each event is, given the hour and the events before it."""

    def __init__(self, part: Part) -> None:
        self._cascade = Cascade(part)
        sensors = zip(part.settings["sensors"], part.settings["sensor_places"], strict=True)
        self._sensors = {name: (number, place) for number, (name, place) in enumerate(sensors, start=1)}
        self._places = {name: number for number, name in enumerate(part.settings["places"], start=1)}
        self._sensor_surprise: Floats = part.arrays["sensor_surprise"]  # (sensors,)
        self._place_surprise: Floats = part.arrays["place_surprise"]  # (hours, places)
        self.hourly_events: Floats = part.arrays["hourly_events"]  # (hours, sensors): the usual number
        self.hourly_place_events: Floats = part.arrays["hourly_place_events"]  # (hours, places)
        self.usual_scores: Floats = part.arrays["usual_scores"]  # (hours,)
        self.threshold = float(part.settings["threshold"])  # for `next_level`

    def numbers(self, sensor: Sensor) -> tuple[int, int]:
        """The model's numbers for the sensor and for the place that it had in training."""
        return self._sensors.get(sensor.name) or (UNKNOWN, self._places.get(place_of(sensor), UNKNOWN))

    def score(self, events: Events, rows: Ints) -> Floats:
        """Higher is stranger. A row's score rests on the events up to it, and on no other row's."""
        batches = (rows[at : at + _BATCH] for at in range(0, len(rows), _BATCH))
        novelty = np.concatenate([self._cascade.score(events.segments(batch)) for batch in batches])
        # Only more activity than usual counts, since the inactivity detector judges too little.
        busy = sum(np.log(events.count_within(span_s, rows)) for span_s in _BUSY_SPANS_S)
        scores: Floats = (
            self._sensor_surprise[events.sensors[rows]]
            + _PLACE_WEIGHT * self._place_surprise[events.hours[rows], events.places[rows]]
            + _BUSY_WEIGHT * busy
            + _CASCADE_WEIGHT * novelty
        )
        return scores

    def score_probe(self) -> Floats:
        rows = np.arange(48)
        sensors, places = rows**2 % len(self._sensor_surprise), rows % self._place_surprise.shape[1]
        return self.score(Events(rows**2.0, rows % 24, sensors, places), rows)[:, None]
