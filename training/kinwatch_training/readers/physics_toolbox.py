"""Files of the Physics Toolbox app: its g-force meter, alone or among other sensors."""

from datetime import tzinfo

import numpy as np

from kinwatch.domain.arrays import Bools, Floats
from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_training.readers.table import InputTable
from kinwatch_training.readers.times import parse_app_times
from kinwatch_training.readers.wearable import checked_recording, read_axes
from kinwatch_training.recordings import WearableRecording

_G_FORCE = ("gfx", "gfy", "gfz")
_LINEAR = ("ax", "ay", "az")
COLUMNS = ("time", "label", *_G_FORCE)


def recognises(table: InputTable) -> bool:
    return table.has(_G_FORCE[0]) or any(table.has(*_LINEAR, total) for total in ("at", "atotal"))


def read_physics_toolbox(table: InputTable, zone: tzinfo | None) -> WearableRecording:
    if not table.has(_G_FORCE[0]):
        raise table.locations.error(
            "Physics Toolbox's linear accelerometer has gravity removed; record with its g-Force Meter"
        )
    table, accel_g = read_axes(table, _G_FORCE)
    times_s = parse_app_times(table.column("time"), zone)
    keep = _measured(times_s, accel_g)
    return checked_recording(table.filter(keep), times_s[keep], accel_g[keep])


def _measured(times_s: Floats, accel_g: Floats) -> Bools:
    """A row is written when any sensor reports. It repeats the others' last values, or zeros at first."""
    is_new = np.append(True, np.diff(accel_g, axis=0).any(axis=1))
    starts = np.flatnonzero(is_new)
    counts = np.diff(starts, append=len(is_new))
    at_rest = np.abs(times_s[starts + counts - 1] - times_s[starts]) > MAX_GAP_S / 2  # or it would be a gap
    keep: Bools = is_new | np.repeat(at_rest, counts)
    keep[: accel_g.any(axis=1).argmax()] = False
    return keep
