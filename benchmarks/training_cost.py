"""The CPU time and peak memory of `kinwatch train` for one resident, from which a fleet can be sized."""

import subprocess
import sys

import polars as pl
from figures import figure, progress, run_parts
from material import daily_life, data_dir, home_life

from support.daemon import KINWATCH
from support.motion import write_csv

# A child's peak starts from its parent's, so a small process stands between this one and `train`.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)"""


def measure(what, files, *options):
    progress(f"training {what}")
    bundle = files[0].with_suffix(".kinwatch")
    command = [sys.executable, "-c", METER, *KINWATCH, "train", *files, "--out", bundle, *options]
    cpu_s, peak_mb = map(float, subprocess.check_output(command).split())
    figure(f"`train` on {what}: CPU", cpu_s, "s")
    figure("  peak memory", peak_mb, "MB")
    figure("  bundle", bundle.stat().st_size / 1000, "kB")


def home(folder):
    table = home_life(data_dir(), 90)
    table.write_parquet(folder / "home.parquet")
    measure(f"90 days of a home, with {len(table):,} events", [folder / "home.parquet"])


def wearer(folder):
    """In a file for each hour, as an export has it."""
    day = pl.read_csv(write_csv(daily_life(data_dir(), 24 * 3600), folder / "day.csv"))
    files = [folder / f"{hour}.csv" for hour in range(24)]
    for file, hour in zip(files, day.drop("label").iter_slices(50 * 3600), strict=True):
        hour.write_csv(file, float_precision=3)
    measure("one day of a wearable at 50 Hz, unlabelled", files, "--position", "pocket")


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"home": home, "wearer": wearer}))
