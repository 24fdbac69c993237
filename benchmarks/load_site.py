"""A care home: Mosquitto, the real daemon on a core of its own, and a carer who times alarms."""

import math
import os
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from load_crowd import Crowd, as_fall, encoded, in_seconds
from material import daily_life, data_dir, trained_bundle
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from kinwatch.domain.saving import Saved, decode
from kinwatch.motion.stream import Stream
from kinwatch.storage.database import FILE_NAME
from kinwatch.storage.model_library import ModelLibrary
from kinwatch.storage.snapshots import SCOPE
from kinwatch.storage.store import Store
from kinwatch_training.datasets.wearables import load_people
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto

_RESIDENT = """
[[residents]]
id = "r{0}"
model = "{1}"
wearables = [{{ name = "phone", topic = "wearables/r{0}", position = "pocket" }}]
sensors = [
  {{ name = "button", kind = "sos", topic = "buttons/r{0}" }},
  {{ name = "hall", kind = "motion", room = "hall", topic = "motion/r{0}" }},
]
"""
_TAPE_S = 1800
_FALLS = 30
_CORES = sorted(os.sched_getaffinity(0))
_OTHER_CORES = _CORES[:-1] or _CORES


@dataclass(frozen=True)
class Stock:
    tape: list[bytes]
    falls: list[list[bytes]]
    bundle: Path  # a personal model, since no starter knows a wearer


def make_stock(folder):
    life = daily_life(data_dir(), _TAPE_S)
    bundle = trained_bundle(life, folder)
    models = ModelLibrary().starter("pocket").bundle.models
    trials = (trial for person in load_people(data_dir(), "sisfall") for trial in person.trials)
    falls = (as_fall(trial.recording.accel_g, models) for trial in trials if trial.label == "fall")
    return Stock(encoded(in_seconds(life.accel_g)), list(islice(filter(None, falls), _FALLS)), bundle)


def cpu_s(pid):
    """Of all its threads, to the nanosecond."""
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


class Carer:
    """Notes when each alarm comes, and ends each emergency at once."""

    def __init__(self, port):
        self.faults = {}  # the reasons of the open ones, by id
        self.fault_count = 0
        self._heard_s = defaultdict(list)
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_message = self._hear
        self._client.connect("127.0.0.1", port)
        self._client.subscribe("kinwatch/+/alarm")
        self._client.loop_start()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def delays_ms(self, calls, kind, patience_s=5.0):
        """Infinite for a call that raised no alarm in time."""
        delays_ms = []
        for call in calls:
            if call.kind == kind:
                waits_s = (at_s - call.sent_s for at_s in self._heard_s[call.resident, kind])
                delays_ms.append(1000 * min((s for s in waits_s if 0 < s < patience_s), default=math.inf))
        return sorted(delays_ms)

    def _hear(self, client, _, message):
        now_s, alarm = time.monotonic(), msgspec.json.decode(message.payload)
        match alarm["kind"], alarm["state"]:
            case ("fall", "suspected") | ("sos", "raised"):
                self._heard_s[alarm["resident"], alarm["kind"]].append(now_s)
                command = msgspec.json.encode({"action": "cancel", "id": alarm["id"]})
                client.publish(f"kinwatch/{alarm['resident']}/command", command)
            case "monitor_fault", "raised":
                self.faults[alarm["id"]] = alarm["reason"]
                self.fault_count += 1
            case "monitor_fault", "resolved":
                self.faults.pop(alarm["id"], None)


@dataclass(frozen=True)
class Site:
    port: int
    daemon: DaemonProcess
    crowd: Crowd
    carer: Carer
    start_s: float  # until the daemon was subscribed

    @property
    def pid(self):
        return self.daemon.process.pid

    def stop_and_count_lost_samples(self):
        """By what the daemon saves of each stream: a gap, however short, begins a new stretch."""
        self.daemon.stop()
        store, lost = Store(self.daemon.state_dir / FILE_NAME), 0
        for number in range(self.crowd.size):
            stream = Stream()
            stream.restore(decode(store.read(f"{SCOPE}r{number}")["phone/stream"], Saved))
            lost += abs(50 * self.crowd.seconds_sent(number) - stream.state.stretch.length)
        return lost


@contextmanager
def on_its_own_core():
    """What is started within this gets the last core. All else keeps to the others."""
    os.sched_setaffinity(0, _CORES[-1:])
    yield
    os.sched_setaffinity(0, _OTHER_CORES)


@contextmanager
def open_site(stock, size):
    config = "".join(_RESIDENT.format(number, stock.bundle) for number in range(size))
    settings = "allow_anonymous true\nmax_queued_messages 20000"  # as in the shipped config
    os.sched_setaffinity(0, _OTHER_CORES)
    with TemporaryDirectory() as name, Mosquitto(Path(name, "broker"), settings) as broker:
        daemon, carer = DaemonProcess(Path(name, "home"), config, broker.port), Carer(broker.port)
        try:
            began_s = time.monotonic()
            with on_its_own_core():
                daemon.start(wait=False)
            daemon.wait_for_log("Connected to the broker")
            start_s = time.monotonic() - began_s
            yield Site(broker.port, daemon, Crowd(broker.port, size, stock.tape, stock.falls), carer, start_s)
        finally:
            daemon.kill()
            carer.close()
