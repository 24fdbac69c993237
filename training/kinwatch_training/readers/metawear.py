"""Files of MbientLab's MetaBase app for MetaWear sensors: one for each sensor, in Unix milliseconds."""

from kinwatch_training.readers.table import InputTable
from kinwatch_training.readers.times import parse_times
from kinwatch_training.readers.wearable import checked_recording, read_axes
from kinwatch_training.recordings import WearableRecording

_AXES = ("x_axis", "y_axis", "z_axis")
_EPOCH = ("epoch", "epoc")  # versions differ. The local time beside it is not read: its zone may be wrong
COLUMNS = (*_EPOCH, "label", *_AXES)


def recognises(table: InputTable) -> bool:
    return table.has("elapsed") and any(map(table.has, _EPOCH))


def is_acceleration(key: str) -> bool:
    return "_accelerometer" in key


def read_metawear(table: InputTable, key: str) -> WearableRecording:
    """`key` is the file's name, by which alone the sensor's own estimate of gravity can be told."""
    is_in_g = table.has(*_AXES) and table.column(_AXES[0]).heading.unit == "g"
    if not is_in_g or ("_gravity" in key and not is_acceleration(key)):
        raise table.locations.error(
            "this MetaWear file is not the acceleration; give the one with Accelerometer in its name"
        )
    table, accel_g = read_axes(table, _AXES)
    epoch = table.column(next(filter(table.has, _EPOCH)))
    return checked_recording(table, parse_times(epoch, None), accel_g)
