"""The real daemon's resident memory, with 50 Hz wearables coming through Mosquitto, sped up."""

import argparse
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import msgspec
from figures import exit_status, figure, progress
from material import daily_life, data_dir, trained_bundle
from meters import megabytes, memory_mb

from support.buttons import button_home, press, wait_for_samples
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto
from support.phone import Phone

_DEVICES = """
[[residents.wearables]]
name = "phone"
topic = "wearables/{0}"
position = "pocket"
[[residents.sensors]]
name = "hall"
kind = "motion"
topic = "motion/{0}"
"""
_IMPORTS = "import numpy, onnxruntime, paho.mqtt.client; print(open('/proc/self/status').read())"
_BURST = 20  # messages sent before waiting for the daemon: a longer queue would be measured too
_FURTHER = 300


class Home:
    """Residents r0, r1, ..., who each send the tape from another place in it."""

    def __init__(self, daemon, listener, tape, residents):
        self.listener = listener
        self._pid, self._tape, self._residents = daemon.process.pid, tape, residents
        self._sent_s = self._markers = 0

    def memory_mb(self, key="VmRSS"):
        return memory_mb(self._pid, key)

    def wear(self, seconds, burst=_BURST):
        slots = [
            (self._sent_s + second, number) for second in range(seconds) for number in range(self._residents)
        ]
        for first in range(0, len(slots), burst):
            for second, number in slots[first : first + burst]:
                accel = self._tape[(second + 97 * number) % len(self._tape)]
                payload = b'{"time": %d, "rate_hz": 50, "accel": %b}' % (second, accel)
                self.listener.publish(f"wearables/r{number}", payload, qos=0)
            self._wait_for_daemon()
        self._sent_s += seconds

    def _wait_for_daemon(self):
        self._markers += 1
        self.listener.heard.clear()
        wait_for_samples(self.listener, "wearables/r0", "motion/r0", self._markers, "r0")
        if faults := self.listener.alarms(kind="monitor_fault"):
            sys.exit(f"the daemon did not do all its work: {faults[0]['reason']}")


@contextmanager
def open_home(tape, residents=1, keys="", tables=""):
    ids = [f"r{number}" for number in range(residents)]
    config = "".join(button_home(id, 1, keys) + _DEVICES.format(id) for id in ids) + tables
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name, "broker")) as broker:
        listener, daemon = (
            broker.listen("kinwatch/r0/#"),
            DaemonProcess(Path(name, "home"), config, broker.port),
        )
        try:
            yield Home(daemon.start(), listener, tape, residents)
        finally:
            daemon.kill()


def one_resident(tape, own, hours):
    imports = subprocess.run([sys.executable, "-c", _IMPORTS], check=True, capture_output=True, text=True)
    floor_mb = megabytes(imports.stdout, "VmRSS")
    figure("Memory of importing NumPy, ONNX Runtime and paho", floor_mb, "MB")
    with open_home(tape) as home:
        home.wear(600)
        figure(
            "The daemon with one resident on starters, against that",
            home.memory_mb() / floor_mb,
            "times",
            at_most=1.4,
            goal=1.2,
        )
    with open_home(tape, keys=own) as home:
        by_hour_mb = []
        for hour in range(1, hours + 1):
            home.wear(3600)
            by_hour_mb.append(home.memory_mb())
            if hour % 4 == 0:
                progress(f"after {hour} hours: {by_hour_mb[-1]:.1f} MB")
        what = f"  on a trained bundle, after {hours} hours of samples"
        figure(what, by_hour_mb[-1] / floor_mb, "times", at_most=1.4, goal=1.2)
        figure("  its peak", home.memory_mb("VmHWM"), "MB", at_most=100)
        figure("  its growth since the first hour", by_hour_mb[-1] - by_hour_mb[0], "MB", at_most=1)
    with Phone() as phone, open_home(tape, keys=own, tables=phone.table()) as home:
        home.wear(600)
        press(home.listener, resident="r0")
        phone.wait_for("called for help")
        figure("  its peak with notifications, after sending one", home.memory_mb("VmHWM"), "MB", at_most=110)


def further_residents(tape):
    progress(f"{_FURTHER} more residents")
    sizes_mb = []
    for residents in (1, 1 + _FURTHER):
        with open_home(tape, residents) as home:
            home.wear(40, burst=residents)
            sizes_mb.append(home.memory_mb())
    each_mb = (sizes_mb[1] - sizes_mb[0]) / _FURTHER
    figure(f"Each of {_FURTHER} further residents on starters", each_mb, "MB", at_most=0.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    hours = parser.parse_args().hours
    life = daily_life(data_dir(), 3600)
    tape = [
        msgspec.json.encode(each.tolist()) for each in life.accel_g.astype(float).round(4).reshape(-1, 50, 3)
    ]
    with tempfile.TemporaryDirectory() as name:
        progress("training a personal bundle")
        one_resident(tape, f"model = '{trained_bundle(life, Path(name))}'", hours)
    further_residents(tape)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
