"""What was unusual about the last hour, against what is usual, in a carer's words."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from kinwatch.config import Sensor
from kinwatch.inference.routine import UNKNOWN, RoutineModel, place_of
from kinwatch.phrases import counted

_ONE_SENSOR = 0.8  # of a place's surprise, from which it is told as that sensor's


class Explanation(NamedTuple):
    reason: str
    room: str | None
    subject: str  # what there was too much of


def explain(model: RoutineModel, last_hour: Sequence[Sensor], at: datetime) -> Explanation:
    """From the sensor of each event. At least one is known to the model."""
    hour = (at - timedelta(minutes=30)).hour
    known = [sensor for sensor in last_hour if model.numbers(sensor)[0] != UNKNOWN]
    uses, visits = Counter(known), Counter(map(place_of, known))

    def own(sensor: Sensor) -> tuple[int, float]:
        return uses[sensor], model.hourly_events[hour, model.numbers(sensor)[0]]

    def around(sensor: Sensor) -> tuple[int, float]:
        return visits[place_of(sensor)], model.hourly_place_events[hour, model.numbers(sensor)[1]]

    used = max(uses, key=lambda sensor: _surprise(*own(sensor)))
    visited = max(uses, key=lambda sensor: _surprise(*around(sensor)))
    if used.kind not in ("motion", "presence") and _surprise(*own(used)) >= _ONE_SENSOR * _surprise(
        *around(visited)
    ):
        (count, usual), room = own(used), used.room
        subject = f"use of {used.name}"
        what = f"{used.name} was used {counted(count, 'time')}"
    else:
        (count, usual), room = around(visited), visited.room
        subject = f"activity {place_of(visited)}"
        what = f"{subject} was sensed {counted(count, 'time')}"
    usually = "it seldom is at all" if usual < 0.5 else f"it is usually about {counted(round(usual), 'time')}"
    return Explanation(f"In the hour up to {at:%H:%M}, {what}; at that time of day {usually}.", room, subject)


def _surprise(count: int, usual: float) -> float:
    """Poisson deviance, of an excess only."""
    usual += 0.05
    return count * math.log(count / usual) - count + usual if count > usual else 0.0
