"""`export.json`, which says whose data an export holds. Training reads it too."""

import msgspec

from kinwatch.config.devices import SensorKind
from kinwatch.positions import Position

MANIFEST = "export.json"
FORMAT = 1


class ExportedWearable(msgspec.Struct):
    name: str
    position: Position | None
    folder: str  # of its motion, from the top of the export


class ExportedSensor(msgspec.Struct):
    name: str
    kind: SensorKind
    room: str | None = None
    pet_safe: bool = False


class ExportedResident(msgspec.Struct):
    id: str
    name: str | None = None
    pets: bool = False
    start: str | None = None  # of the record
    end: str | None = None
    wearables: list[ExportedWearable] = []
    sensors: list[ExportedSensor] = []


class Manifest(msgspec.Struct):
    format: int
    time: str
    timezone: str | None
    residents: list[ExportedResident]
