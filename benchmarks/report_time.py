"""How long `kinwatch report` takes for 90 days of a busy simulated home, start-up included."""

import argparse
import sys
import tempfile
from pathlib import Path

from command_times import run
from figures import exit_status, figure

from support.simulated_home import simulated_home

BUSY = 3.0  # times the simulated resident's usual movement


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    home = simulated_home(90, busy=BUSY)
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(folder, "home.csv"), Path(folder, "home.html")
        home.write_csv(recording)
        cost = run("report", recording, "--out", page)
        figure(f"`report` of 90 days of a home, with {len(home):,} events", cost.wall_s, "s", at_most=30)
        figure("  its CPU", cost.cpu_s, "s")
        figure("  its page", page.stat().st_size / 1000, "kB")
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
