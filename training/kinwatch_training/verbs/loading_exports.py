"""Exports among the files of `train` and `replay`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from kinwatch.config import Config
from kinwatch.errors import InputError
from kinwatch.inference.windows import RATE_HZ
from kinwatch.phrases import duration
from kinwatch.positions import Position
from kinwatch_training.ordinary import ordinary_events, ordinary_motion
from kinwatch_training.progress import Progress
from kinwatch_training.readers.exported import ResidentFolder, gaps_between, records_at
from kinwatch_training.readers.files import read_recording
from kinwatch_training.recordings import HomeRecording, WearableRecording

_WHY = "which came in a time that was alarmed, unwatched, away or with a visitor"


def with_exports(config: Config | None, paths: Sequence[Path]) -> Config | None:
    """An export brings its residents and time zone, where no config gives them."""
    records = [record for path in paths for record in records_at(path) or ()]
    timezone = next((record.timezone for record in records if record.timezone), None)
    if config:
        return msgspec.structs.replace(config, timezone=config.timezone or timezone)
    latest_last = sorted(records, key=lambda record: (record.span_s or (0, 0))[1])
    residents = {record.resident.id: record.config.residents[0] for record in latest_last}
    return Config(residents=tuple(residents.values()), timezone=timezone) if residents else None


def records_of(
    records: Sequence[ResidentFolder], config: Config | None, who: str | None
) -> list[ResidentFolder]:
    if who is None and config and len(config.residents) == 1:
        who = config.residents[0].id
    chosen = [record for record in records if who in (None, record.resident.id)]
    if len({record.resident.id for record in chosen}) != 1:
        ids = ", ".join(sorted({record.resident.id for record in records})[:20])
        folder = records[0].top / records[0].resident.id
        raise InputError(
            f"{records[0].top}: it has recordings of {ids}; name one resident's folder, as {folder}"
        )
    return chosen


def read_homes(records: Sequence[ResidentFolder], *, ordinary_only: bool) -> list[HomeRecording]:
    """Each fit leaves out the spells in its own way, so here they are only counted."""
    gaps = gaps_between(records)
    homes = [replace(home, spells=(*home.spells, *gaps)) for record in records if (home := record.home())]
    total = sum(len(home.times_s) for home in homes)
    if ordinary_only and (left := total - sum(len(ordinary_events(home).times_s) for home in homes)):
        print(f"Left out {left:,} of {total:,} events, {_WHY}.", file=sys.stderr)
    return homes


def read_motion(
    records: Sequence[ResidentFolder], position: Position | None, progress: Progress, *, ordinary_only: bool
) -> list[WearableRecording]:
    files = _motion_files(records, position)
    spells = [spell for record in records for spell in record.spells]
    recordings, total = [], 0
    for done, (wearable, path) in enumerate(files):
        progress("Reading", done / len(files))
        recording = read_recording(path)
        total += len(recording.times_s)
        recordings.append(ordinary_motion(recording, spells, wearable) if ordinary_only else recording)
    if left := total - sum(len(each.times_s) for each in recordings):
        print(
            f"Left out {duration(left / RATE_HZ)} of {duration(total / RATE_HZ)} of motion, {_WHY}.",
            file=sys.stderr,
        )
    return [each for each in recordings if len(each.times_s) > 1]


def _motion_files(records: Sequence[ResidentFolder], position: Position | None) -> list[tuple[str, Path]]:
    """Of the wearables at one position. An hour that two exports hold counts once."""
    found = [
        (each, path)
        for record in records
        for each in record.resident.wearables
        for path in record.motion_files(each)
    ]
    if not found:
        return []
    first = found[0][0]
    fitting = [(each, path) for each, path in found if each.position in (None, position or first.position)]
    if not fitting:
        raise InputError(
            f"{found[0][1].parent}: it was recorded at the {first.position}, not the {position}; "
            f"give --position {first.position}"
        )
    fitting.sort(key=lambda pair: pair[1].stat().st_size)
    fullest = {(path.name, each.name): path for each, path in fitting}
    return [(wearable, path) for (_, wearable), path in sorted(fullest.items())]
