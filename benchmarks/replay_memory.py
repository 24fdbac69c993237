"""The peak memory of `replay` and `report` for 20 hours of motion against 2, in each of its forms."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from functools import partial

import msgspec
import numpy as np
import polars as pl
from figures import figure, progress, run_parts
from material import START_S, daily_life, data_dir
from meters import megabytes

from kinwatch_training.recordings import WearableRecording
from support.motion import payloads, write_csv

HOURS = (2, 20)
CONFIG = '[[residents]]\nid = "ann"\nwearables = [{ name = "phone", topic = "phone", position = "pocket" }]\n'
# The kernel's figure for a child, `ru_maxrss`, would start from the size of this process.
MEASURED = """
import atexit, pathlib, runpy, sys
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
runpy.run_module("kinwatch", run_name="__main__")
"""


def one_csv(life, folder):
    return [write_csv(life, folder / "life.csv")]


def one_parquet_file(life, folder):
    pl.read_csv(one_csv(life, folder)[0]).write_parquet(folder / "life.parquet")
    return [folder / "life.parquet"]


def hourly_files(life, folder):
    hours = len(life.times_s) // (50 * 3600)
    pieces = map(WearableRecording, np.split(life.times_s, hours), np.split(life.accel_g, hours))
    return [
        write_csv(each, folder / f"{datetime.fromtimestamp(each.times_s[0], UTC):%Y%m%dT%H%M%SZ}.csv")
        for each in pieces
    ]


def an_export(life, folder):
    wearable = {"name": "phone", "position": "pocket", "folder": "ann/motion/phone"}
    (folder / wearable["folder"]).mkdir(parents=True)
    hourly_files(life, folder / wearable["folder"])
    start, end = (datetime.fromtimestamp(at_s, UTC).isoformat() for at_s in (START_S, life.times_s[-1]))
    ann = {"id": "ann", "start": start, "end": end, "wearables": [wearable]}
    manifest = {"format": 1, "time": end, "timezone": "UTC", "residents": [ann]}
    (folder / "export.json").write_text(json.dumps(manifest))
    (folder / "alarms.jsonl").touch()
    return [folder]


def a_capture(life, folder):
    with (folder / "capture.jsonl").open("wb") as file:
        for each in payloads(WearableRecording(life.times_s, life.accel_g.astype(float).round(3))):
            line = {"tst": each["time"] + 1, "topic": "phone", "payload": msgspec.json.encode(each).decode()}
            file.write(msgspec.json.encode(line) + b"\n")
    return [folder / "capture.jsonl"]


def peak_mb(*arguments):
    command = [sys.executable, "-c", MEASURED, *arguments]
    return megabytes(subprocess.run(command, check=True, capture_output=True, text=True).stderr, "VmHWM")


def compare(write, scratch):
    form, config = write.__name__.replace("_", " "), scratch / "kinwatch.toml"
    config.write_text(CONFIG)
    peaks_mb = {"replay": [], "report": []}
    for hours in HOURS:
        progress(f"{hours} hours as {form}")
        (folder := scratch / f"{write.__name__}-{hours}").mkdir()
        given = [*write(daily_life(data_dir(), 3600 * hours), folder), "--config", config]
        peaks_mb["replay"].append(peak_mb("replay", *given))
        peaks_mb["report"].append(peak_mb("report", *given, "--out", f"{folder}.html"))
    for command, (short_mb, long_mb) in peaks_mb.items():
        what = f"`{command}` of {form}: 20 hours ({long_mb:.0f} MB) against 2 ({short_mb:.0f} MB)"
        figure(what, long_mb / short_mb, "times", at_most=2)


if __name__ == "__main__":
    forms = (one_csv, one_parquet_file, hourly_files, an_export, a_capture)
    sys.exit(run_parts(__doc__, {each.__name__: partial(compare, each) for each in forms}))
