"""Exports of the Sensor Logger app: a CSV file for each sensor, stamped in Unix nanoseconds."""

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.errors import InputError
from kinwatch.inputs.units import STANDARD_GRAVITY_MS2
from kinwatch.motion.resampling import MAX_GAP_S
from kinwatch_training.readers.cells import parse_numbers
from kinwatch_training.readers.sources import AppExport, AppFile
from kinwatch_training.readers.table import InputTable, parse_table
from kinwatch_training.readers.wearable import AXES, checked_recording, read_axes
from kinwatch_training.recordings import WearableRecording

_WRIST_MOTION = ("accelerationx", "accelerationy", "accelerationz")
_WRIST_GRAVITY = ("gravityx", "gravityy", "gravityz")
COLUMNS = ("time", "seconds_elapsed", "label", *AXES, *_WRIST_MOTION, *_WRIST_GRAVITY)

# For each device, the best file first.
_PHONE_FILES = ("totalacceleration", "accelerometer", "accelerometeruncalibrated")
_WATCH_FILES = ("wristmotion", *(f"watch{name}" for name in _PHONE_FILES))
_OTHER_SENSORS = ("gravity", "gyroscope", "magnetometer", "orientation")


def recognises(table: InputTable) -> bool:
    if not table.has("time", "seconds_elapsed"):
        return False
    first = table.column("time").cells.head(1).cast(str).str.replace(",", ".").cast(float, strict=False)
    return bool((first > 1e17).any())


def choose_file(name: str, export: AppExport) -> str | None:
    """The key of the file to read, if this is a Sensor Logger export."""
    phone, watch = (_best_of(files, export) for files in (_PHONE_FILES, _WATCH_FILES))
    if phone and watch:
        raise InputError(
            f"{name}: holds both a phone's and a watch's motion; "
            f"give the unpacked file of the one that was worn: {export[phone].name} or {export[watch].name}"
        )
    return phone or watch


def _best_of(files: tuple[str, ...], export: AppExport) -> str | None:
    present = [key for key in files if key in export]
    complete = [key for key in present if not _lacks_gravity(key) or _gravity_key(key) in export]
    return next(iter(complete or present), None)


def _lacks_gravity(key: str) -> bool:
    return "accelerometer" in key and "uncalibrated" not in key


def _gravity_key(key: str) -> str:
    return key.replace("accelerometer", "gravity")


def read_sensor_logger(table: InputTable, key: str, export: AppExport) -> WearableRecording:
    """`key` is the table's own name in the export."""
    if table.has(*_WRIST_MOTION):
        table, motion = read_axes(table, _WRIST_MOTION)
        gravity = np.column_stack([parse_numbers(table.column(axis), small=True) for axis in _WRIST_GRAVITY])
        return checked_recording(table, _times_s(table), (motion + gravity) / _one_g(gravity))
    if key.removeprefix("watch").startswith(_OTHER_SENSORS):
        raise table.locations.error(
            "this Sensor Logger file is not the acceleration; give the whole zip or folder"
        )
    table, accel = read_axes(table, AXES)
    times_s = _times_s(table)
    if _lacks_gravity(key):
        if _gravity_key(key) not in export:
            raise table.locations.error(
                "Sensor Logger's Accelerometer has gravity removed; "
                "record with Gravity on as well, and give the whole zip or folder"
            )
        accel = accel + _gravity_at(times_s, export[_gravity_key(key)])
    one_g = _one_g(accel) if "uncalibrated" in key else STANDARD_GRAVITY_MS2
    return checked_recording(table, times_s, accel / one_g)


def _times_s(table: InputTable) -> Floats:
    column = table.column("time")
    times_s = parse_numbers(column) / 1e9
    column.refuse(
        (times_s < 0) | (times_s > 1e10), "is not in Unix nanoseconds; correct it or delete the row"
    )
    return times_s


def _one_g(with_gravity: Floats) -> float:
    """These files are in g or in m/s², by platform and by the app's "Standardise" setting."""
    return STANDARD_GRAVITY_MS2 if (np.abs(with_gravity).max(axis=1) > 3).mean() > 0.5 else 1.0


def _gravity_at(times_s: Floats, source: AppFile) -> Floats:
    """Gravity turns slowly, so it may be interpolated. It is NaN where no sample of it is near."""
    table, gravity = read_axes(parse_table(source.name, source.read(), COLUMNS), AXES)
    at_s = _times_s(table)
    rows = np.flatnonzero(~np.isnan(at_s + gravity.sum(axis=1)))
    rows = rows[np.argsort(at_s[rows])]
    fenced_s = np.concatenate([[-np.inf], at_s[rows], [np.inf]])
    after = np.searchsorted(fenced_s, times_s).clip(1, len(rows) + 1)
    near = np.minimum(times_s - fenced_s[after - 1], fenced_s[after] - times_s) <= MAX_GAP_S
    if near.mean() < 0.9:
        raise table.locations.error(
            "does not cover the times of the acceleration; give both from one recording"
        )
    values = np.column_stack([np.interp(times_s, at_s[rows], axis) for axis in gravity[rows].T])
    return np.where(near[:, None], values, np.nan)
