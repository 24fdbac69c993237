"""The way in: a path to a recording, by the reader that its columns call for."""

from datetime import tzinfo
from pathlib import Path

from kinwatch.errors import InputError
from kinwatch_training.readers import phyphox, sensor_logger, wearable
from kinwatch_training.readers.sources import Export, folder_export, read_file, zip_export
from kinwatch_training.readers.table import Table, parse_table
from kinwatch_training.recordings import WearableRecording

_KNOWN_COLUMNS = {*wearable.COLUMNS, *sensor_logger.COLUMNS, *phyphox.COLUMNS}


def read_recording(path: Path, zone: tzinfo | None = None) -> WearableRecording:
    """Read a file, or an app's zip or folder. Times with no offset are in `zone`, by default the system's."""
    table, key, export = _open(path)
    if sensor_logger.recognises(table):
        return sensor_logger.read_sensor_logger(table, key, export)
    if phyphox.recognises(table, export):
        return phyphox.read_phyphox(table, key, export)
    return wearable.read_wearable(table, zone)


def _open(path: Path) -> tuple[Table, str, Export]:
    """The table with the samples, its name among the files that came with it, and those files."""
    if path.is_dir():
        export = folder_export(path)
        key = _choose_file(path, export)
        if key is None:
            raise InputError(
                f"{path}: a folder, and no Sensor Logger or phyphox export; give the files in it"
            )
    else:
        content = read_file(path)
        if not content.startswith(b"PK\x03\x04"):
            return (
                parse_table(str(path), content, _KNOWN_COLUMNS),
                path.stem.lower(),
                folder_export(path.parent),
            )
        export = zip_export(str(path), content)
        key = next(iter(export)) if len(export) == 1 else _choose_file(path, export)
        if key is None:
            raise InputError(
                f"{path}: no Sensor Logger or phyphox acceleration in it; unzip it and give the files"
            )
    return parse_table(export[key].name, export[key].read(), _KNOWN_COLUMNS), key, export


def _choose_file(path: Path, export: Export) -> str | None:
    return sensor_logger.choose_file(str(path), export) or phyphox.choose_file(export)
