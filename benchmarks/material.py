"""Real recordings, cut to the lengths that the benchmarks need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from kinwatch.domain.time import DAY_S
from kinwatch_training.datasets.homes import load_homes
from kinwatch_training.datasets.wearables import load_people
from kinwatch_training.fitting.stretches import stretches_of
from kinwatch_training.recordings import Labels, WearableRecording

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for its real Mosquitto and real daemon
from support.daemon import KINWATCH
from support.motion import write_csv

START_S = 1_772_435_600.0


def data_dir():
    if not os.environ.get("KINWATCH_DATA"):
        sys.exit("this needs the public recordings (docs/methods/data.md): set KINWATCH_DATA to their folder")
    return Path(os.environ["KINWATCH_DATA"])


def daily_life(data_dir, duration_s):
    """Labelled motion at 50 Hz with no gap: the pocket recordings end to end, over again if need be."""
    pieces_g, starts_s, names, length = [], [], [], 0
    people = load_people(data_dir, "motionsense")
    while length < 50 * duration_s:
        for trial in people[len(pieces_g) // 14 % len(people)].trials:
            for stretch in stretches_of([trial.recording]):
                pieces_g.append(stretch.accel_g)
                starts_s.append(START_S + length / 50)
                names.append(trial.label)
                length += len(stretch.accel_g)
    accel_g = np.concatenate(pieces_g)[: int(50 * duration_s)]
    labels = Labels(np.array(starts_s), np.array(names))
    return WearableRecording(START_S + np.arange(len(accel_g)) / 50, accel_g, labels)


def busiest_home(data_dir):
    """Among those that ran for ten weeks or more."""
    times_s = {home: home.recording.times_s for home in load_homes(data_dir, "tihm")}
    lasting = [home for home, each_s in times_s.items() if np.ptp(each_s) >= 70 * DAY_S]
    return max(lasting, key=lambda home: len(times_s[home]))


def home_life(data_dir, days):
    """The busiest home's table, over again if need be."""
    table = pl.read_parquet(busiest_home(data_dir).path)
    period_days = (table["time"].max() - table["time"].min()).days + 1
    copies = [
        table.with_columns(pl.col("time") + pl.duration(days=day)) for day in range(0, days, period_days)
    ]
    return pl.concat(copies).filter((pl.col("time") - table["time"].min()).dt.total_days() < days)


def trained_bundle(life, folder):
    """A personal one, from `daily_life`."""
    recording, bundle = write_csv(life, folder / "life.csv"), folder / "own.kinwatch"
    train = [*KINWATCH, "train", recording, "--out", bundle, "--position", "pocket"]
    subprocess.run(train, check=True, capture_output=True)
    return bundle
