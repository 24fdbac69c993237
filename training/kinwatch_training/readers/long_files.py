"""Reads a long table of time, x, y, z a block at a time, since its text is far larger than its samples."""

import io
from array import array
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kinwatch.errors import InputError
from kinwatch_training.readers.table import MAX_ROWS, InputTable, parse_table
from kinwatch_training.readers.times import parse_times
from kinwatch_training.readers.wearable import AXES, as_float32, checked_recording, has_thousands, read_axes
from kinwatch_training.recordings import WearableRecording

BLOCK_BYTES = 8_000_000  # of CSV
BLOCK_ROWS = 200_000  # of Parquet

_WITH_OFFSET = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.,]+(Z|[+-]\d\d:?\d\d)$"


def read_in_blocks(
    path: Path, known: Collection[str], is_plain: Callable[[InputTable], bool]
) -> WearableRecording | None:
    """None for a file that must be read whole: a short one, or one whose rows depend on one another.

    So must a file with a cell that cannot be read, because the rest of its column may explain it.
    """
    stamps_s, accel_g, numbers, labels = array("d"), array("f"), array("i"), []
    first, forms = None, set()
    try:
        for table in _blocks(path, known):
            if not is_plain(table) or has_thousands(table):
                return None
            table, block_g = read_axes(table, AXES)
            forms.add((_time_form(table.column("time").cells), *table.headings))
            if len(forms) > 1 or None in next(iter(forms)) or len(stamps_s) > MAX_ROWS:
                return None
            stamps_s.frombytes(parse_times(table.column("time"), None).tobytes())
            accel_g.frombytes(as_float32(block_g).tobytes())
            numbers.frombytes(table.locations.numbers.astype(np.intc).tobytes())
            if table.has("label"):
                labels.append(table.column("label").cells.cast(pl.String).cast(pl.Categorical))
            first = first or replace(table, frame=pl.DataFrame())
    except (InputError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if first is None:
        return None
    frame = (
        pl.concat(labels).to_frame()
        if labels
        else pl.DataFrame({"none": pl.repeat(None, len(numbers), eager=True)})
    )
    table = InputTable(first.headings, frame, replace(first.locations, numbers=np.asarray(numbers)))
    return checked_recording(table, np.asarray(stamps_s), np.asarray(accel_g).reshape(-1, 3))


def _time_form(cells: pl.Series) -> str | None:
    """None for times that only the whole column explains, such as a local hour that comes twice."""
    if cells.dtype != pl.String:
        is_local = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is None
        return None if is_local else "typed"
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return "number"
    return "with offset" if cells.str.contains(_WITH_OFFSET).all() else None


def _blocks(path: Path, known: Collection[str]) -> Iterator[InputTable]:
    """Each is parsed as a file of its own, and its rows are then numbered as in the whole."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    for skipped, content in _parquet_blocks(path) if is_parquet else _csv_blocks(path):
        table = parse_table(str(path), content, known)
        yield replace(table, locations=replace(table.locations, numbers=table.locations.numbers + skipped))


def _csv_blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    if path.stat().st_size <= BLOCK_BYTES:
        return
    with path.open("rb") as file:
        header, skipped = file.readline(), 0
        while block := file.read(BLOCK_BYTES) + file.readline():
            if block.count(b'"') % 2:
                raise InputError(f"{path}: a quoted cell spans two blocks")
            yield skipped, header + block
            skipped += block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


def _parquet_blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    scan = pl.scan_parquet(path.absolute(), glob=False)
    rows = scan.select(pl.len()).collect().item()
    for skipped in range(0, rows, BLOCK_ROWS) if BLOCK_ROWS < rows <= MAX_ROWS else ():
        block = io.BytesIO()
        scan.slice(skipped, BLOCK_ROWS).collect().write_parquet(block, compression="uncompressed")
        yield skipped, block.getvalue()
