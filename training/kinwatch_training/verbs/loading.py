"""The files and the config that `train` and `replay` are given."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kinwatch.config import Config, Resident
from kinwatch.errors import InputError, PayloadError
from kinwatch.positions import Position
from kinwatch_training.progress import Progress
from kinwatch_training.readers.capture import Capture, join_captures
from kinwatch_training.readers.exported import records_at
from kinwatch_training.readers.files import read_file
from kinwatch_training.recordings import HomeRecording, WearableRecording
from kinwatch_training.verbs.loading_exports import read_homes, read_motion, records_of


@dataclass
class Loaded:
    wearables: list[WearableRecording] = field(default_factory=list)
    homes: list[HomeRecording] = field(default_factory=list)
    captures: list[Capture] = field(default_factory=list)

    def capture(self) -> Capture:
        """All of them as one."""
        return join_captures(self.captures)


def choose_resident(config: Config | None, wanted: str | None) -> Resident | None:
    if config is None:
        if wanted:
            raise InputError("--resident names someone in a config; give --config too")
        return None
    chosen = [resident for resident in config.residents if wanted in (None, resident.id)]
    if len(chosen) != 1:
        ids = ", ".join(resident.id for resident in config.residents[:20])
        raise InputError(f"say whose recordings these are with --resident, one of: {ids}")
    return chosen[0]


def load_files(
    paths: Sequence[Path],
    config: Config | None,
    who: str | None,
    progress: Progress,
    *,
    position: Position | None = None,
    ordinary_only: bool = False,
) -> Loaded:
    """Of an export's motion, it takes that at `position`; with `ordinary_only`, just what may be learned."""
    loaded = Loaded()
    zone = config.zone if config else None
    sensors = [
        sensor
        for each in (config.residents if config else ())
        if who in (None, each.id)
        for sensor in each.sensors
    ]
    exported = {path: records_at(path) for path in {path.resolve(): path for path in paths}.values()}
    distinct = [path for path, records in exported.items() if records is None]
    if records := [record for each in exported.values() for record in each or ()]:
        records = records_of(records, config, who)
        loaded.homes += read_homes(records, ordinary_only=ordinary_only)
        loaded.wearables += read_motion(records, position, progress, ordinary_only=ordinary_only)
    if exported and not (distinct or loaded.homes or loaded.wearables):
        raise InputError(
            f"{paths[0]}: it holds no recording that can be used; let kinwatch record for longer"
        )
    for done, path in enumerate(distinct):
        progress("Reading", done / len(distinct))
        match read_file(path, zone, sensors):
            case WearableRecording() as recording:
                loaded.wearables.append(recording)
            case HomeRecording() as home:
                loaded.homes.append(home)
                for note in home.notes:
                    print(f"{path}: {note}", file=sys.stderr)
            case Capture() if config is None:
                raise InputError(f"{path}: a capture does not say which topic is which device; give --config")
            case Capture() as capture:
                loaded.captures.append(capture)
    return loaded


class DropNotes:
    """Names the first message on each topic that cannot be used, as the daemon's log would."""

    def __init__(self) -> None:
        self._topics: set[str] = set()

    def __call__(self, resident: str, topic: str, error: PayloadError) -> None:
        if topic not in self._topics:
            self._topics.add(topic)
            print(f"Dropped a message on {topic!r}: {error!s:.300}", file=sys.stderr)


def join_homes(homes: Sequence[HomeRecording]) -> HomeRecording:
    """Files of one home as one recording. An event that two of them hold counts once."""
    if len(homes) == 1:
        return homes[0]
    sensors = {sensor.name: sensor for home in homes for sensor in home.sensors}
    place = {name: index for index, name in enumerate(sensors)}
    index = [np.array([place[sensor.name] for sensor in home.sensors])[home.sensor_index] for home in homes]
    rows = np.concatenate(
        [np.column_stack([home.times_s, at, home.active]) for home, at in zip(homes, index, strict=True)]
    )
    rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    times_s, index_of, active = rows.T
    spells = tuple(spell for home in homes for spell in home.spells)
    return HomeRecording(tuple(sensors.values()), times_s, index_of.astype(int), active > 0, spells=spells)
