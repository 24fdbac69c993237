"""Kills the real daemon again and again, restarts its broker, fails its phone, and checks every alarm."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.chaos import run_chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def progress(done):
        if done % 20 == 0:
            print(f"round {done} of {options.rounds}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as folder:
        chaos = run_chaos(Path(folder), options.rounds, options.seed, progress)
    for what, count in sorted(chaos.counts.items()):
        print(f"{count:6}  {what}")
    print(f"{len(chaos.faults):6}  faults", *chaos.faults, sep="\n")
    return 1 if chaos.faults else 0


if __name__ == "__main__":
    sys.exit(main())
