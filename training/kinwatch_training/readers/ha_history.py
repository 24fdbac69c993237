"""Home Assistant's history CSV: every state of each entity, grouped by entity."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import replace

from kinwatch.arrays import Floats
from kinwatch.clock import HOUR_S
from kinwatch.config.devices import DOOR_KINDS, URGENT_KINDS, Sensor
from kinwatch.errors import PayloadError
from kinwatch.inputs import zigbee2mqtt
from kinwatch.inputs.homeassistant import read_state
from kinwatch.inputs.readings import SensorReport
from kinwatch.inputs.values import word
from kinwatch_training.readers import entities
from kinwatch_training.readers.home import (
    NO_EVENTS,
    cells_at,
    listed,
    read_times,
    rows_by_name,
    spelled_plainly,
    texts,
)
from kinwatch_training.readers.sifting import sifted
from kinwatch_training.readers.table import Column, Table
from kinwatch_training.recordings import HomeRecording

COLUMNS = ("entity_id", "state", "last_changed")


def recognises(table: Table) -> bool:
    return table.has("entity_id") and not table.has("sensor") and not table.has("x", "y", "z")


def read_history(table: Table, zone: tzinfo | None, configured: Sequence[Sensor]) -> HomeRecording:
    table.require(*COLUMNS)
    times_s = read_times(table, "last_changed", zone)
    states = texts(table.column("state"))
    rows = {
        name.lower(): own for name, own in rows_by_name(texts(table.column("entity_id")), times_s).items()
    }
    if configured:
        sensors, remedy = entities.match(rows, configured), "name each sensor in the config after its entity"
    else:
        sensors = {entity: sensor for entity in rows if (sensor := entities.guess(entity))}
        remedy = "give a config that names each sensor after its entity"
    if not sensors:
        raise table.places.error(f"none of {listed(list(rows))} is known as a sensor; {remedy}")
    reports = [
        timed
        for entity, sensor in sensors.items()
        for timed in _reports(
            _as_entity(sensor, entity), times_s[rows[entity]], cells_at(states, rows[entity])
        )
    ]
    reports.sort(key=lambda timed: timed[0])
    notes = [] if configured else [_guessed(entity, sensor) for entity, sensor in sensors.items()]
    if skipped := [entity for entity in rows if entity not in sensors]:
        notes.append(f"Skipped {listed(skipped)}; to use one, {remedy}.")
    if absent := [sensor.name for sensor in configured if sensor not in sensors.values()]:
        notes.append(f"The history has no entity for {listed(absent)}.")
    recording = sifted(list(sensors.values()), reports, *notes)
    if not len(recording.times_s):
        raise table.places.error(NO_EVENTS)
    return recording


def _guessed(entity: str, sensor: Sensor) -> str:
    return f"Took {entity} as {sensor.kind}" + (f" in the {sensor.room}." if sensor.room else ".")


def _as_entity(sensor: Sensor, entity: str) -> Sensor:
    """Home Assistant has turned another hub's values into on and off. A contact is off while it is made."""
    if sensor.format == "homeassistant" or sensor.kind in URGENT_KINDS:
        return sensor
    is_contact = sensor.kind in {*DOOR_KINDS, "bed"} and entity.endswith("_contact")
    if sensor.format == "zigbee2mqtt" and is_contact and sensor.field in (None, "contact"):
        made = zigbee2mqtt.parse("resident", sensor, b'{"contact": true}')
        return replace(sensor, on_values=None, invert=bool(made.active))
    return replace(sensor, on_values=None)


def _reports(sensor: Sensor, times_s: Floats, states: Column) -> Iterator[tuple[float, SensorReport]]:
    values = spelled_plainly(states)
    said = {}
    for value in values.unique(maintain_order=True):
        try:
            said[value] = read_state("resident", sensor, word(value))
        except PayloadError as error:
            raise states.places.error(str(error), (values == value).arg_max()) from error
    # The first row is the state as the range began. Before it, a meter may have hourly means.
    is_old = True
    for at, (wall_s, value) in enumerate(zip(times_s.tolist(), values, strict=True)):
        is_old &= not at or (sensor.kind == "power" and wall_s % HOUR_S == 0)
        yield wall_s, replace(said[value], retained=True) if is_old else said[value]
