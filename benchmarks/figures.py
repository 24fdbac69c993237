"""How every benchmark speaks: progress on standard error, each figure beside its bar on standard output."""

import argparse
import sys
import tempfile
from pathlib import Path

HEADING = f"{'':76}{'measured':>15}  {'bar':14}{'goal':7}"

_missed = []


def figure(what, value, unit="", *, at_most=None, at_least=None, goal=None):
    """Print one row of the table. A figure with no bar is there to explain the others."""
    bar = verdict = ""
    if at_most is not None or at_least is not None:
        sign, limit = (-1, at_most) if at_least is None else (1, at_least)
        bar = f"at {'most' if at_least is None else 'least'} {limit:g}"
        verdict = "met" if sign * value >= sign * limit else "MISSED"
        if goal is not None and sign * value >= sign * goal:
            verdict = "goal met"
    if verdict == "MISSED":
        _missed.append(what)
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    aim = "" if goal is None else f"{goal:g}"
    print(f"{what:76}{number:>9} {unit:5}  {bar:14}{aim:7}{verdict}".rstrip(), flush=True)


def progress(text):
    print(f"  ... {text}", file=sys.stderr, flush=True)


def exit_status():
    """1 once a bar has been missed."""
    return int(bool(_missed))


def run_parts(description, parts):
    """Each in turn, or the one that `--only` names, with a scratch folder. Returns the exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        for part in [only] if only else parts:
            parts[part](Path(folder))
    return exit_status()
