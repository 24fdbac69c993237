"""A table of time, sensor, value and perhaps kind and room to a home's recording."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any, get_args

import numpy as np
import polars as pl

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.config.devices import URGENT_KINDS, Sensor, SensorKind
from kinwatch.detectors.home import shows_activity
from kinwatch.detectors.sieve import WARM_UP_S
from kinwatch.errors import PayloadError
from kinwatch.inputs.values import is_on, word
from kinwatch_training.readers.numbers import parse_numbers
from kinwatch_training.readers.table import Column, Table, quoted
from kinwatch_training.readers.times import parse_times
from kinwatch_training.recordings import HomeRecording

COLUMNS = ("time", "sensor", "value", "kind", "room")
MAX_SENSORS = 10_000
NO_EVENTS = "no sensor in it ever changes; give a longer recording"

_ON, _OFF, _NEITHER, _UNAVAILABLE = 1, 0, -1, -2
_EMPTY = r"^(?i:|-+|nan|null|none|na|#?n/a)$"
_BIT = r"^(?i:[01]([.,]0*)?|unavailable|unknown)$"
_ONE_PRESS_S = 2.0
_SERIAL_DAYS = (30_000, 60_000)  # 1982 to 2064, as a spreadsheet counts


def recognises(table: Table) -> bool:
    return (table.has("sensor") or table.has("value")) and not any(table.has(axis) for axis in "xyz")


def read_home(table: Table, zone: tzinfo | None, configured: Sequence[Sensor]) -> HomeRecording:
    table.require("time", "sensor", "value")
    times_s = read_times(table, "time", zone)
    columns = {name: texts(table.column(name)) for name in COLUMNS[1:] if table.has(name)}
    columns |= {name: _spelled_as_usual(columns[name]) for name in ("kind", "room") if name in columns}
    rows_of = rows_by_name(columns["sensor"], times_s)
    spelled = {slug(name): name for name in rows_of}
    by_name = {spelled.get(slug(each.name)): each for each in configured if each.name not in rows_of}
    by_name |= {each.name: each for each in configured}
    found, skipped = [], []
    codes = np.full(len(times_s), _NEITHER)
    in_watts = not columns["value"].cells.str.contains(_BIT).all()
    for name, rows in rows_of.items():
        own = {key: cells_at(column, rows) for key, column in columns.items()}
        if sensor := by_name.get(name) or _described(name, own):
            codes[rows] = _read_values(sensor, own["value"], in_watts=in_watts)
            found.append((sensor, rows[codes[rows] != _NEITHER]))
        else:
            skipped.append(name)
    if not found:
        raise table.places.error(
            f"the kind of {listed(skipped)} is not known; add a kind column, or give a config that names them"
        )
    index, triggers_only = np.full(len(times_s), -1), _OFF not in codes
    for at, (sensor, rows) in enumerate(found):
        index[rows[_events(sensor, times_s[rows], codes[rows], triggers_only=triggers_only)]] = at
    events = in_order(times_s)
    events = events[index[events] >= 0]
    if not len(events):
        raise table.places.error(NO_EVENTS)
    notes = (f"Skipped {listed(skipped)}: neither the file nor the config gives a kind.",) if skipped else ()
    sensors = tuple(sensor for sensor, _ in found)
    return HomeRecording(sensors, times_s[events], index[events], codes[events] == _ON, notes)


def read_times(table: Table, name: str, zone: tzinfo | None) -> Floats:
    column = table.column(name)
    if column.cells.is_empty():
        raise table.places.error("there is a header but no rows; record or export it again")
    times_s = parse_times(column, zone, sparse=True)
    if np.isnan(times_s).any():
        raise table.places.error(
            "the time is empty; fill it in or delete the row", np.isnan(times_s).argmax()
        )
    column.refuse(
        np.full(len(times_s), _SERIAL_DAYS[0] < times_s.min() and times_s.max() < _SERIAL_DAYS[1]),
        "seems to be a spreadsheet's count of days; write times as 2026-03-02T07:14:09",
    )
    return times_s


def texts(column: Column) -> Column:
    """Its cells as printable text on one line, empty where there is none."""
    cells = column.cells.cast(pl.String).fill_null("").str.normalize("NFC").str.replace_all(r"\s+", " ")
    cells = cells.str.replace_all(r"\p{C}", "").str.replace(r'^"(.*)"$', "${1}").str.strip_chars()
    return Column(column.heading, cells, column.places)


def _spelled_as_usual(column: Column) -> Column:
    """Cells that differ only in case, separators or a final full stop, as most of them are spelled."""
    cell = pl.first()
    key = cell.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".").str.replace_all("[ -]", "_")
    cells = column.cells.to_frame().select(cell.mode().max().over(key)).to_series()
    return Column(column.heading, cells, column.places)


def rows_by_name(names: Column, times_s: Floats) -> dict[str, Ints]:
    """Each sensor's rows, in order of time. Names that differ only in case are one, as first spelled."""
    names.refuse(names.cells == "", "names no sensor; fill it in or delete the row")
    if names.cells.n_unique() > MAX_SENSORS:
        raise names.places.error(f"over the limit of {MAX_SENSORS:,} sensors; leave out those of no use")
    order = in_order(times_s)
    frame = pl.DataFrame({"name": names.cells.gather(order), "row": order})
    groups = frame.group_by(key=pl.col("name").str.to_lowercase()).agg(pl.first("name"), "row").sort("name")
    return {name: rows.to_numpy() for name, rows in zip(groups["name"], groups["row"], strict=True)}


