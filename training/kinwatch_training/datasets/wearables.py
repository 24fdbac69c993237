"""The public data sets (docs/methods/data.md): one Parquet file for each person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from kinwatch.errors import InputError
from kinwatch_training.recordings import Labels, WearableRecording

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Trial:
    """One scripted trial, or one session of a shift. No detector sees its name or label."""

    name: str
    label: str  # of its first sample
    recording: WearableRecording

    @property
    def start_s(self) -> float:
        return float(self.recording.times_s[0])

    @property
    def end_s(self) -> float:
        return float(self.recording.times_s[-1])


@dataclass(frozen=True)
class Person:
    """One person of a data set. It holds only a path, so that it is cheap to hand to another process."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def recording(self) -> WearableRecording:
        return join_trials(self.trials)

    @property
    def trials(self) -> list[Trial]:
        table = pl.read_parquet(self.path)
        if not (table["time"].diff() > timedelta(0)).all():  # looking for repeats is most of the work
            table = table.unique("time", keep="first", maintain_order=True)
        starts = table["recording"].rle_id().is_first_distinct().arg_true().to_list()
        return [_trial(table[start:stop]) for start, stop in pairwise([*starts, len(table)])]


def load_people(data_dir: Path, name: str) -> list[Person]:
    paths = sorted((data_dir / "wearable" / name).glob("*.parquet"))
    if not paths:
        raise InputError(
            f"{data_dir} has no wearable/{name}/*.parquet; docs/methods/data.md gives the layout"
        )
    return [Person(path) for path in paths]


def join_trials(trials: Iterable[Trial]) -> WearableRecording:
    """Trials in order of time, as one recording with gaps."""
    recordings = [trial.recording for trial in trials]
    starts_s = np.concatenate([recording.labels.starts_s for recording in recordings])
    names = np.concatenate([recording.labels.names for recording in recordings])
    return WearableRecording(
        np.concatenate([recording.times_s for recording in recordings]),
        np.concatenate([recording.accel_g for recording in recordings]),
        Labels(starts_s, names),
    )


def fold(people: Sequence[_Item], index: int, count: int) -> tuple[list[_Item], list[_Item]]:
    """Who to fit on, and every `count`th person to test on."""
    return [person for at, person in enumerate(people) if at % count != index], list(people[index::count])


def _trial(table: pl.DataFrame) -> Trial:
    times_s = table["time"].dt.epoch("us").to_numpy() / 1e6
    accel_g = np.ascontiguousarray(table.select("x", "y", "z").to_numpy(), dtype=np.float32)
    labels = table["label"].fill_null("")
    starts = labels.rle_id().is_first_distinct().arg_true()
    runs = Labels(times_s[starts.to_numpy()], np.array(labels.gather(starts).to_list()))
    return Trial(table["recording"][0], labels[0], WearableRecording(times_s, accel_g, runs))
