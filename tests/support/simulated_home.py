"""Weeks in a made-up flat, as a home recording. No figure of accuracy rests on it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

LONDON = ZoneInfo("Europe/London")
FIRST_DAY = datetime(2026, 2, 2, tzinfo=LONDON)
SENSORS = {
    **{room: ("motion", room) for room in ("bathroom", "bedroom", "hall", "kitchen", "lounge")},
    "front door": ("exit_door", "hall"),
    "help button": ("sos", "bathroom"),
}
# Room, the hour at which the stay ends, and the minutes between two movements.
_DAY = [
    ("bedroom", 7.3, 2), ("bathroom", 7.7, 1.5), ("kitchen", 8.7, 2), ("lounge", 10.2, 14), ("out", 11.8, 5),
    ("bathroom", 12.0, 2), ("kitchen", 13.2, 2.5), ("lounge", 15.6, 35), ("bathroom", 15.8, 2),
    ("kitchen", 16.2, 4), ("lounge", 17.7, 12), ("kitchen", 18.9, 2), ("lounge", 21.9, 16),
    ("bathroom", 22.2, 2), ("bedroom", 22.5, 3),
]  # fmt: skip


def simulated_home(days, seed=0, busy=1.0):
    """With a call for help, a morning in bed, a lost weekend, and nights that worsen towards the end."""
    rng, events = np.random.default_rng(seed), []
    for day in range(days):
        visits = rng.poisson(0.8) + 2 * (day >= days - 16)
        hours = _night(rng, visits) + _daytime(rng, busy)
        if day == round(0.3 * days):
            hours += [(7.62, "help button")]
        if day == round(0.7 * days):
            hours = [each for each in hours if not 5.2 < each[0] < 13.4]
        if day - round(0.5 * days) in (0, 1):
            hours = [each for each in hours if not 15 < each[0] + 24 * (day - round(0.5 * days)) < 43]
        events += [
            (FIRST_DAY + timedelta(days=day, seconds=round(3600 * at_h)), name) for at_h, name in hours
        ]
    rows = [(moment.timestamp(), name, "on", *SENSORS[name]) for moment, name in events]
    return pl.DataFrame(rows, ["time", "sensor", "value", "kind", "room"], orient="row").sort("time")


def _night(rng, visits):
    steps = [(0, "bedroom"), (0.02, "bathroom"), (0.08, "bathroom"), (0.1, "bedroom")]
    times_h = 0.5 + 5.2 * (np.arange(visits) + rng.uniform(0.1, 0.8, visits)) / max(visits, 1)
    return [(at_h + after_h, room) for at_h in times_h for after_h, room in steps]


def _daytime(rng, busy):
    late_h = rng.normal(0, 0.25)
    hours, at_h = [], 7.0 + late_h
    for room, until_h, apart_min in _DAY:
        until_h = max(until_h + late_h + rng.normal(0, 0.15), at_h + 0.1)
        if room == "out" and rng.random() < 0.55:
            hours += [
                (at_h, "hall"),
                (at_h + 0.03, "front door"),
                (until_h - 0.03, "front door"),
                (until_h, "hall"),
            ]
            at_h = until_h
        while at_h < until_h:
            hours.append((at_h, "lounge" if room == "out" else room))
            at_h += rng.gamma(2, apart_min / 120 / busy)
        at_h = until_h + 0.01
    return hours