def in_order(times_s: Floats) -> Ints:
    """Rows with one time keep their order, which a file that starts with the newest has reversed."""
    steps_s = np.diff(times_s)
    rows = np.arange(len(times_s))[:: -1 if (steps_s < 0).sum() > (steps_s > 0).sum() else 1]
    return rows[np.argsort(times_s[rows], kind="stable")]


def slug(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())) or name


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:8])) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def cells_at(column: Column, rows: Ints) -> Column:
    return Column(column.heading, column.cells.gather(rows), column.places[rows])


def _described(name: str, own: dict[str, Column]) -> Sensor | None:
    kind: Any = slug(_the_one(own["kind"])) if "kind" in own else ""
    if not kind:
        return None
    if kind not in get_args(SensorKind):
        own["kind"].refuse(
            own["kind"].cells != "", f"is no kind; use one of {', '.join(get_args(SensorKind))}"
        )
    room = _the_one(own["room"]) if "room" in own else ""
    try:
        return Sensor(name=name, kind=kind, room=room or None, topic="recording")
    except ValueError as error:
        raise own["sensor"].places.error(str(error), 0) from error


def _the_one(column: Column) -> str:
    """What a sensor's rows agree on. It is enough that one of them gives it."""
    given = ~column.cells.str.contains(_EMPTY)
    first: str = column.cells.filter(given)[0] if given.any() else ""
    column.refuse(
        given & (column.cells != first),
        f"differs from {quoted(first)} in this sensor's earlier rows; give each sensor its own name",
    )
    return first


def spelled_plainly(column: Column) -> pl.Series:
    """Cells that mix words and numbers, with each number as Python writes it."""
    values = column.cells.str.replace(_EMPTY, "")
    is_number = values.str.contains(r"^[+-]?[\d.,' ]*\d([eE][+-]?\d+)?$")
    if not is_number.any():
        return values
    amounts = parse_numbers(Column(column.heading, values.set(~is_number, None), column.places))
    return pl.Series(amounts).cast(pl.String).zip_with(is_number, values)


def _read_values(sensor: Sensor, column: Column, *, in_watts: bool) -> Ints:
    """In a file of nothing but 1 and 0, an appliance's 1 is on, and not one watt."""
    # A recording is past the hub, so of the config's ways to read a payload only the threshold applies.
    threshold = sensor.threshold if in_watts else 1.0
    plain = Sensor(name=sensor.name, kind=sensor.kind, topic=sensor.topic, threshold=threshold)
    values = spelled_plainly(column)
    column.refuse(values == "", "is no value; write on or off, or delete the row")
    codes = {}
    for value in values.unique(maintain_order=True):
        try:
            on = is_on(plain, value)
        except PayloadError:
            column.refuse(
                values == value, f"is neither on nor off for a {sensor.kind} sensor; write on or off"
            )
        codes[value] = _UNAVAILABLE if word(value) == "unavailable" else _NEITHER if on is None else int(on)
    return values.replace_strict(codes).to_numpy()


def _events(sensor: Sensor, times_s: Floats, codes: Ints, *, triggers_only: bool) -> Bools:
    """Which of one sensor's rows, in order of time, tell of something new."""
    said = codes != _UNAVAILABLE
    states = codes[said]
    is_event: Bools = said.copy()
    holds = _OFF in states or (sensor.kind in ("presence", "bed", "power") and not triggers_only)
    if holds and not sensor.trigger_only:
        is_event[said] = np.diff(states, prepend=_OFF) != 0
    if sensor.kind in URGENT_KINDS:
        is_event &= codes == _ON
        is_event[is_event] = np.diff(times_s[is_event], prepend=-np.inf) > _ONE_PRESS_S
    else:
        is_event[1:] &= said[:-1] | ((codes[1:] == _OFF) & clears_by_itself(sensor))
        is_event[said] &= ~_only_dipped(times_s[said], states, np.append(False, ~said[:-1])[said])
    return is_event


def _only_dipped(times_s: Floats, states: Ints, after_gap: Bools) -> Bools:
    """Where a sensor that was on before it was unavailable came back as off, and was soon on again."""
    dipped = np.zeros(len(states), bool)
    was_on, came_back_off = states[:-2] == _ON, after_gap[1:-1] & (states[1:-1] == _OFF)
    dipped[2:] = was_on & came_back_off & (states[2:] == _ON) & (np.diff(times_s)[1:] <= WARM_UP_S)
    return dipped


def clears_by_itself(sensor: Sensor) -> bool:
    """Then its going off is no activity, and is kept however late it is found, lest the sensor seem stuck."""
    return not shows_activity(sensor, False, pets=False)
