"""Whether the beam sampler settles within the sweeps that `train` gives it."""

from datetime import UTC

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.domain.time import DAY_S
from kinwatch_training.abnormal.personal import fit_abnormal
from kinwatch_training.datasets.homes import load_homes
from kinwatch_training.datasets.wearables import load_people
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Curve, Figure, Row, Table
from kinwatch_training.fitting.stretches import stretches_of
from kinwatch_training.routine.personal import fit_routine

_HOME_DAYS = 14


def evaluate(run: Evaluation) -> list[Table]:
    people = load_people(run.data_dir, "weda")[: 1 if run.quick else None]
    normal = stretches_of(
        each.recording for person in people for each in person.trials if each.label != "fall"
    )
    home = load_homes(run.data_dir, "tihm")[0].recording
    fortnight = home.rows(home.times_s < home.times_s[0] + _HOME_DAYS * DAY_S)
    fits = {
        "Motion at the wrist (weda)": fit_abnormal(
            normal, position="wrist", seed=run.seed, progress=run.progress
        ),
        "A home's first 14 days (tihm)": fit_routine(fortnight, UTC, seed=run.seed, progress=run.progress),
    }
    rows, traces = [], []
    for name, fitted in fits.items():
        states, likelihoods = np.array(fitted.sweeps).transpose(2, 0, 1)
        rows.append(Row(name, {f"chain {at + 1}": _settled(chain) for at, chain in enumerate(states)}))
        traces.append(Curve(name, "States in use", states.tolist()))
        traces.append(Curve(name, "Log-likelihood of a step, given its state", likelihoods.round(4).tolist()))
    note = (
        "The median, and the range of 95% of the sweeps, in each chain's second half. Settled chains "
        "lie flat, and agree. The model that ships keeps only the most used states of the likeliest chain."
    )
    return [Table("The beam sampler: states in use", rows, note, traces)]


def _settled(states: Floats) -> Figure:
    later = states[len(states) // 2 :]
    median, low, high = np.percentile(later, [50, 2.5, 97.5]).tolist()
    return Figure(median, low, high, "states", f"{len(later)} sweeps")
