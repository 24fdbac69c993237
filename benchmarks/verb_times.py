"""How long `train` and `replay` take, start-up included, and how their CPU time grows with the data."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import polars as pl
from figures import exit_status, figure, progress
from material import busiest_home, daily_life, data_dir

from support.daemon import KINWATCH
from support.motion import write_csv


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


def run(verb, file, *options):
    progress(f"{verb} {file.name}")
    start_s, start_cpu_s = time.monotonic(), _children_cpu_s()
    subprocess.run([*KINWATCH, verb, file, *options], check=True, capture_output=True)
    return Cost(time.monotonic() - start_s, _children_cpu_s() - start_cpu_s)


def _children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_training(folder):
    files = [write_csv(daily_life(data_dir(), 3600 * hours), folder / f"{hours}h.csv") for hours in (1, 10)]
    one, ten = (
        run("train", file, "--out", file.with_suffix(".kinwatch"), "--position", "pocket") for file in files
    )
    figure("`train` on one hour at 50 Hz", one.wall_s, "s", at_most=60)
    figure("  CPU for ten hours, against one", ten.cpu_s / one.cpu_s, "times", at_most=11)


def time_home_replay(folder):
    """A real home, over again to fill 90 days and 900."""
    home = pl.read_parquet(busiest_home(data_dir()).path)
    period_days = (home["time"].max() - home["time"].min()).days + 1
    copies = [home.with_columns(pl.col("time") + pl.duration(days=day)) for day in range(0, 900, period_days)]
    day = (pl.col("time") - home["time"].min()).dt.total_days()
    tables = {days: pl.concat(copies).filter(day < days) for days in (14, 90, 900)}
    for days, table in tables.items():
        table.write_parquet(folder / f"{days}d.parquet")
    bundle = folder / "home.kinwatch"
    run("train", folder / "14d.parquet", "--out", bundle)
    short, long = (run("replay", folder / f"{days}d.parquet", "--model", bundle) for days in (90, 900))
    figure(f"`replay` of 90 days of a home, with {len(tables[90]):,} events", short.wall_s, "s", at_most=20)
    what = f"  CPU for 900 days, with {len(tables[900]):,} events, against that"
    figure(what, long.cpu_s / short.cpu_s, "times", at_most=12)


def main():
    verbs = {"train": time_training, "replay": time_home_replay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=verbs)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        for verb in [only] if only else verbs:
            verbs[verb](Path(folder))
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
