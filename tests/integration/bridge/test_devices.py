"""The programs for the devices themselves, run on this machine against stand-ins for their hardware."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from kinwatch.inputs.wearable import parse_wearable
from kinwatch_bridge.decoders.lines import LineDecoder

HERE = Path(__file__).parent
DEVICES = HERE.parents[2] / "firmware_bridge/devices"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def motion_g(duration_s):
    return np.random.default_rng(0).uniform(-7.9, 7.9, (50 * duration_s, 3))


def test_the_bangle_app_sends_what_the_decoder_reads():
    accel_g = motion_g(70)
    is_connected = np.arange(len(accel_g)) // 100 % 5 > 0
    script = [[*sample, up] for sample, up in zip(accel_g.tolist(), is_connected.tolist(), strict=True)]
    command = [program("node"), HERE / "bangle.js", DEVICES / "banglejs/kinwatch.boot.js"]
    sent = subprocess.run(command, input=json.dumps(script).encode(), capture_output=True, check=True).stdout

    decoder = LineDecoder()
    samples = [each for at in range(0, len(sent), 20) for each in decoder.decode(sent[at : at + 20])]

    heard = np.flatnonzero(is_connected)[1:]  # a connection's first line is not trusted
    np.testing.assert_allclose([sample.accel_g for sample in samples], accel_g[heard], atol=6e-4)
    np.testing.assert_allclose([sample.time_s for sample in samples], (heard + 1) / 50)
    assert decoder.battery_percent == 64


@pytest.fixture(scope="module")
def run_sketch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("esp32")
    for header in ("M5Unified.h", "MQTT.h", "WiFi.h", "esp_timer.h"):
        (folder / header).write_text('#include "board.h"\n')
    sketch = DEVICES / "esp32/kinwatch_wearable/kinwatch_wearable.ino"
    flags = "-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{folder}", f"-I{HERE / 'esp32'}"
    subprocess.run([program("g++"), *flags, "-x", "c++", sketch, "-o", folder / "sketch"], check=True)

    def run(accel_g, away_s):
        """Which samples came, by their times."""
        result = subprocess.run(
            [folder / "sketch"],
            input="\n".join(f"{x} {y} {z}" for x, y, z in accel_g).encode(),
            env={"AWAY_FROM_S": str(away_s[0]), "AWAY_UNTIL_S": str(away_s[1])},
            capture_output=True,
            check=True,
        )
        messages, batteries = zip(*map(parse_wearable, result.stdout.splitlines()), strict=True)
        numbers = np.round(50 * np.concatenate([each.times_s for each in messages])).astype(int) - 1
        np.testing.assert_allclose(
            np.concatenate([each.accel_g for each in messages]), accel_g[numbers], atol=6e-4
        )
        assert set(batteries) == {73}
        return numbers.tolist()

    return run


def test_the_sketch_loses_only_failed_readings_through_an_outage(run_sketch):
    accel_g = motion_g(100)
    accel_g[:50] = -16  # the longest message
    accel_g[[333, 1000, 1001]] = np.nan
    assert run_sketch(accel_g, away_s=(30, 90)) == sorted(set(range(5000)) - {333, 1000, 1001})


def test_the_sketch_keeps_the_newest_two_minutes(run_sketch):
    numbers = run_sketch(motion_g(240), away_s=(30, 220))
    assert numbers[-6000:] == list(range(6000, 12000))
    assert 50 * 60 not in numbers
