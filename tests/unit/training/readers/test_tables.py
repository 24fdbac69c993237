import io
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinwatch.errors import InputError
from kinwatch_training.readers import sources, table
from kinwatch_training.readers.cells import parse_numbers
from kinwatch_training.readers.files import read_recording
from support.recording_files import assert_holds, csv_text, read_text, refusal, walk

TIMES_S, ACCEL_G = walk(2)
CLEAN = csv_text(TIMES_S, ACCEL_G)
STAMPS = {
    "unix": lambda at: f"{at.timestamp():.3f}",
    "grouped": lambda at: f"{at.timestamp():,.3f}",
    "local": lambda at: f"{at:%Y-%m-%d %H:%M:%S.%f}",
    "offset": lambda at: at.astimezone(timezone(timedelta(hours=-3.5))).isoformat(),
    "american": lambda at: f"{at:%m/%d/%Y %I:%M:%S.%f %p}",
}


def with_line(number, text):
    lines = CLEAN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


def parquet(**columns):
    buffer = io.BytesIO()
    pl.DataFrame({"time": TIMES_S, **dict(zip("xyz", ACCEL_G.T, strict=True)), **columns}).write_parquet(
        buffer
    )
    return buffer.getvalue()


@settings(max_examples=150)
@given(
    separator=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    quote_all=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "Walk, time of day: morning\n\n", "sep=;\n", '# x y "z\n']),
    header=st.sampled_from(
        [("time", "x", "y", "z", "label", "n"), (" Time [s]", "X (g) ", "Y (g)", "Z(g)", "LABEL", "")]
    ),
    order=st.permutations(range(6)),
    trailing=st.integers(0, 2),
    stamp=st.sampled_from(sorted(STAMPS)),
)
def test_every_dialect_reads_alike(
    tmp_path_factory, separator, decimal_comma, quote_all, newline, title, header, order, trailing, stamp
):
    marks = str.maketrans(".,", ",.") if decimal_comma else {}
    rows = [header]
    for row, (time_s, sample) in enumerate(zip(TIMES_S, ACCEL_G, strict=True)):
        cells = [STAMPS[stamp](datetime.fromtimestamp(time_s, UTC)), *map(str, sample)]
        rows.append([*(cell.translate(marks) for cell in cells), "sit, rest" if row < 50 else " walk ", "7"])
    lines = [
        separator.join(f'"{row[at]}"' if quote_all or separator in row[at] else row[at] for at in order)
        + separator * trailing
        for row in rows
    ]
    recording = read_text(tmp_path_factory.getbasetemp(), title + newline.join(lines))
    assert_holds(recording, TIMES_S, ACCEL_G)
    assert recording.labels.names.tolist() == ["sit, rest", "walk"]
    assert recording.labels.starts_s.tolist() == [TIMES_S[0], TIMES_S[50]]


SCRAPS = [b'"', b",", b";", b"\n", b"\x00", b"\xff", b"-", b"e99", b"9999", b":", b" ", b"nan", b"time", b""]
ISO = csv_text([datetime.fromtimestamp(at, UTC).isoformat() for at in TIMES_S], ACCEL_G).encode()
WHOLE_SECONDS = csv_text(walk(4)[0] // 1, walk(4)[1]).encode()


@settings(max_examples=400)
@given(
    content=st.sampled_from([CLEAN.encode(), ISO, WHOLE_SECONDS, parquet(label=["a"] * 100)]),
    edits=st.lists(
        st.tuples(st.integers(0, 9000), st.sampled_from([0, 1, 2, 30, 9000]), st.sampled_from(SCRAPS)),
        min_size=1,
        max_size=4,
    ),
)
def test_a_mangled_file_is_read_soundly_or_refused(tmp_path_factory, content, edits):
    for at, length, scrap in edits:
        at %= len(content) + 1
        content = content[:at] + scrap + content[at + length :]
    try:
        recording = read_text(tmp_path_factory.getbasetemp(), content)
    except InputError as error:
        message = str(error)
    else:
        assert (np.diff(recording.times_s) > 0).all()
        assert np.isfinite(recording.accel_g).all()
        return
    assert "walk.csv" in message
    assert "\n" not in message


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "# " + CLEAN,
        CLEAN + ",,,\nEnd of export\n",
        csv_text(TIMES_S[:40], ACCEL_G[:40]) + "\ufeff" + csv_text(TIMES_S[40:], ACCEL_G[40:]),
        csv_text(TIMES_S, ACCEL_G * 1000, "time,x (mg),y (mg),z (mg)"),
        csv_text(TIMES_S * 1000, ACCEL_G * 9.80665, "time (ms),x (m/s²),y,z"),
        parquet(other=[[1, 2]] * 100),
    ],
    ids=["spaces", "padded", "minus", "comment", "footer", "joined", "mg", "ms", "parquet"],
)
def test_other_ways_to_save_it(tmp_path, text):
    assert_holds(read_text(tmp_path, text), TIMES_S, ACCEL_G)


