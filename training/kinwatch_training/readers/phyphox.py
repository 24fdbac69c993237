"""Exports of the phyphox app: m/s² on a clock that starts at 0 and stands still during a pause."""

from datetime import tzinfo

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch_training.readers.sources import AppExport, AppFile
from kinwatch_training.readers.table import InputTable, parse_table
from kinwatch_training.readers.times import parse_times
from kinwatch_training.readers.wearable import AXES, METRES_PER_S2, checked_recording, read_axes
from kinwatch_training.recordings import WearableRecording

_WITH_GRAVITY = tuple(f"acceleration_{axis}" for axis in AXES)
_WITHOUT_GRAVITY = tuple(f"linear_{name}" for name in _WITH_GRAVITY)
COLUMNS = ("time", "label", *AXES, *_WITH_GRAVITY, *_WITHOUT_GRAVITY)

_FILES = ("raw data", "accelerometer", "linear acceleration", "linear accelerometer")  # the best first
_EVENTS = "meta/time"


def recognises(table: InputTable) -> bool:
    """Experiments made in the app name their axes plainly, as in "X (m/s^2)"."""
    units = {heading.name: heading.unit for heading in table.headings}
    firsts = (AXES[0], _WITH_GRAVITY[0], _WITHOUT_GRAVITY[0])
    return units.get("time") == "s" and any(units.get(name) in METRES_PER_S2 for name in firsts)


def choose_file(export: AppExport) -> str | None:
    return next((key for key in _FILES if key in export), None)


def read_phyphox(table: InputTable, key: str, export: AppExport, zone: tzinfo | None) -> WearableRecording:
    """`key` is the table's own name in the export."""
    axes = AXES if table.has(*AXES) else _WITH_GRAVITY
    if key.startswith("linear accel") or (table.has(*_WITHOUT_GRAVITY) and not table.has(*axes)):
        raise table.locations.error(
            'phyphox\'s linear acceleration has gravity removed; record with "Acceleration with g"'
        )
    if key == "gravity":
        raise table.locations.error("this phyphox file is not the acceleration; give the whole zip or folder")
    table, accel_g = read_axes(table, axes)
    times_s = parse_times(table.column("time"), zone)
    if _EVENTS in export:
        times_s = _on_wall_clock(times_s, export[_EVENTS])
    return checked_recording(table, times_s, accel_g)


def _on_wall_clock(experiment_s: Floats, source: AppFile) -> Floats:
    """Each press of start is logged with both clocks."""
    events = parse_table(source.name, source.read(), ("event", "experiment_time", "system_time"))
    events = events.filter(events.column("event").cells.eq_missing("START").to_numpy())
    started_s, wall_s = (
        parse_times(events.column(name), None) for name in ("experiment_time", "system_time")
    )
    if not len(started_s) or np.isnan(started_s + wall_s).any():
        raise events.locations.error("does not say when the recording started; export it again")
    run = np.searchsorted(started_s[1:], experiment_s, side="right")
    return experiment_s + (wall_s - started_s)[run]
