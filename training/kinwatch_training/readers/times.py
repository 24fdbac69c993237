"""Reads a column of times as Unix seconds: numbers, Parquet timestamps, and dates as people write them."""

from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np
import polars as pl

from kinwatch.domain.arrays import Bools, Floats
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
_WITHOUT_SECONDS = (
    r"^(?<date>.{6,40}?)(?:t|,? (?:at |- )?|_)"
    r"(?<hour>\d\d?)[:.]?(?<minute>\d\d) ?(?:(?<am_pm>[ap])\.? ?m\.?)?"
    r" ?(?<utc>z|utc|gmt)? ?(?<offset>[+-][01]?\d(?::?\d\d)?)?(?: utc)?$"
)
_WEEKDAY_OR_ORDINAL = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(\d)(?:st|nd|rd|th)\b"
_CLEAR_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%B %d %Y"),
)
_DATE_ORDERS = (
    (*_CLEAR_DATES, "%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"),
    (*_CLEAR_DATES, "%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"),
    (*_CLEAR_DATES, "%y-%m-%d"),
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER_S = 900  # clocks change on a quarter of an hour
_DAY_S = 86_400
_NEAR_S = 60.0


def parse_times(column: InputColumn, zone: tzinfo | None, *, sparse: bool = False) -> Floats:
    """In the order of the rows, with NaN for an empty cell. With no offset, a time is local to `zone`."""
    cells = column.cells
    if isinstance(cells.dtype, pl.Duration):
        return _within_range(column, cells.dt.total_microseconds().to_numpy() / 1e6)
    if isinstance(cells.dtype, pl.Datetime):
        times_s = _within_range(column, cells.dt.epoch("us").to_numpy() / 1e6)
        local = np.full(len(cells), cells.dtype.time_zone is None)
    elif cells.dtype == pl.String and _looks_like_dates(cells):
        times_s, local = _parse_dates_and_times(column)
    elif cells.dtype.is_temporal():
        raise column.locations.error(f"the times lack a date or a time of day; {_WRITE_ISO}")
    else:
        return _within_range(column, _parse_counts(column))
    local &= ~np.isnan(times_s) & (column.heading.unit not in ("utc", "gmt"))
    return _local_to_unix(column, times_s, local, zone, sparse=sparse) if local.any() else times_s


def read_times(table: InputTable, name: str, zone: tzinfo | None) -> Floats:
    """The times of events, such as a home's, where every row must have one."""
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
    if not text.drop_nulls().head(1).str.contains(r"^\d\d?:\d\d:[\d.,:]+$").any():
        return parse_times(column, zone)
    clock = text.str.replace(r"^(\d+:\d+:\d+)[,:]", "${1}.").str.to_time("%H:%M:%S%.f", strict=False)
    times_s: Floats = clock.to_physical().to_numpy() / 1e9
    filled = text.is_not_null().to_numpy()
    column.refuse(np.isnan(times_s) & filled, "is not a time of day; correct it or delete the row")
    times_s[filled] = np.unwrap(times_s[filled], period=12 * 3600)  # a 12-hour clock wraps round too
    return times_s


def _looks_like_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(101)
    return 2 * sample.str.contains(r"\d[:/T-]\d|\d\.\d\d?\.\d|[A-Za-z]{3}.*\d").sum() > len(sample)


def _within_range(column: InputColumn, times_s: Floats) -> Floats:
    out_of_range = (times_s < _EARLIEST_S) | (times_s > _LATEST_S)
    if out_of_range.any():
        column = column.with_cells(column.cells.to_physical())
        column.refuse(out_of_range, "is not a time in this century or the last; correct it or delete the row")
    return times_s


def _parse_counts(column: InputColumn) -> Floats:
    counts = parse_numbers(column)
    if column.heading.unit in _PER_SECOND:
        return counts / _PER_SECOND[column.heading.unit]
    too_large = counts > _LATEST_S
    if too_large.sum() > min(10, len(counts) / 2):
        # The size of a Unix time shows its unit. For a count from 0, the steps between rows show it.
        size, step = np.median(counts[too_large]), np.median(np.abs(np.diff(counts[too_large], prepend=0)))
        if size > 1e17 or (size < 1e15 and step > 4e5):
            column.refuse(too_large, wrong_unit("nanoseconds", "ns"))
        if size > 1e14 or (size < 1e12 and step > 400):
            column.refuse(too_large, wrong_unit("microseconds", "us"))
        column.refuse(too_large, wrong_unit("milliseconds", "ms"))
    return counts


def wrong_unit(unit: str, symbol: str) -> str:
    return f"seems to be in {unit}; give seconds, or name the column 'time ({symbol})'"


def _parse_dates_and_times(column: InputColumn) -> tuple[Floats, Bools]:
    """Seconds since 1970, and which of them are still on the local clock.

    Without their seconds, millions of cells are a few hundred texts, so each format is tried only on those.
    """
    text = pl.first().str.strip_chars("\"'")
    rows = column.cells.to_frame().select(
        text=text.str.replace(_SECONDS, "${1}"),
        seconds=text.str.extract(_SECONDS, 2).str.replace("[,:]", ".").cast(pl.Float64, strict=False),
    )
    rows = rows.join(_parse_minutes(rows["text"].unique()), on="text", how="left", maintain_order="left")
    seconds = rows["seconds"].fill_null(0)
    unread = rows["text"].is_not_null() & rows["clock_s"].is_null()
    column.refuse(unread | (seconds >= 61), f"is not a date with a time of day; {_WRITE_ISO}")
    times_s = _midnights_s(column, rows["date"]) + rows["clock_s"] + seconds
    return _within_range(column, times_s.to_numpy()), rows["local"].fill_null(False).to_numpy(writable=True)


def _parse_minutes(texts: pl.Series) -> pl.DataFrame:
    """For each text: its date as written, the seconds from midnight less any offset, and if it is local."""
    parts = texts.str.to_lowercase().str.replace_all(r"\s+", " ").str.extract_groups(_WITHOUT_SECONDS)
    offset = pl.col("offset").str.replace(r"^([+-])(\d(:?\d\d)?)$", "${1}0${2}").fill_null("Z")
    clock_24 = pl.format("1970-01-01 {}:{} {}", "hour", "minute", offset)
    clock_12 = pl.format(
        "1970-01-01 {}:{}{}m {}", pl.col("hour").str.replace("^0+$", "12"), "minute", "am_pm", offset
    )
    clock = (
        pl.when(pl.col("am_pm").is_null())
        .then(clock_24.str.to_datetime("%F %H:%M %#z", strict=False))
        .otherwise(clock_12.str.to_datetime("%F %I:%M%p %#z", strict=False))
    )
    return parts.struct.unnest().select(
        text=texts,
        date=pl.col("date").str.replace_all(_WEEKDAY_OR_ORDINAL, "${1}").str.replace_all(",", ""),
        clock_s=clock.dt.epoch("s"),
        local=pl.col("utc").is_null() & pl.col("offset").is_null(),
    )


def _midnights_s(column: InputColumn, dates: pl.Series) -> pl.Series:
    """One order of day and month must read every date, and no other order may read them differently."""
    distinct = dates.drop_nulls().unique()

    def refuse(wrong: pl.Series, problem: str) -> None:
        if wrong.any():
            column.refuse(dates.is_in(distinct.filter(wrong).implode()).fill_null(False), problem)

    readings = [_parse_dates(distinct, formats) for formats in _DATE_ORDERS]
    best, *others = sorted(readings, key=pl.Series.null_count)
    refuse(best.is_null(), f"has a date that cannot be read; {_WRITE_ISO}")
    for other in others:
        if not other.has_nulls():
            refuse(
                other != best,
                "is ambiguous: day and month could be in either order; write dates as 2026-03-02",
            )
    return dates.replace_strict(distinct, best.dt.epoch("s"))


def _parse_dates(dates: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    """Each date by the first format that fits it, or null."""
    date, attempts = pl.first(), []
    for form in formats:
        # Polars takes a year of any length, so %Y would read 26 as the year 26.
        year = r"\d{4}" if "%Y" in form else r"^\d\d\b" if form.startswith("%y") else r"\b\d\d$"
        attempts.append(pl.when(date.str.contains(year)).then(date.str.to_date(form, strict=False)))
    return dates.to_frame().select(pl.coalesce(attempts)).to_series()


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
    # The rows cover the hour only once. They are the first pass if they follow closely on earlier rows,
    # and the second if later rows follow closely on them.
    outside_s, first_s, last_s = clock_s[~repeated], clock_s[rows[0]], clock_s[rows[-1]]
    from_before = ((first_s - _NEAR_S < outside_s) & (outside_s < first_s)).any()
    into_after = ((last_s < outside_s) & (outside_s < last_s + _NEAR_S)).any()
    return None if len(turns) or from_before == into_after else second_pass & into_after
