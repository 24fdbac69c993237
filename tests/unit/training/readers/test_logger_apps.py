"""Physics Toolbox, MetaBase and Polar Sensor Logger, in the layouts that their versions write."""

import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from kinwatch.errors import InputError
from kinwatch_training.readers.files import read_recording

BERLIN = ZoneInfo("Europe/Berlin")
START_S = datetime(2026, 3, 2, 22, 59, 55, tzinfo=UTC).timestamp()  # 5 s before midnight there
ELAPSED_S = np.arange(600) / 50
ACCEL_G = np.round([0, -0.6, 0.8] + 0.2 * np.sin(np.outer(ELAPSED_S, [7, 11, 13])), 3)
METAWEAR = "A_MetaWear_2026-03-02T23.59.55.000_C42732BE255C_{}_50.000Hz_1.4.4.csv"
POLAR = "Polar_H10_1A2B3C4D_20260302_235955_{}.txt"


def local(elapsed_s, form="%Y-%m-%dT%H:%M:%S.%f"):
    return datetime.fromtimestamp(START_S + elapsed_s, BERLIN).strftime(form)[:-3]


def lines(header, rows, separator=","):
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)]) + "\n"


def toolbox(stamp=lambda s: f"{s:.3f}", header="time,gFx,gFy,gFz,TgF", accel_g=ACCEL_G):
    return lines(header, ([stamp(s), *g, 1.0] for s, g in zip(ELAPSED_S, accel_g, strict=True)))


def metawear(first="epoch (ms),time (01:00)", unit="g"):
    header = f"{first},elapsed (s)," + ",".join(f"{axis}-axis ({unit})" for axis in "xyz")
    rows = ([round(1000 * (START_S + s)), local(s), s, *g] for s, g in zip(ELAPSED_S, ACCEL_G, strict=True))
    return lines(header, rows)


def polar(phone=local, sensor_s=ELAPSED_S, unit="mg"):
    header = "Phone timestamp;sensor timestamp [ns];" + ";".join(f"{axis} [{unit}]" for axis in "XYZ")
    rows = (
        [phone(s), 599616 * 10**12 + round(1e9 * own_s), *np.round(1000 * g).astype(int)]
        for s, own_s, g in zip(ELAPSED_S, sensor_s, ACCEL_G, strict=True)
    )
    return lines(header, rows, ";")


def read(folder, text, name="file.csv"):
    (folder / name).write_text(text)
    return read_recording(folder / name, BERLIN)


def assert_whole(recording, start_s, accel_g=ACCEL_G):
    np.testing.assert_allclose(recording.times_s - start_s, ELAPSED_S, atol=1e-4)
    np.testing.assert_allclose(recording.accel_g, accel_g, atol=1e-6)


LAYOUTS = {
    "toolbox": (toolbox(), 0),
    "toolbox with comments": ("# sensor:g_force\n# Requested Sample Rate: 50 Hz\n" + toolbox(), 0),
    "toolbox in Norway": ("\n" + toolbox().translate(str.maketrans(",.-", ";,\N{MINUS SIGN}")), 0),
    "toolbox on iOS": (toolbox(lambda s: local(s, "%Y-%m-%d %H:%M:%S.%f") + "0"), START_S),
    "toolbox by the clock": (toolbox(lambda s: local(s, "%H:%M:%S:%f")), 86395),
    "toolbox by a 12-hour clock": (toolbox(lambda s: local(s + 3600, "%I:%M:%S:%f")), 46795),
    "metawear": (metawear(), START_S),
    "metawear with epoc": (metawear("epoc (ms),timestamp (+0100)"), START_S),
    "metawear with a wrong zone": (metawear("epoch (ms),time (-13:00)"), START_S),
    "polar": (polar(), START_S),
    "polar with no date": (polar(lambda s: local(s, "%H:%M:%S.%f")), 86395),
    "polar whose clock is set": (polar(sensor_s=ELAPSED_S + 2e8 * (ELAPSED_S > 7)), START_S),
    "polar whose clock is reset": (polar(sensor_s=ELAPSED_S + 5000 * (ELAPSED_S < 7)), START_S),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_is_read_as_it_was_exported(tmp_path, layout):
    text, start_s = LAYOUTS[layout]
    assert_whole(read(tmp_path, text), start_s)


def test_polars_samples_are_spaced_by_the_sensor_however_they_reach_the_phone(tmp_path):
    recording = read(tmp_path, polar(lambda s: local(np.ceil(s) + 0.2 * np.sin(np.ceil(s)))))
    assert_whole(recording, recording.times_s[0])
    assert recording.times_s[0] == pytest.approx(START_S, abs=1)


@pytest.mark.parametrize("mark", ",.")
def test_milli_g_that_a_spreadsheet_gave_thousands_separators(tmp_path, mark):
    assert ";1000\n" in polar()
    assert_whole(read(tmp_path, polar().replace(";1000\n", f";1{mark}000\n")), START_S)


def among_other_sensors(every=1):
    rows = [[-0.01, 0, 0, 0, 0.3], [-0.005, 0, 0, 0, 0.2]]
    for at, s in enumerate(ELAPSED_S):
        rows += ([round(s + later_s, 3), *ACCEL_G[at - at % every], at] for later_s in (0, 0, 0.001, 0.009))
    return lines("time,gFx,gFy,gFz,wx", rows)


def test_rows_that_toolbox_wrote_for_other_sensors_are_no_samples(tmp_path):
    assert_whole(read(tmp_path, among_other_sensors()), 0)


def test_a_phone_that_lies_quite_still_leaves_no_gap(tmp_path):
    accel_g = ACCEL_G.copy()
    accel_g[100:500] = 0, 0, 1
    assert_whole(read(tmp_path, toolbox(accel_g=accel_g)), 0, accel_g)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", toolbox(header="time,ax (m/s^2),ay (m/s^2),az (m/s^2),aT (m/s^2)"), "g-Force Meter"),
        ("b.csv", among_other_sensors(every=10), "the rate is 5 Hz"),
        ("c.csv", toolbox(lambda s: "soon" if s == 1 else local(s, "%H:%M:%S:%f")), "line 52: 'soon'"),
        (METAWEAR.format("Gyroscope"), metawear(unit="deg/s"), "with Accelerometer in its name"),
        (METAWEAR.format("Gravity"), metawear(), "with Accelerometer in its name"),
        (POLAR.format("MAGN"), polar(unit="G"), "ends in _ACC.txt"),
        (POLAR.format("HR"), "Phone timestamp;HR [bpm]\n2026-03-02T23:59:55.000;61\n", "ends in _ACC.txt"),
    ],
    ids=lambda value: value[:10],
)
def test_what_is_not_usable_acceleration_is_named(tmp_path, name, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text, name)


@pytest.mark.parametrize(
    "files",
    [
        {METAWEAR.format("Accelerometer"): metawear(), METAWEAR.format("Gyroscope"): metawear(unit="deg/s")},
        {POLAR.format("ACC"): polar(), POLAR.format("GYRO"): polar(unit="dps")},
    ],
)
def test_the_acceleration_is_found_in_a_folder_or_a_zip(tmp_path, files):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
            (tmp_path / name).write_text(text)
    for path in (tmp_path, tmp_path / "export.zip"):
        assert_whole(read_recording(path, BERLIN), START_S)
