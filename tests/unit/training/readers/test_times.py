import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from kinwatch_training.readers.files import read_recording
from kinwatch_training.readers.table import parse_table
from kinwatch_training.readers.times import parse_app_times, parse_times
from support.recording_files import START_S, assert_holds, csv_text, read_text, refusal, walk

BERLIN = ZoneInfo("Europe/Berlin")
SPRING_S = datetime(2026, 3, 29, 1, tzinfo=UTC).timestamp()
AUTUMN_S = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()


def parsed(cells, zone=UTC):
    return parse_times(
        parse_table("f", "\n".join(["time;x", *cells]).encode(), ["time", "x"]).column("time"), zone
    )


def on_the_clock(times_s, zone=BERLIN):
    return [datetime.fromtimestamp(at, zone).replace(tzinfo=None).isoformat() for at in times_s]


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-20T14:05:09.25",
        "2026-03-20T13:05:09.250000000Z",
        "2026-03-20 08:05:09,25-05",
        "2026-03-20 18:35:09.25 +0530",
        "2026-03-20 14:05:09.250 UTC+01:00",
        "2026-03-20 14:05:09:250",
        "2026-03-20 09:35:09.25 GMT-3:30",
        "20260320T140509.25",
        "20.03.26 14:05:09.25",
        "20 March 2026 14:05:09.25",
        "2026/3/20 14:05:09.25",
        "20/03/2026 14:05:09.25",
        "3/20/26 2:05:09.25 PM",
        "3/20/2026, 2:05:09.25\N{NARROW NO-BREAK SPACE}p.m.",
        "20.03.2026 14:05:09,25",
        "20.3.2026 14.05.09,25",
        "20-Mar-2026 14:05:09.25",
        "Fri, 20 Mar 2026 13:05:09.25 GMT",
        "March 20th, 2026 at 2:05:09.25 pm",
    ],
)
def test_spellings(cell):
    assert parsed([cell], BERLIN).tolist() == [datetime(2026, 3, 20, 13, 5, 9, 250_000, UTC).timestamp()]


def test_midnight_and_noon():
    assert parsed(["1970-01-01 12:30 AM", "1970-01-01 12:30 PM"]).tolist() == [1800, 45_000]
    assert parsed(["1970-01-01 0:30 AM"]).tolist() == [1800]


def test_a_time_of_day_in_other_digits_is_named():
    content = "time;x\n05:41:31\n05:4\N{ARABIC-INDIC DIGIT THREE}:32".encode()
    column = parse_table("f", content, ["time", "x"]).column("time")
    assert "line 3" in refusal(parse_app_times, column, UTC)


def test_one_date_settles_the_order_for_all():
    assert parsed(["01/02/1970 00:00", "13/02/1970 00:00"]).tolist() == [31 * 86_400, 43 * 86_400]
    assert parsed(["01/02/1970 00:00", "01/13/1970 00:00"]).tolist() == [86_400, 12 * 86_400]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (
            ["01/01/2024 10:00", "01/02/2024 10:00"],
            "line 3: '01/02/2024 10:00' in column 'time' is ambiguous",
        ),
        (["24-03-20 10:00"], "ambiguous"),
        (["13/02/2024 10:00", "02/13/2024 10:00"], "line 3"),
        (["2024-02-30 10:00"], "date that cannot be read"),
        (["13/3/6 10:00"], "date that cannot be read"),
        (["2024-02-03 24:00"], "not a date with a time"),
        (["2024-02-03 13:00 PM"], "not a date with a time"),
        (["2024-02-03 10:00 EST"], "not a date with a time"),
        (["2024-02-03 10:00:75"], "not a date with a time"),
        (["2024-02-03"], "not a date with a time"),
        (["10:00:00.020"], "not a date with a time"),
        (["14:09.1"], "not a date with a time"),
        (["0001-01-01 00:00"], "this century"),
        (["1774000000", "1774000001", "1774000002000"], "line 4"),
        (["2026-03-29 02:30"], "does not exist in Europe/Berlin"),
        (["2026-10-25 02:30", "2026-10-25 02:31"], "came twice"),
        (sorted(on_the_clock(AUTUMN_S + np.arange(-4000, 4000, 10))), "came twice"),
    ],
)
def test_times_that_are_not_guessed(cells, cause):
    assert cause in refusal(parsed, cells, BERLIN)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("change_s", "from_s", "to_s"),
    [
        (SPRING_S, -100, 100),
        (AUTUMN_S, -4000, 4000),
        (AUTUMN_S, -100, 100),
        (AUTUMN_S, -4000, -100),
        (AUTUMN_S, 100, 4000),
    ],
)
def test_daylight_saving(change_s, from_s, to_s, direction):
    times_s = change_s + np.arange(from_s, to_s, 10)[::direction]
    assert parsed(on_the_clock(times_s), BERLIN).tolist() == times_s.tolist()


def test_the_zone_is_the_systems_by_default(tmp_path, monkeypatch):
    times_s, accel_g = walk(start_s=AUTUMN_S - 6)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        try:
            recording = read_text(tmp_path, csv_text(on_the_clock(times_s), accel_g), None)
        finally:
            patch.undo()
            time.tzset()
    assert_holds(recording, times_s, accel_g)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("stored_zone", ["UTC", "Asia/Kolkata", None])
def test_parquet_timestamps(tmp_path, unit, stored_zone):
    times_s, accel_g = walk()
    stamps = pl.Series((times_s * 1000).round().astype(int)).cast(pl.Datetime("ms", "UTC"))
    stamps = stamps.dt.cast_time_unit(unit).dt.convert_time_zone(stored_zone or "Europe/Berlin")
    frame = pl.DataFrame(accel_g, schema=list("xyz")).with_columns(
        time=stamps.dt.replace_time_zone(stored_zone)
    )
    frame.write_parquet(tmp_path / "walk [1].parquet")
    assert_holds(read_recording(tmp_path / "walk [1].parquet", BERLIN), times_s, accel_g)


@pytest.mark.parametrize("start_s", [0, 5000, START_S])
@pytest.mark.parametrize(
    ("per_s", "unit", "symbol"),
    [(1e3, "milliseconds", "ms"), (1e6, "microseconds", "us"), (1e9, "nanoseconds", "ns")],
)
def test_other_units_are_named_and_the_remedy_works(tmp_path, start_s, per_s, unit, symbol):
    times_s, accel_g = walk(start_s=start_s)
    counts = (times_s * per_s).round().astype(np.int64)
    message = refusal(read_text, tmp_path, csv_text(counts, accel_g))
    assert unit in message
    assert f"'time ({symbol})'" in message
    assert_holds(read_text(tmp_path, csv_text(counts, accel_g, f"time ({symbol}),x,y,z")), times_s, accel_g)


def test_a_spreadsheets_days_are_named(tmp_path):
    times_s, accel_g = walk()
    assert "days" in refusal(read_text, tmp_path, csv_text(times_s / 86_400 + 25_569, accel_g))