@pytest.mark.parametrize("line", ["{},,0,1", "{},NaN,NaN,NaN", "{},0,n/a,1", ",0,0,1", "{},0"])
def test_an_incomplete_sample_is_left_out(tmp_path, line):
    recording = read_text(tmp_path, with_line(7, line.format(TIMES_S[5])))
    assert_holds(recording, np.delete(TIMES_S, 5), np.delete(ACCEL_G, 5, axis=0))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1.0] * 40 + [None] * 10 + [float("nan")] * 10 + [2.5] * 40, ["1", "", "2.5"]),
        (pl.Series(["a"] * 50 + [" b"] * 50, dtype=pl.Categorical), ["a", "b"]),
        (["CAFÉ", "cafe\u0301.", "café\x00"] + ["café"] * 96 + ["Tea  time"], ["café", "Tea time"]),
        ([None] * 100, [""]),
    ],
)
def test_labels(tmp_path, labels, names):
    assert read_text(tmp_path, parquet(label=labels)).labels.names.tolist() == names


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,980", "12.5"], [1980, 12.5]),
        (["1,980", "12,5"], [1.98, 12.5]),
        (["1.980", "1.234,5", "1 000,5"], [1980, 1234.5, 1000.5]),
    ],
)
def test_a_separator_follows_the_rest_of_its_column(cells, numbers):
    column = table.parse_table("f", "\n".join(["a;b", *cells]).encode(), ["a", "b"]).column("a")
    assert parse_numbers(column).tolist() == numbers


def test_a_separator_with_nothing_to_follow_is_not_guessed():
    column = table.parse_table("f", b"a;b\n12\n1,980", ["a", "b"]).column("a")
    assert "line 3: '1,980' in column 'a' may have a decimal comma" in refusal(parse_numbers, column)


REFUSED = {
    "the file is empty": "\ufeff \n",
    "a header but no samples": "time,x,y,z\n",
    "only one sample": csv_text(TIMES_S[:1], ACCEL_G[:1]),
    "no line near the top names the columns": CLEAN.partition("\n")[2],
    "no column named time or z among 'timestamp', 'x', 'y', 'w'": with_line(1, "timestamp,x,y,w"),
    "columns 2 and 5 are both named x": with_line(1, "time,x,y,z,X (g)"),
    'line 1: not UTF-8 text; save the file as "CSV UTF-8"': CLEAN.encode("utf-16"),
    "line 9: not UTF-8": with_line(9, "é").encode("latin-1"),
    "line 2: more cells than the header has": CLEAN.replace(".", ","),
    "line 9: 'oops' in column 'y' is not a number": with_line(9, "1,0,oops,1"),
    "line 7: 'oops'": 'Title\n\ntime,x,y,z,note\n1,0,0,1,"two\nlines"\n\n2,oops,0,1,\n',
    "line 9: 'inf' in column 'x' is infinite": with_line(9, "1,inf,0,1"),
    "line 9: no wearable measures over 400 g": with_line(9, f"{TIMES_S[7]},0,0,1e300"),
    "line 9: a quotation mark": with_line(9, '1,"0,0,1'),
    "line 52: the time or an axis is empty": csv_text([*TIMES_S[:50], *[""] * 50], ACCEL_G),
    "Parquet file is damaged": parquet()[:-20],
    "row 3: 'oops'": parquet(x=["0", "0", "oops"] + ["0"] * 97),
    "holds lists": parquet(x=[[0.0]] * 100),
    "holds Boolean": parquet(x=[True] * 100),
    "over 200 characters": parquet(label=["a" * 201] * 100),
    "1,000 columns": with_line(1, "time,x,y,z" + ",a" * 2000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_the_cause_is_named(tmp_path, cause):
    message = refusal(read_text, tmp_path, REFUSED[cause])
    assert message.startswith(str(tmp_path / "walk.csv"))
    assert cause in message


def test_what_is_no_file(tmp_path):
    assert "no such file" in refusal(read_recording, tmp_path / "missing.csv")
    assert "a folder" in refusal(read_recording, tmp_path)
    assert "too long" in refusal(read_recording, tmp_path / ("a" * 300))


@pytest.mark.parametrize("content", [CLEAN, parquet()], ids=["csv", "parquet"])
@pytest.mark.parametrize(("module", "limit"), [(sources, "MAX_BYTES"), (table, "MAX_ROWS")])
def test_limits(tmp_path, monkeypatch, content, module, limit):
    monkeypatch.setattr(module, limit, 99)
    assert "over the limit" in refusal(read_text, tmp_path, content)


def test_a_column_of_lists_is_refused_only_if_it_is_read(tmp_path):
    times_s, accel_g = walk()
    frame = pl.DataFrame({"time": times_s, **dict(zip("xyz", accel_g.T, strict=True)), "value": accel_g})
    frame.write_parquet(path := tmp_path / "walk.parquet")
    assert_holds(read_recording(path), times_s, accel_g)
    frame.with_columns(x="value").write_parquet(path)
    assert "column 'x' holds lists" in refusal(read_recording, path)
