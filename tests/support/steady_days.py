"""A resident of steady habits: up at about 7, about the house all day, and in bed at about 23."""

from datetime import date, datetime, time, timedelta

import numpy as np

from kinwatch.detectors.inactivity.limits import InactivityModel
from kinwatch.models.part import ResidentModels
from kinwatch_training.inactivity.personal import fit_inactivity
from kinwatch_training.recordings import HomeRecording
from support.lived_home import LONDON, config_of

SENSORS = ("front_door", "hall", "kitchen", "bathroom", "bedroom", "green_button")


def steady_days(first, count, *, awake_h=(7, 23), outings=False, seed=0):
    """(wall_s, sensor) of each event. With `outings`, every other day is spent out from 10 until 15."""
    rng, events = np.random.default_rng(seed), []
    for day in range(count):
        midnight = datetime.combine(date.fromisoformat(first) + timedelta(day), time(), LONDON)
        hour, bedtime = awake_h + rng.uniform(-0.3, 0.3, 2)
        goes_out, of_day = outings and day % 2, []
        while hour < bedtime:
            if goes_out and hour > 10:
                of_day += [(hour, "front_door"), (hour + 0.005, "hall"), (hour + 5, "front_door")]
                hour, goes_out = hour + 5.01, False
            of_day.append((hour, str(rng.choice(["hall", "kitchen", "bathroom", "bedroom"]))))
            hour += rng.exponential(0.15)
        of_day.append((max(bedtime, of_day[-1][0]), "bedroom"))
        events += [((midnight + timedelta(hours=hour)).timestamp(), sensor) for hour, sensor in of_day]
    return events


def recording_of(events):
    times_s = np.array([wall_s for wall_s, _ in events])
    index = np.array([SENSORS.index(sensor) for _, sensor in events], int)
    return HomeRecording(config_of(SENSORS).residents[0].sensors, times_s, index, np.ones(len(events), bool))


def models_from(events):
    model = InactivityModel(fit_inactivity(recording_of(events), LONDON).part)
    return ResidentModels(home={"inactivity": model}, home_digest=str(len(events)))


def live(home, events):
    """Take a `LivedHome` through these."""
    for wall_s, sensor in events:
        home.wait((wall_s - home.now.wall_s) / 60, stride_s=600)
        home.trigger(sensor)
