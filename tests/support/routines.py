"""Made-up weeks of a regular resident, as a home's recording."""

from datetime import date, timedelta

import numpy as np

from kinwatch_training.recordings import HomeRecording
from support.lived_home import config_of, wall_s

NAMES = ("front_door", "hall", "kitchen", "bathroom", "bedroom", "fridge")
SENSORS = config_of(NAMES).residents[0].sensors
FIRST_DAY = date(2026, 3, 2)  # the clocks go forward in the fourth week


def moment_s(day, hour):
    return wall_s(f"{FIRST_DAY + timedelta(days=day)} {int(hour):02}:{int(hour % 1 * 60):02}")


def bout(day, hour, minutes, *sensors, every_min=2.0):
    times_s = moment_s(day, hour) + 60 * np.arange(0, minutes, every_min)
    return [(time_s, sensors[at % len(sensors)]) for at, time_s in enumerate(times_s)]


def ordinary_day(day, night_visits=1, cooking_min=40):
    rng = np.random.default_rng(day)
    events = []
    for hour in np.linspace(0.5, 5, night_visits + rng.integers(2)):
        events += bout(day, hour + rng.uniform(0, 0.3), 6, "bedroom", "bathroom", "bedroom")
    for hour in (7.5, 12.5, 18):
        events += bout(
            day, hour + rng.uniform(0, 0.5), cooking_min * rng.uniform(0.7, 1.3), "kitchen", "fridge"
        )
    for hour in (7, 9.5, 11, 14.5, 16, 20, 22):
        events += bout(day, hour + rng.uniform(0, 0.4), rng.uniform(8, 20), "hall", "bathroom", "bedroom")
    return events


def recorded(events, sensors=SENSORS):
    times_s, names = zip(*sorted(events), strict=True)
    index = [[sensor.name for sensor in sensors].index(name) for name in names]
    return HomeRecording(tuple(sensors), np.array(times_s), np.array(index), np.ones(len(index), bool))


def ordinary_days(days):
    return [event for day in days for event in ordinary_day(day)]


def notices(alarms):
    return [alarm for alarm in alarms if (alarm.kind, alarm.state) == ("abnormal_routine", "raised")]
