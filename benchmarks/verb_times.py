"""How long `train` and `replay` take, start-up included, and how that grows with ten times the data."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from material import daily_life

from support.daemon import KINWATCH
from support.motion import write_csv


def seconds(*arguments):
    start_s = time.perf_counter()
    subprocess.run([*KINWATCH, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start_s


def report(what, small_s, large_s):
    print(f"{what}: {small_s:.1f} s; ten times the data: {large_s:.1f} s ({large_s / small_s:.1f} times)")


def time_training(data_dir, folder):
    files = [write_csv(daily_life(data_dir, 3600 * hours), folder / f"{hours}h.csv") for hours in (1, 10)]
    times_s = [
        seconds("train", file, "--out", folder / "own.kinwatch", "--position", "pocket") for file in files
    ]
    report("train, one hour at 50 Hz", *times_s)


def time_home_replay(data_dir, folder):
    """The busiest home that ran for ten weeks or more, repeated to fill 90 days and 900."""
    homes = [pl.read_parquet(path) for path in sorted((data_dir / "home/tihm").glob("*.parquet"))]
    home = max((each for each in homes if (each["time"].max() - each["time"].min()).days >= 70), key=len)
    period_days = (home["time"].max() - home["time"].min()).days + 1
    copies = [home.with_columns(pl.col("time") + pl.duration(days=day)) for day in range(0, 900, period_days)]
    long = pl.concat(copies)
    for days in (14, 90, 900):
        first = long.filter((pl.col("time") - home["time"].min()).dt.total_days() < days)
        first.write_parquet(folder / f"{days}d.parquet")
    seconds("train", folder / "14d.parquet", "--out", folder / "home.kinwatch")
    times_s = [
        seconds("replay", folder / f"{days}d.parquet", "--model", folder / "home.kinwatch")
        for days in (90, 900)
    ]
    report(
        f"replay, 90 days of a home with {len(pl.read_parquet(folder / '90d.parquet')):,} events", *times_s
    )


def main():
    verbs = {"train": time_training, "replay": time_home_replay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--only", choices=verbs)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for verb in [options.only] if options.only else verbs:
            verbs[verb](options.data_dir, Path(folder))


if __name__ == "__main__":
    main()
