"""Reads a CSV or Parquet file as named columns, and keeps each row's line number for error messages."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from kinwatch.domain.arrays import Bools, Ints
from kinwatch.errors import InputError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 1000
MAX_TITLE_LINES = 100

_SEPARATORS = ",;\t| "
_MAX_HEADER_BYTES = 100_000
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def quoted(text: object) -> str:
    """A user's text, short and on one line."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:8])) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


@dataclass(frozen=True)
class Heading:
    """A column's header, split into a name and a unit."""

    text: str  # as written: " Acceleration X (m/s^2)"
    name: str  # "acceleration_x"
    unit: str  # "m/s^2"

    @classmethod
    def of(cls, text: str) -> "Heading":
        plain = text.strip().strip("\ufeff#\"' ").lower()
        unit = _UNIT.search(plain)
        words = re.findall(r"[^\s_-]+", plain[: unit.start()] if unit else plain)
        return cls(text.strip(), "_".join(words), unit[1].strip() if unit else "")


@dataclass(frozen=True)
class RowLocations:
    """The file that rows came from, and where each stood in it, for error messages."""

    source: str
    word: str  # "line" in text, "row" in Parquet
    numbers: Ints  # (n,) counted from 1

    def __getitem__(self, rows: Bools | Ints) -> "RowLocations":
        return replace(self, numbers=self.numbers[rows])

    def error(self, problem: str, row: int | np.integer | None = None) -> InputError:
        where = "" if row is None else f", {self.word} {self.numbers[row]}"
        return InputError(f"{self.source}{where}: {problem}")


@dataclass(frozen=True)
class InputColumn:
    """One column of a file, which can name a wrong cell in an error."""

    heading: Heading
    cells: pl.Series  # text is stripped, and an empty cell is null
    locations: RowLocations

    def take(self, rows: Ints) -> "InputColumn":
        return InputColumn(self.heading, self.cells.gather(rows), self.locations[rows])

    def with_cells(self, cells: pl.Series) -> "InputColumn":
        return replace(self, cells=cells)

    def refuse(self, wrong: Bools | pl.Series, problem: str) -> None:
        """Raise for the first wrong cell, if there is one. `problem` continues a sentence about it."""
        if wrong.any():
            row = int(np.argmax(np.asarray(wrong)))
            cell = f"{quoted(self.cells[row])} in column {quoted(self.heading.text)}"
            raise self.locations.error(f"{cell} {problem}", row)


@dataclass(frozen=True)
class InputTable:
    """The rows of a CSV or Parquet file, with columns that are found by name."""

    headings: list[Heading]  # all of them, known or not
    frame: pl.DataFrame  # the known columns, named by their position
    locations: RowLocations

    def has(self, *names: str) -> bool:
        return set(names) <= {heading.name for heading in self.headings}

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not self.has(name)]:
            found = ", ".join(quoted(heading.text) for heading in self.headings[:12])
            raise self.locations.error(
                f"no column named {' or '.join(missing)} among {found}; name the columns {', '.join(names)}"
            )

    def column(self, name: str) -> InputColumn:
        self.require(name)
        first, *others = (at for at, heading in enumerate(self.headings) if heading.name == name)
        if others:
            raise self.locations.error(
                f"columns {first + 1} and {others[0] + 1} are both named {name}; rename or delete one"
            )
        heading, cells = self.headings[first], self.frame[str(first)]
        if cells.dtype.is_nested():
            raise self.locations.error(
                f"column {quoted(heading.text)} holds lists or records; give each row one value"
            )
        return InputColumn(heading, cells, self.locations)

    def filter(self, keep: Bools) -> "InputTable":
        return (
            self if keep.all() else InputTable(self.headings, self.frame.filter(keep), self.locations[keep])
        )


def parse_table(source: str, content: bytes, known: Collection[str]) -> InputTable:
    """The columns whose `Heading.name` is `known`, without empty rows. `source` names the file in errors."""
    parse = _parse_parquet if content.startswith(b"PAR1") else _parse_csv
    table = parse(source, content, known)
    if not table.frame.width:
        return table
    frame = table.frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    return replace(table, frame=frame).filter(filled)


def _repeated_headers(table: InputTable) -> Bools:
    """Files that were joined end to end keep their headers."""
    first, last = (
        cells.str.strip_chars('\ufeff" ').eq_missing(table.headings[int(cells.name)].text)
        for cells in (table.frame[:, 0], table.frame[:, -1])
    )
    return (first & last).to_numpy()


