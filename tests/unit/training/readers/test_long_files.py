"""A file that is read in blocks gives just what it gives when it is read whole."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from kinwatch.errors import InputError
from kinwatch_training.readers import files, long_files
from kinwatch_training.simulator.body import Body

AUTUMN_S = datetime(2026, 10, 25, 0, 59, 30, tzinfo=UTC).timestamp()  # London's clocks go back in 30 s
STAMP = pl.from_epoch((pl.col("time") * 1e6).round().cast(pl.Int64), "us").dt.replace_time_zone("UTC")
LONDON = STAMP.dt.convert_time_zone("Europe/London")
ROW = pl.int_range(pl.len())
AXES = pl.col("x", "y", "z")


def walk():
    x, y, z = Body().walk(60).astype(float).round(3).T
    label = np.repeat(["Walking", "walking.", "", "stairs", "walking", "walking"], 500)
    return pl.DataFrame({"time": AUTUMN_S + np.arange(3000) / 50, "x": x, "y": y, "z": z, "label": label})


def with_cell(row, column, value):
    return walk().with_columns(pl.when(row == ROW).then(pl.lit(value)).otherwise(column).alias(column))


IN_BLOCKS = {
    "plain": walk,
    "no label": lambda: walk().drop("label"),
    "offsets": lambda: walk().with_columns(LONDON),
    "backwards": lambda: walk().reverse(),
    "twice over": lambda: pl.concat([walk(), walk()]),
    "bursts": lambda: walk().with_columns(pl.col("time").floor()),
    "a hole": lambda: with_cell(2000, "x", None),
    "a hole, no label": lambda: with_cell(2000, "x", None).drop("label"),
    "a wild value": lambda: with_cell(2000, "x", 900.0),
    "a long label": lambda: with_cell(2000, "label", "a" * 201),
}
WHOLE = {
    "a local hour twice": lambda: walk().with_columns(LONDON.dt.replace_time_zone(None)),
    "a word": lambda: with_cell(2000, "x", 0.0).with_columns(pl.col("x").cast(str).replace("0.0", "oops")),
    "thousands": lambda: (
        walk().with_columns((AXES * 1000).round().cast(int).cast(str).str.replace(r"(\d)(\d{3})$", "$1.$2"))
    ).rename({"x": "x (mg)"}),
}


def outcome(path):
    try:
        found = files.read_recording(path, ZoneInfo("Europe/London"))
    except InputError as error:
        return str(error)
    return [
        each.tolist() for each in (found.times_s, found.accel_g, found.labels.starts_s, found.labels.names)
    ]


@pytest.mark.parametrize("form", ["csv", "crlf", "parquet"])
@pytest.mark.parametrize("name", [*IN_BLOCKS, *WHOLE])
def test_blocks_change_nothing(name, form, tmp_path, monkeypatch):
    table, path = (IN_BLOCKS | WHOLE)[name](), tmp_path / "walk"
    if form == "parquet":
        table.write_parquet(path)
    else:
        table.write_csv(path, line_terminator="\r\n" if form == "crlf" else "\n")
    whole = outcome(path)
    monkeypatch.setattr(long_files, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(long_files, "BLOCK_ROWS", 700)
    if name in IN_BLOCKS:
        monkeypatch.delattr(files, "parse_table")
    assert outcome(path) == whole
