"""How long `train` and `replay` take, start-up included, and how their CPU time grows with the data."""

import subprocess
import sys
import time
from typing import NamedTuple

from figures import figure, progress, run_parts
from material import daily_life, data_dir, home_life
from meters import children_cpu_s

from support.daemon import KINWATCH
from support.motion import write_csv


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


def run(command, file, *options):
    progress(f"{command} {file.name}")
    start_s, start_cpu_s = time.monotonic(), children_cpu_s()
    subprocess.run([*KINWATCH, command, file, *options], check=True, capture_output=True)
    return Cost(time.monotonic() - start_s, children_cpu_s() - start_cpu_s)


def time_training(folder):
    files = [write_csv(daily_life(data_dir(), 3600 * hours), folder / f"{hours}h.csv") for hours in (1, 10)]
    one, ten = (
        run("train", file, "--out", file.with_suffix(".kinwatch"), "--position", "pocket") for file in files
    )
    figure("`train` on one hour at 50 Hz", one.wall_s, "s", at_most=60)
    figure("  CPU for ten hours, against one", ten.cpu_s / one.cpu_s, "times", at_most=11)


def time_home_replay(folder):
    tables = {days: home_life(data_dir(), days) for days in (14, 90, 900)}
    for days, table in tables.items():
        table.write_parquet(folder / f"{days}d.parquet")
    bundle = folder / "home.kinwatch"
    run("train", folder / "14d.parquet", "--out", bundle)
    short, long = (run("replay", folder / f"{days}d.parquet", "--model", bundle) for days in (90, 900))
    figure(f"`replay` of 90 days of a home, with {len(tables[90]):,} events", short.wall_s, "s", at_most=20)
    what = f"  CPU for 900 days, with {len(tables[900]):,} events, against that"
    figure(what, long.cpu_s / short.cpu_s, "times", at_most=12)


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"train": time_training, "replay": time_home_replay}))