def _check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns; split the file"
        )


def _parse_parquet(source: str, content: bytes, known: Collection[str]) -> InputTable:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        headings = [Heading.of(name) for name in scan.collect_schema()]
        _check_size(source, scan.select(pl.len()).collect().item(), len(headings))
        wanted = [pl.nth(at).alias(str(at)) for at, heading in enumerate(headings) if heading.name in known]
        frame = scan.select(wanted).collect()
        frame = frame.cast(
            {pl.selectors.categorical() | pl.selectors.enum() | pl.selectors.binary(): pl.String}
        )
    except _POLARS_ERRORS as error:
        raise InputError(
            f"{source}: the Parquet file is damaged or cut short; copy or export it again"
        ) from error
    return InputTable(headings, frame, RowLocations(source, "row", np.arange(1, frame.height + 1)))


def _parse_csv(source: str, content: bytes, known: Collection[str]) -> InputTable:
    content = _checked_text(source, content)
    header_line, separator, headings = _find_header(source, content, known)
    _check_size(source, content.count(b"\n"), len(headings))
    body = b"".join(content.split(b"\n", header_line)[header_line:])
    surplus = str(len(headings))  # one more column than the header has, to catch rows that are too long
    wanted = [str(at) for at, heading in enumerate(headings) if heading.name in known]
    try:
        scan = pl.scan_csv(
            io.BytesIO(body),
            has_header=False,
            separator=separator,
            schema={str(at): pl.String for at in range(len(headings) + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
        frame = scan.select(*wanted, surplus).collect()
    except _POLARS_ERRORS as error:
        raise _quote_error(source, body, header_line) from error
    locations = RowLocations(source, "line", header_line + _first_lines(body, frame.height))
    overlong = frame[surplus].str.strip_chars().fill_null("") != ""
    if overlong.any():
        raise locations.error(
            f"more cells than the header has; quote cells that hold {separator!r}, or name every column",
            overlong.arg_max(),
        )
    table = InputTable(headings, frame.drop(surplus), locations)
    return table.filter(~_repeated_headers(table))


def _checked_text(source: str, content: bytes) -> bytes:
    """UTF-8 with no byte-order mark, and lines that end in a line feed."""
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f'{source}, line {line}: not UTF-8 text; save the file as "CSV UTF-8"') from error
    if not text or text.isspace():
        raise InputError(f"{source}: the file is empty; copy or export it again")
    return content


def _find_header(source: str, content: bytes, known: Collection[str]) -> tuple[int, str, list[Heading]]:
    """The line and the separator that give the most known names: the first, where there is a tie.

    `csv.Sniffer` does not say which line is the header, and the lines above it can make it fail.
    """
    best, most = None, 0
    for number, line in enumerate(islice(io.BytesIO(content), MAX_TITLE_LINES + 1), 1):
        for separator in _SEPARATORS:
            text = line[:_MAX_HEADER_BYTES].decode(errors="ignore").rstrip("\n")
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=separator != " "), [])
            headings = [Heading.of(cell) for cell in cells[: MAX_COLUMNS + 1]]
            count = len({heading.name for heading in headings}.intersection(known))
            # A title also splits at spaces, so a header with spaces must have only known names.
            if count > most and (separator != " " or count == len(headings) > 2):
                best, most = (number, separator, headings), count
    if best is None:
        raise InputError(
            f"{source}: no line near the top names the columns; "
            'save it as "CSV UTF-8" with a header such as time,x,y,z'
        )
    return best


def _first_lines(body: bytes, rows: int) -> Ints:
    """The line on which each row starts. A quoted cell may hold line breaks."""
    if b'"' in body:
        codes = np.frombuffer(body, np.uint8)
        quotes_before = np.searchsorted(np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n")))
        starts = np.append(1, np.flatnonzero(quotes_before % 2 == 0) + 2)
        if len(starts) >= rows:
            return starts[:rows]
    return np.arange(1, rows + 1)


def _quote_error(source: str, body: bytes, header_line: int) -> InputError:
    lines = enumerate(io.BytesIO(body), header_line + 1)
    where = next((f", line {number}" for number, line in lines if line.count(b'"') % 2), "")
    return InputError(f"{source}{where}: a quotation mark is not closed, or is inside a cell; remove it")
