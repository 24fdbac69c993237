"""A day of a home in a few numbers. It runs from 06:00 to 06:00, so that a night is never cut in two."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from kinwatch.clock import HOUR_S, MINUTE_S
from kinwatch.config import Sensor

SLOT_S = 5 * MINUTE_S  # activity is counted in these, so that it matters little how often a sensor fires
DAYTIME, NIGHT, NIGHT_VISITS, ROOM = "daytime", "night", "night visits", "room/"
MORNING_H, BEDTIME_H = 6, 23

_VISITS_APART_S = 15 * MINUTE_S
_WHOLE_DAY_S = (22 * HOUR_S, 26 * HOUR_S)  # the clocks change, and a restart takes a little
_BLIND_S = HOUR_S
_OUT_S = 3 * HOUR_S
_BATHROOM_WORDS = ("bath", "toilet", "shower", "wc", "loo", "lavatory", "restroom", "washroom", "suite")

Tally = dict[str, float]  # minutes, or visits. What was not watched all day is left out.


def day_of(local: datetime) -> int:
    return (local - timedelta(hours=MORNING_H)).toordinal()


def is_bathroom(room: str | None) -> bool:
    words = (room or "").casefold().replace("_", " ").replace("-", " ").split()
    return any(word.startswith(_BATHROOM_WORDS) for word in words)


class Day(msgspec.Struct):
    """The day in hand. Times are monotonic."""

    ordinal: int
    began_s: float
    counts: dict[str, int] = {}
    counted_s: dict[str, float] = {}  # when each measure was last added to
    unheard_s: dict[str, float] = {}  # by sensor
    out_s: float = 0.0
    left_s: float | None = None  # when the exit door was used, if nothing has happened well after it
    spoilt: bool = False  # by a visitor, a trip or an alarm
    told: bool = False  # a notice has been given of it already

    def add(self, sensor: Sensor, hour: int, now_s: float) -> None:
        is_night = not MORNING_H <= hour < BEDTIME_H
        self._count(NIGHT if is_night else DAYTIME, now_s)
        if sensor.room:
            self._count(ROOM + sensor.room, now_s)
        if is_night and is_bathroom(sensor.room):
            self._count(NIGHT_VISITS, now_s, _VISITS_APART_S)
            self.counted_s[NIGHT_VISITS] = now_s  # a long stay is one visit
        self._come_in(now_s)
        if sensor.kind == "exit_door":
            self.left_s = now_s

    def close(self, sensors: Sequence[Sensor], now_s: float) -> Tally:
        if self.spoilt or not self.counts or not _WHOLE_DAY_S[0] <= now_s - self.began_s <= _WHOLE_DAY_S[1]:
            return {}
        self._come_in(now_s)
        blind = [sensor for sensor in sensors if self.unheard_s.get(sensor.name, 0.0) > _BLIND_S]
        rooms = {each.room for each in sensors if each.room} - {each.room for each in blind}
        measures = [NIGHT, DAYTIME] if 4 * len(blind) < len(sensors) else []
        measures += [ROOM + room for room in sorted(rooms)]
        if self.out_s > _OUT_S:  # a day out is not a day of doing little
            measures = [each for each in measures if each == NIGHT]
        tally = {each: self.counts.get(each, 0) * SLOT_S / MINUTE_S for each in measures}
        if any(map(is_bathroom, rooms)) and not any(is_bathroom(each.room) for each in blind):
            tally[NIGHT_VISITS] = self.counts.get(NIGHT_VISITS, 0)
        return tally

    def _count(self, measure: str, now_s: float, apart_s: float = SLOT_S) -> None:
        if measure not in self.counted_s or now_s - self.counted_s[measure] >= apart_s:
            self.counts[measure] = self.counts.get(measure, 0) + 1
            self.counted_s[measure] = now_s

    def _come_in(self, now_s: float) -> None:
        if self.left_s is not None and now_s - self.left_s > SLOT_S:
            self.out_s, self.left_s = self.out_s + now_s - self.left_s, None
