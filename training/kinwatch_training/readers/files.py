"""Opens a file, zip or folder, and chooses its reader by the names of its columns."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from kinwatch.config import Sensor
from kinwatch.errors import InputError
from kinwatch_training.readers import (
    capture,
    home,
    home_assistant,
    metawear,
    phyphox,
    physics_toolbox,
    polar_logger,
    sensor_logger,
    sources,
    wearable,
)
from kinwatch_training.readers.capture import Capture
from kinwatch_training.readers.long_files import read_in_blocks
from kinwatch_training.readers.sources import AppExport, folder_export, zip_export
from kinwatch_training.readers.table import InputTable, parse_table
from kinwatch_training.recordings import HomeRecording, WearableRecording

_KNOWN_COLUMNS = {
    *wearable.COLUMNS,
    *sensor_logger.COLUMNS,
    *phyphox.COLUMNS,
    *physics_toolbox.COLUMNS,
    *metawear.COLUMNS,
    *polar_logger.COLUMNS,
    *home.COLUMNS,
    *home_assistant.COLUMNS,
}


def read_recording(path: Path, zone: tzinfo | None = None) -> WearableRecording:
    """As `read_file`, where only a wearable's recording will do."""
    recording = read_file(path, zone)
    if not isinstance(recording, WearableRecording):
        raise InputError(f"{path}: not a wearable's recording; give a file with the columns time, x, y, z")
    return recording


def read_file(
    path: Path, zone: tzinfo | None = None, sensors: Sequence[Sensor] = ()
) -> WearableRecording | HomeRecording | Capture:
    """Read a file, or an app's zip or folder. Times with no offset are in `zone`, by default the system's.

    `sensors` are the config's. A home's rows are matched to them.
    """
    try:
        return _read(path, zone, sensors)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file; check the name and the folder") from error
    except OSError as error:
        raise InputError(
            f"{error.filename or path}: {error.strerror}; check the path and its permissions"
        ) from error


def _read(
    path: Path, zone: tzinfo | None, sensors: Sequence[Sensor]
) -> WearableRecording | HomeRecording | Capture:
    reopen = sources.opener(path)
    with reopen() as file:
        if capture.recognises(path, file.read(capture.START_BYTES)):
            return capture.read_capture(str(path), reopen, zone)
    if path.is_file() and (recording := read_in_blocks(path, _KNOWN_COLUMNS, _is_plain)):
        return recording
    with reopen() as file:
        table, key, export = _open(path, file.read())
    if not table.has("time", *wearable.AXES):
        if physics_toolbox.recognises(table):
            return physics_toolbox.read_physics_toolbox(table, zone)
        if metawear.recognises(table):
            return metawear.read_metawear(table, key)
        if polar_logger.recognises(table):
            return polar_logger.read_polar_logger(table, zone)
    if home_assistant.recognises(table):
        return home_assistant.read_history(table, zone, sensors)
    if home.recognises(table):
        return home.read_home(table, zone, sensors)
    if sensor_logger.recognises(table):
        return sensor_logger.read_sensor_logger(table, key, export or folder_export(path.parent))
    if phyphox.recognises(table):
        return phyphox.read_phyphox(table, key, export or folder_export(path.parent), zone)
    return wearable.read_wearable(table, zone)


def _is_plain(table: InputTable) -> bool:
    others = (home_assistant, home, sensor_logger, phyphox)
    return table.has("time", *wearable.AXES) and not any(each.recognises(table) for each in others)


def _open(path: Path, content: bytes) -> tuple[InputTable, str, AppExport]:
    """The table with the samples, its name in an export, and the export if it came in a zip or folder."""
    if path.is_dir():
        export = folder_export(path)
        key = _choose_file(path, export)
        problem = "a folder, but no export of one recording; give the files in it"
    elif content.startswith(b"PK\x03\x04"):
        export = zip_export(str(path), content)
        key = next(iter(export)) if len(export) == 1 else _choose_file(path, export)
        problem = "a zip, but no export of one recording's acceleration; unpack it and give the files in it"
    else:
        return parse_table(str(path), content, _KNOWN_COLUMNS), path.stem.lower(), {}
    if key is None:
        raise InputError(f"{path}: {problem}")
    return parse_table(export[key].name, export[key].read(), _KNOWN_COLUMNS), key, export


def _choose_file(path: Path, export: AppExport) -> str | None:
    if key := sensor_logger.choose_file(str(path), export) or phyphox.choose_file(export):
        return key
    keys = [key for key in export if metawear.is_acceleration(key) or polar_logger.is_acceleration(key)]
    return keys[0] if len(keys) == 1 else None
