"""Reads a column of times as Unix seconds: numbers, Parquet timestamps, and dates as people write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np
import polars as pl

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch_training.readers.cells import parse_numbers
from kinwatch_training.readers.table import InputColumn, InputTable

_LATEST_S = 1e10  # in the year 2286
_EARLIEST_S = -2e9  # in 1906
_SERIAL_DAYS = (30_000, 60_000)  # 1982 to 2064, as a spreadsheet counts
_PER_SECOND = {
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e3),
    **dict.fromkeys(["us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "microseconds"], 1e6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e9),
}
_WRITE_ISO = "write times as 2026-03-02T07:14:09.120+01:00, or in Unix seconds"

_SECONDS = r"(\d:\d\d|T\d{4}| \d\d?\.\d\d)[:.]?(\d\d(?:[.,]\d+|:\d{3})?)"
_MINUTE = re.compile(
    r"(?P<date>.{6,40}?)(?:t|,? (?:at |- )?|_)(?P<hour>\d\d?)[:.]?(?P<minute>[0-5]\d)"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?(?: utc)?"
)
_TIME_OF_DAY = r"^(\d\d?):([0-5]\d):([0-5]\d(?:[.,]\d+|:\d{3})?)$"
_WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(?<=\d)(st|nd|rd|th)\b")
_PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%b %d %Y", "%B %d %Y"),
)
_DATE_ORDERS = (
    (*_PLAIN_DATES, "%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"),
    (*_PLAIN_DATES, "%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"),
    (*_PLAIN_DATES, "%y-%m-%d"),
)


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER_S = 900  # clocks change on a quarter of an hour
_DAY_S = 86_400
_NEAR_S = 60.0


def parse_times(column: InputColumn, zone: tzinfo | None, *, sparse: bool = False) -> Floats:
    """In the order of the rows, with NaN for an empty cell. With no offset, a time is local to `zone`."""
    cells = column.cells
    if isinstance(cells.dtype, pl.Duration):
        return _checked(column, cells.dt.total_microseconds().to_numpy() / 1e6)
    if isinstance(cells.dtype, pl.Datetime):
        times_s = _checked(column, cells.dt.epoch("us").to_numpy() / 1e6)
        local = np.full(len(cells), cells.dtype.time_zone is None)
    elif cells.dtype == pl.String and _spelled_out(cells):
        times_s, local = _parse_spelled(column)
    elif cells.dtype.is_temporal():
        raise column.locations.error(f"the times lack a date or a time of day; {_WRITE_ISO}")
    else:
        return _checked(column, _parse_counts(column))
    local &= ~np.isnan(times_s) & (column.heading.unit not in ("utc", "gmt"))
    return _local_to_unix(column, times_s, local, zone, sparse=sparse) if local.any() else times_s


def read_times(table: InputTable, name: str, zone: tzinfo | None) -> Floats:
    column = table.column(name)
    if column.cells.is_empty():
        raise table.locations.error("there is a header but no rows; record or export it again")
    times_s = parse_times(column, zone, sparse=True)
    if np.isnan(times_s).any():
        raise table.locations.error(
            "the time is empty; fill it in or delete the row", np.isnan(times_s).argmax()
        )
    column.refuse(
        np.full(len(times_s), _SERIAL_DAYS[0] < times_s.min() and times_s.max() < _SERIAL_DAYS[1]),
        "seems to be a spreadsheet's count of days; write times as 2026-03-02T07:14:09",
    )
    return times_s


def parse_app_times(column: InputColumn, zone: tzinfo | None) -> Floats:
    """As `parse_times`, or times of day with no date, which count from the midnight before the first."""
    text = column.cells.cast(pl.String)
    if not text.drop_nulls().head(1).str.contains(_TIME_OF_DAY).any():
        return parse_times(column, zone)
    hours, minutes, seconds = (
        part.str.replace("[,:]", ".").cast(pl.Float64).to_numpy()
        for part in text.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    )
    times_s: Floats = 3600 * hours + 60 * minutes + seconds
    filled = text.is_not_null().to_numpy()
    column.refuse(np.isnan(times_s) & filled, "is not a time of day; correct it or delete the row")
    times_s[filled] = np.unwrap(times_s[filled], period=12 * 3600)  # a 12-hour clock wraps round too
    return times_s


def _spelled_out(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(101)
    return 2 * sample.str.contains(r"\d[:/T-]\d|\d\.\d\d?\.\d|[A-Za-z]{3}.*\d").sum() > len(sample)


def _checked(column: InputColumn, times_s: Floats) -> Floats:
    wild = (times_s < _EARLIEST_S) | (times_s > _LATEST_S)
    if wild.any():
        column = column.with_cells(column.cells.to_physical())
        column.refuse(wild, "is not a time in this century or the last; correct it or delete the row")
    return times_s


def _parse_counts(column: InputColumn) -> Floats:
    counts = parse_numbers(column)
    if column.heading.unit in _PER_SECOND:
        return counts / _PER_SECOND[column.heading.unit]
    too_large = counts > _LATEST_S
    if too_large.sum() > min(10, len(counts) / 2):
        # Only Unix time tells its unit by its size. A count from 0 this large shows it by its steps.
        size, step = np.median(counts[too_large]), np.median(np.abs(np.diff(counts[too_large], prepend=0)))
        if size > 1e17 or (size < 1e15 and step > 4e5):
            column.refuse(too_large, wrong_unit("nanoseconds", "ns"))
        if size > 1e14 or (size < 1e12 and step > 400):
            column.refuse(too_large, wrong_unit("microseconds", "us"))
        column.refuse(too_large, wrong_unit("milliseconds", "ms"))
    return counts


def wrong_unit(unit: str, symbol: str) -> str:
    return f"seems to be in {unit}; give seconds, or name the column 'time ({symbol})'"


def _parse_spelled(column: InputColumn) -> tuple[Floats, Bools]:
    """Seconds since 1970, and which of them are still on the local clock.

    Without their seconds, millions of cells are a few hundred texts, which Python can read one by one.
    """
    text = pl.first().str.strip_chars("\"'")
    parts = column.cells.to_frame().select(
        minute=text.str.replace(_SECONDS, "${1}"),
        seconds=text.str.extract(_SECONDS, 2).str.replace("[,:]", ".").cast(pl.Float64, strict=False),
    )
    texts = parts["minute"].drop_nulls().unique(maintain_order=True)
    which = parts["minute"].cast(pl.Enum(texts)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    clocks = [_parse_minute(text) for text in texts]
    unread = np.array([clock is None for clock in clocks] + [False])[which]
    column.refuse(
        unread | (parts["seconds"].fill_null(0).to_numpy() >= 61),
        f"is not a date with a time of day; {_WRITE_ISO}",
    )
    dates, clock_s, local = zip(*filter(None, clocks), strict=True)
    minutes_s = np.append(_midnights_s(column, dates, which) + clock_s, np.nan)
    times_s = minutes_s[which] + parts["seconds"].fill_null(0).to_numpy()
    return _checked(column, times_s), np.append(local, False)[which]


def _parse_minute(text: str) -> tuple[str, int, bool] | None:
    """The date's text, the seconds from its midnight less any offset, and whether the time is local."""
    found = _MINUTE.fullmatch(" ".join(text.lower().split()))
    if not found or int(found["hour"]) > (12 if found["half"] else 23):
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    offset_min = 60 * int(found["hours"] or 0) + int(found["minutes"] or 0)
    minutes = 60 * hour + int(found["minute"]) + (offset_min if found["sign"] == "-" else -offset_min)
    return found["date"], 60 * minutes, not (found["utc"] or found["sign"])


