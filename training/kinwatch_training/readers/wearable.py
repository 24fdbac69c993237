"""Reads a table of time, x, y, z and perhaps label, and checks every wearable's recording."""

from datetime import tzinfo

import numpy as np
import polars as pl

from kinwatch.domain.arrays import Floats
from kinwatch.domain.readings import MAX_ACCEL_G
from kinwatch.inputs.units import STANDARD_GRAVITY_MS2, UnitFault, lengths, unit_fault
from kinwatch_training.readers.cells import parse_numbers
from kinwatch_training.readers.sample_times import put_in_order
from kinwatch_training.readers.table import InputColumn, InputTable, RowLocations
from kinwatch_training.readers.times import parse_times
from kinwatch_training.recordings import Labels, WearableRecording, rate_of

AXES = ("x", "y", "z")
COLUMNS = ("time", *AXES, "label")
METRES_PER_S2 = ("m/s^2", "m/s2", "m/s²", "m/s/s", "ms-2", "m s-2")

_PER_G = {**dict.fromkeys(METRES_PER_S2, STANDARD_GRAVITY_MS2), "mg": 1000.0, "milli-g": 1000.0}
_HEADER_UNITS = {UnitFault.METRES_PER_S2: "m/s^2", UnitFault.MILLI_G: "mg"}
_MAX_INCOMPLETE_SHARE = 0.1
_HEAVY_G, _HEAVY_FOR_S = 5.0, 10.0  # no person sustains this, so it must be in another unit


MAX_LABEL_CHARS = 200


def read_wearable(table: InputTable, zone: tzinfo | None) -> WearableRecording:
    table.require("time", *AXES)
    table, accel_g = read_axes(table, AXES)
    return checked_recording(table, parse_times(table.column("time"), zone), accel_g)


def read_axes(table: InputTable, axes: tuple[str, ...]) -> tuple[InputTable, Floats]:
    """The rows that hold any acceleration, and its (n, 3) values: in g, if the header gives their unit."""
    table.require(*axes)
    columns = [table.column(axis) for axis in axes]
    units = {column.heading.unit for column in columns} - {""}
    shared_unit = units.pop() if len(units) == 1 else ""
    if _PER_G.get(shared_unit) == 1000:
        columns = _without_thousands(columns)
    x, y, z = (
        parse_numbers(axis, small=True) / _PER_G.get(axis.heading.unit or shared_unit, 1) for axis in columns
    )
    filled = ~(np.isnan(x) & np.isnan(y) & np.isnan(z))
    if not filled.any():
        raise table.locations.error("there is a header but no samples; record or export it again")
    return table.filter(filled), np.column_stack([x[filled], y[filled], z[filled]])


def has_thousands(table: InputTable) -> bool:
    """Whether a point in an axis may be a thousands separator, which only the whole column shows."""
    columns = [table.column(axis) for axis in AXES]
    return any(_PER_G.get(each.heading.unit) == 1000 for each in columns) and any(
        each.cells.dtype == pl.String and each.cells.str.contains("[.,]").any() for each in columns
    )


def as_float32(accel_g: Floats) -> Floats:
    """Clipped first, so that a wild value is named and does not overflow."""
    return accel_g if accel_g.dtype == np.float32 else accel_g.clip(-1e9, 1e9).astype(np.float32)


def _without_thousands(columns: list[InputColumn]) -> list[InputColumn]:
    """Among whole numbers of milli-g, 1,002 and 1.002 are a spreadsheet's ways to write 1002."""
    if any(column.cells.dtype != pl.String for column in columns):
        return columns
    cells = pl.concat([column.cells for column in columns])
    marked = cells.filter(cells.str.contains("[.,]"))
    if len(marked) == cells.count() or not marked.str.contains(r"^\D?[1-9]\d?[.,]\d{3}$").all():
        return columns
    return [column.with_cells(column.cells.str.replace("[.,]", "")) for column in columns]


