"""What the engine holds for a resident on starter models over a simulated month, traced to the byte.

The sensors' events are a real home's. The wearable sends for ten seconds in every hour, to keep this short.
"""

import gc
import heapq
import sys
import tracemalloc

import numpy as np
from figures import exit_status, figure, progress
from material import busiest_home, daily_life, data_dir

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import DAY_S, HOUR_S
from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.replay import TimedReading, replay, reports

_DAYS = 30


def wearing(accel_g, start_s, days):
    seconds_g = accel_g.reshape(-1, 50, 3)
    for number in range(10 * 24 * days):
        times_s = start_s + number // 10 * HOUR_S + number % 10 + np.arange(50) / 50
        samples = Samples(times_s, seconds_g[number % len(seconds_g)].copy(), 50)
        yield TimedReading(float(times_s[-1]), Motion("r", "w", samples))


def held_by_day_mb(home, accel_g, days):
    """Beyond the models, which residents share."""
    wearable = Wearable(name="w", topic="w", position="pocket")
    resident = Resident(id="r", sensors=home.sensors, wearables=(wearable,))
    models, start_s = {"r": ModelLibrary().for_resident(resident)}, float(home.times_s[0])
    events = list(reports(home.rows(home.times_s < start_s + days * DAY_S), "r"))
    timeline = heapq.merge(events, wearing(accel_g, start_s, days), key=lambda timed: timed.wall_s)
    held_mb = []

    def weigh_each_night(engine, wall_s):
        if wall_s >= start_s + (len(held_mb) + 1) * DAY_S - HOUR_S:
            gc.collect()
            held_mb.append(tracemalloc.get_traced_memory()[0] / 1e6)

    tracemalloc.start()
    for _ in replay(
        Config(residents=(resident,), timezone="UTC"), models, timeline, after_step=weigh_each_night
    ):
        pass
    tracemalloc.stop()
    return held_mb


def main():
    home, accel_g = busiest_home(data_dir()).recording, daily_life(data_dir(), 3600).accel_g
    progress("a first week, to load what is loaded late")
    held_by_day_mb(home, accel_g, 7)
    progress(f"{_DAYS} days")
    held_mb = held_by_day_mb(home, accel_g, _DAYS)
    figure("The engine's memory for a resident with a wearable and sensors, day 1", held_mb[0], "MB")
    figure(f"  the most in {_DAYS} days", max(held_mb), "MB", at_most=0.3)
    # It is not nothing, since the silences and daily tallies that it learns from are kept for some months.
    figure("  its growth in the last ten of them", held_mb[-1] - held_mb[-11], "MB", at_most=0.03)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