def _midnights_s(column: InputColumn, dates: tuple[str, ...], which: Ints) -> Floats:
    """One order of day and month must read every date, and no other order may read them differently."""
    readings = []
    for formats in _DATE_ORDERS:
        midnights_s = {date: _parse_date(date, formats) for date in set(dates)}
        readings.append(np.array([midnights_s[date] for date in dates]))
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    column.refuse(np.append(np.isnan(best), False)[which], f"has a date that cannot be read; {_WRITE_ISO}")
    for other in others:
        if not np.isnan(other).any():
            column.refuse(
                np.append(other != best, False)[which],
                "is ambiguous: day and month could be in either order; write dates as 2026-03-02",
            )
    return best


def _parse_date(text: str, formats: tuple[str, ...]) -> float:
    text = _WEEKDAY_OR_ORDINAL.sub("", text).replace(",", "")
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()
    return np.nan


def _local_to_unix(
    column: InputColumn, clock_s: Floats, local: Bools, zone: tzinfo | None, *, sparse: bool
) -> Floats:
    """Convert the `local` ones of `clock_s`, which count seconds as if the clock showed UTC.

    `sparse` events seldom show which pass through a repeated hour they were in, and are put in the first.
    Their hour of day is right either way.
    """
    earlier_s, later_s = clock_s.copy(), clock_s.copy()
    quarters, which = np.unique(clock_s[local] // _QUARTER_S * _QUARTER_S, return_inverse=True)
    for fold, times_s in enumerate((earlier_s, later_s)):
        times_s[local] -= np.array([_offset_s(quarter, zone, fold) for quarter in quarters])[which]
    column.refuse(
        earlier_s > later_s,
        f"does not exist in {zone or 'local time'}, as the clocks went forward; "
        "set the time zone that it was recorded in, or add offsets such as +01:00",
    )
    twice = later_s > earlier_s
    for day in np.unique(clock_s[twice] // _DAY_S):
        repeated = twice & (clock_s // _DAY_S == day)
        second_pass = _second_pass(clock_s, repeated)
        if second_pass is not None:
            earlier_s[second_pass] = later_s[second_pass]
        elif not sparse:
            column.refuse(
                repeated,
                "came twice as the clocks went back, and the order of the rows does not say which is meant; "
                "add offsets such as +01:00",
            )
    return earlier_s


def _offset_s(clock_s: float, zone: tzinfo | None, fold: int) -> float:
    return clock_s - (_EPOCH + timedelta(seconds=clock_s)).replace(tzinfo=zone, fold=fold).timestamp()


def _second_pass(clock_s: Floats, repeated: Bools) -> Bools | None:
    """Which rows in the repeated hour came after the change, if that can be told."""
    steps_s = np.diff(clock_s)
    newest_first = (steps_s < 0).sum() > (steps_s > 0).sum()
    rows = np.flatnonzero(repeated)[:: -1 if newest_first else 1]
    turns = np.flatnonzero(np.diff(clock_s[rows]) < -_NEAR_S)
    second_pass = repeated.copy()
    if len(turns) == 1:
        second_pass[rows[: turns[0] + 1]] = False
        return second_pass
    # With one pass through the hour, the rows belong to the side that they run on from, or into.
    outside_s, first_s, last_s = clock_s[~repeated], clock_s[rows[0]], clock_s[rows[-1]]
    from_before = ((first_s - _NEAR_S < outside_s) & (outside_s < first_s)).any()
    into_after = ((last_s < outside_s) & (outside_s < last_s + _NEAR_S)).any()
    return None if len(turns) or from_before == into_after else second_pass & into_after
