"""Kills the real daemon again and again, fails what it rests on, and checks each press and fall."""

import argparse
import sys
import tempfile
from pathlib import Path

from figures import exit_status, figure, progress

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.chaos import run_chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def count(done):
        if done % 20 == 0:
            progress(f"round {done} of {options.rounds}")

    with tempfile.TemporaryDirectory() as folder:
        chaos = run_chaos(Path(folder), options.rounds, options.seed, count)
    for what, times in sorted(chaos.counts.items()):
        figure(what, times)
    for fault in chaos.faults:
        progress(fault)
    figure(f"Faults in {options.rounds} rounds", len(chaos.faults), at_most=0)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
