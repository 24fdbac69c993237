"""Rebuilds the prior over homes' silences: `python -m kinwatch_training.starter.inactivity DIR`."""

import textwrap
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path

import numpy as np
import typer

from kinwatch.detectors.inactivity import prior as inactivity_prior
from kinwatch.detectors.inactivity.hazard import GROUPS, SPREAD, fit_weights
from kinwatch.detectors.inactivity.silences import Silences
from kinwatch.domain.arrays import Floats
from kinwatch_training.datasets.homes import load_homes
from kinwatch_training.inactivity.personal import silences_of

_SPREAD = 0.5
_HEADER = '''"""What the silences of homes have in common: the mean of the prior in `inactivity_hazard.py`.

Written by `python -m kinwatch_training.starter.inactivity`. Fitted on the TIHM data set (CC BY 4.0):
Palermo et al., Scientific Data 10:606, 2023, with Surrey and Borders Partnership NHS Foundation Trust
and Howz.
"""
'''


def fit_prior(homes: Sequence[Silences]) -> Floats:
    """Rooms mean something else in each home, so their weights stay zero."""
    no_places, zero = np.empty(0, np.uint16), np.zeros_like(SPREAD)
    return fit_weights(np.concatenate(homes), no_places, zero, zero + _SPREAD, start=zero)[0]


def fit_shipped_prior(data_dir: Path) -> Floats:
    return fit_prior([silences_of(home.recording, UTC) for home in load_homes(data_dir, "tihm")])


def rebuild(data_dir: Path) -> None:
    weights = iter(fit_shipped_prior(data_dir))
    lines = [_HEADER, "# fmt: off", "PRIOR = ("]
    for name, (count, _) in GROUPS.items():
        numbers = " ".join(f"{round(float(next(weights)), 2) + 0.0}," for _ in range(count))
        lines += [f"    # {name}", *(f"    {line}" for line in textwrap.wrap(numbers, 100))]
    Path(inactivity_prior.__file__).write_text("\n".join([*lines, ")", "# fmt: on", ""]))


if __name__ == "__main__":
    typer.run(rebuild)
