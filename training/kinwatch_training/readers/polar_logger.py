"""Files of the Polar Sensor Logger app: milli-g, stamped by both the phone and the sensor."""

from datetime import tzinfo

import numpy as np
import polars as pl

from kinwatch.domain.arrays import Floats
from kinwatch_training.readers.table import InputTable
from kinwatch_training.readers.times import parse_app_times, parse_times
from kinwatch_training.readers.wearable import AXES, checked_recording, read_axes
from kinwatch_training.recordings import WearableRecording

_PHONE, _SENSOR = "phone_timestamp", "sensor_timestamp"
COLUMNS = (_PHONE, _SENSOR, "label", *AXES)

_CLOCK_JUMP_S = 10.0  # longer than a packet waits on its way to the phone


def recognises(table: InputTable) -> bool:
    return table.has(_PHONE)


def is_acceleration(key: str) -> bool:
    return key.startswith("polar_") and key.endswith("_acc")


def read_polar_logger(table: InputTable, zone: tzinfo | None) -> WearableRecording:
    if not table.has(*AXES) or table.column("x").heading.unit != "mg":  # the magnetometer's G is gauss
        raise table.locations.error(
            "this Polar Sensor Logger file is not the acceleration; give the one that ends in _ACC.txt"
        )
    table, accel_g = read_axes(table, AXES)
    phone_s, sensor_s = parse_app_times(table.column(_PHONE), zone), parse_times(table.column(_SENSOR), None)
    return checked_recording(table, sensor_s + _steady(phone_s - sensor_s), accel_g)


def _steady(offsets_s: Floats) -> Floats:
    """The sensor spaces its samples truly, but only the phone knows the date. Either clock may be reset."""
    offset = pl.first().fill_nan(None).forward_fill().backward_fill()
    stretch = (offset.diff().abs() > _CLOCK_JUMP_S).fill_null(False).cum_sum()
    frame = pl.DataFrame({"offset": offsets_s}).select(offset, stretch=stretch)
    return np.asarray(frame.select(pl.first().median().over("stretch")).to_series())
