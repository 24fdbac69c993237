import zipfile

import numpy as np
import pytest

from kinwatch_training.readers import sources
from kinwatch_training.readers.files import read_recording
from support.recording_files import START_S, assert_holds, csv_text, refusal, walk

G = 9.80665
TIMES_S, ACCEL_G = walk()
GRAVITY_G = np.tile([0, -0.6, 0.8], (len(TIMES_S), 1))
MOTION_G = ACCEL_G - GRAVITY_G
WRIST = "gravityX,gravityY,gravityZ,accelerationX,accelerationY,accelerationZ"


def logged(values, names=None, times_s=TIMES_S):
    """As Sensor Logger writes it, with z first."""
    rows = np.column_stack([times_s - START_S, values if names else values[:, ::-1]])
    return csv_text((times_s * 1e9).astype(np.int64), rows, f"time,seconds_elapsed,{names or 'z,y,x'}")


def phyphox(name="Acceleration ", separator=",", point="."):
    header = ['"Time (s)"', *(f'"{name}{axis} (m/s^2)"' for axis in "xyz")]
    rows = np.column_stack([TIMES_S - START_S, ACCEL_G * G])
    lines = [header, *([f"{value:.9E}".replace(".", point) for value in row] for row in rows)]
    return "\n".join(separator.join(line) for line in lines)


def events(separator=",", point="."):
    text = (
        '"event"|"experiment time"|"system time"|"system time text"\n'
        '"START"|0.000000000E0|1774000000.000|"2026-03-20 10:46:40.000 UTC+01:00"\n'
        '"PAUSE"|5.990000000E0|1774000005.990|"2026-03-20 10:46:45.990 UTC+01:00"\n'
        '"START"|5.990000000E0|1774000105.990|"2026-03-20 10:48:25.990 UTC+01:00"\n'
    )
    return text.replace(".", point).replace("|", separator)


def as_zip(folder, files, prefix=""):
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(prefix + name, text)
    return folder / "export.zip"


def as_zipped_folder(folder, files):
    return as_zip(folder, files, "2026-03-20/")


def as_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def as_first_file(folder, files):
    return as_folder(folder, files) / next(iter(files))


SAVES = [as_zip, as_zipped_folder, as_folder, as_first_file]
SENSOR_LOGGER = {
    "android": {"TotalAcceleration.csv": logged(ACCEL_G * G), "Accelerometer.csv": logged(MOTION_G * G)},
    "ios": {
        "Accelerometer.csv": logged(MOTION_G * G),
        "Gravity.csv": logged(GRAVITY_G[::2] * G, times_s=TIMES_S[::2] + 0.003),
        "TotalAcceleration.csv": "",
    },
    "ios raw": {"AccelerometerUncalibrated.csv": logged(ACCEL_G), "Accelerometer.csv": logged(MOTION_G * G)},
    "android raw": {"AccelerometerUncalibrated.csv": logged(ACCEL_G * G)},
    "apple watch": {"WristMotion.csv": logged(np.c_[GRAVITY_G, MOTION_G], WRIST)},
    "apple watch standardised": {"WristMotion.csv": logged(np.c_[GRAVITY_G, MOTION_G] * G, WRIST)},
    "wear os": {"WatchTotalAcceleration.csv": logged(ACCEL_G * G), "WatchGravity.csv": logged(GRAVITY_G * G)},
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("device", SENSOR_LOGGER)
def test_sensor_logger(tmp_path, device, save):
    files = {**SENSOR_LOGGER[device], "Metadata.csv": "version,device name\n3,phone\n"}
    assert_holds(read_recording(save(tmp_path, files)), TIMES_S, ACCEL_G)


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("dialect", [",.", "\t.", ";.", "\t,", ";,"])
@pytest.mark.parametrize(("file", "name"), [("Raw Data.csv", "Acceleration "), ("Accelerometer.csv", "")])
def test_phyphox_with_a_pause(tmp_path, file, name, dialect, save):
    files = {file: phyphox(name, *dialect), "meta/time.csv": events(*dialect)}
    assert_holds(read_recording(save(tmp_path, files)), TIMES_S + 100 * (TIMES_S >= START_S + 6), ACCEL_G)


def test_phyphox_alone_counts_from_zero(tmp_path):
    assert_holds(read_recording(as_first_file(tmp_path, {"a.csv": phyphox()})), TIMES_S - START_S, ACCEL_G)


REFUSED = {
    "record with Gravity on": {"Accelerometer.csv": logged(MOTION_G * G)},
    "gravity removed": {"renamed.csv": logged(MOTION_G * G)},
    "not the acceleration": {"Gravity.csv": logged(GRAVITY_G * G)},
    "does not cover": {
        "Accelerometer.csv": logged(MOTION_G * G),
        "Gravity.csv": logged(GRAVITY_G * G, times_s=TIMES_S + 60),
    },
    "a phone's and a watch's": SENSOR_LOGGER["android"] | SENSOR_LOGGER["wear os"],
    '"Acceleration with g"': {"Raw Data.csv": phyphox("Linear Acceleration ")},
    "linear acceleration": {"Linear Accelerometer.csv": phyphox("")},
    "when the recording started": {"Raw Data.csv": phyphox(), "meta/time.csv": events().splitlines()[0]},
    "several recordings": {"a/Raw Data.csv": phyphox(), "b/Raw Data.csv": phyphox()},
    "no export of one recording": {"notes.txt": "hello"},
    "spreadsheet": {"[Content_Types].xml": "<Types/>"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_the_cause_is_named(tmp_path, cause):
    assert cause in refusal(read_recording, as_zip(tmp_path, REFUSED[cause]))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-30], lambda data: data[:200] + bytes(50) + data[250:]]
)
def test_a_damaged_zip(tmp_path, damage):
    path = as_zip(tmp_path, SENSOR_LOGGER["android"])
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged" in refusal(read_recording, path)


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 100_000)
    path = as_zip(tmp_path, {"Raw Data.csv": "0" * 1_000_000})
    assert "unpacked, it is over" in refusal(read_recording, path)