def checked_recording(table: InputTable, stamps_s: Floats, accel_g: Floats) -> WearableRecording:
    """From one stamp and one sample for each row of the table, NaN where a cell is empty."""
    accel_g = as_float32(accel_g)
    incomplete = np.isnan(stamps_s + lengths(accel_g))
    if incomplete.all() or incomplete.sum() > max(10, _MAX_INCOMPLETE_SHARE * len(incomplete)):
        raise table.locations.error(
            f"the time or an axis is empty here, as in {incomplete.mean():.0%} of the rows; "
            "fill them in or delete them",
            incomplete.argmax(),
        )
    # Rows are copied only if some must go or move, since a day of them takes 100 MB.
    if incomplete.any():
        table, stamps_s, accel_g = table.filter(~incomplete), stamps_s[~incomplete], accel_g[~incomplete]
    rows, times_s = put_in_order(stamps_s, accel_g, table.locations)
    locations, label = table.locations, table.column("label") if table.has("label") else None
    if rows is not None:
        accel_g, locations, label = accel_g.take(rows, axis=0), locations[rows], label and label.take(rows)
    _check_units(accel_g, rate_of(times_s), locations)
    return WearableRecording(times_s, accel_g, _read_labels(label, times_s) if label else Labels())


def _check_units(accel_g: Floats, rate_hz: float, locations: RowLocations) -> None:
    size_g = lengths(accel_g)
    wild = size_g > MAX_ACCEL_G
    # A few wild values are a fault of their own, and say nothing about the unit.
    if fault := unit_fault(accel_g[~wild] if 0 < wild.mean() < 0.1 else accel_g, rate_hz):
        rename = f", or name the columns as in 'x ({_HEADER_UNITS[fault]})'" if fault in _HEADER_UNITS else ""
        raise locations.error(f"the acceleration {fault.value}{rename}")
    length = round(_HEAVY_FOR_S * rate_hz)
    heavy = (size_g[: len(size_g) // length * length].reshape(-1, length) > _HEAVY_G).mean(axis=1) > 0.9
    if heavy.any():
        raise locations.error(
            "the acceleration is in another unit here, such as m/s² or milli-g; give the whole file in g",
            heavy.argmax() * length + length // 2,
        )
    if wild.any():
        raise locations.error(
            f"no wearable measures over {MAX_ACCEL_G:g} g; correct the value or delete the row",
            wild.argmax(),
        )


def _read_labels(column: InputColumn, times_s: Floats) -> Labels:
    """From one cell for each time. Spellings that differ in case or a full stop become the commonest one."""
    name, rows = pl.col("name"), pl.col("rows")
    written = column.cells.rle().struct.unnest()
    text = written["value"].cast(pl.String).fill_null("")
    firsts = column.take((written["len"].cum_sum() - written["len"]).to_numpy())
    firsts.refuse(text.str.len_chars() > MAX_LABEL_CHARS, f"is over {MAX_LABEL_CHARS} characters; shorten it")
    runs = (
        written.select(name=_tidied(pl.lit(text)), rows=pl.col("len"))
        .with_columns(start=rows.cum_sum() - rows, uses=rows.sum().over(name))
        .with_columns(
            name.get(pl.col("uses").arg_max()).over(name.str.to_lowercase().str.strip_chars_end("."))
        )
        .filter(name.ne_missing(name.shift()))
    )
    return Labels(times_s[runs["start"].to_numpy()], runs["name"].to_numpy().astype(str))


def _tidied(label: pl.Expr) -> pl.Expr:
    return (
        label.str.normalize("NFKC")
        .str.replace_all(r"(\x1b\[[\d;]*m|[\s\p{Cc}\x{200b}\x{feff}])+", " ")
        .str.replace(r'^"(.*)"$', "${1}")
        .str.strip_chars()
        .str.replace(r"^(-?\d+)[.,]0+$", "${1}")  # a column of codes turns to floats once it has a hole
        .str.replace(r"^(?i:nan|null|na|#?n/a)$", "")
    )
