"""The home of tests/fixtures/home.toml: its destinations, its daemon, and its store read by plain SQL.

It knows kinwatch only from outside, so that every version can be run through it.
"""

import json
import shutil
import sqlite3
import zlib
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec
from pysiaalarm import SIAAccount, SIAClient

from support.commands import listed
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto, free_port
from support.outputs import Web
from support.phone import Phone

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUESTIONS = (
    "status",
    "alarms",
    "alarms --all",
    "normal list --resident ann",
    "model list --resident ann",
)

_PRELUDE = """
import socket, time
from apprise.plugins.pushover import NotifyPushover
NotifyPushover.notify_url = "http://{pushover}/1/messages.json"
resolve, wall = socket.getaddrinfo, time.time
def loopback_only(host, *arguments, **options):
    assert host == "127.0.0.1", host
    return resolve(host, *arguments, **options)
socket.getaddrinfo = loopback_only
behind_s = wall() - {wall_s}
time.time = lambda: wall() - behind_s
"""


class StoredHome(ExitStack):
    """Every destination fails until `repair`."""

    def __init__(self, folder):
        super().__init__()
        self.broker = self.enter_context(Mosquitto(folder / "broker"))
        self.phone = self.enter_context(Phone("fails"))
        self.ntfy, self.pushover, self.webhook = (self.enter_context(Web()) for _ in range(3))
        self.signals, self._sia_port, self._centre = [], free_port(), ExitStack()
        self.pressed_token, self.answered_receipt = "", None
        config = (FIXTURES / "home.toml").read_text()
        stand_ins = {"phone": self.phone.url, "ntfy": self.ntfy.address, "webhook": self.webhook.address}
        for name, address in {**stand_ins, "sia": str(self._sia_port)}.items():
            config = config.replace(f"{{{name}}}", address)
        self.daemon = DaemonProcess(folder / "home", config, self.broker.port)
        self.callback(self._centre.close)
        self.callback(self.daemon.kill)
        self.fail()

    def fail(self):
        self.phone.behaviour = "fails"
        self.ntfy.answer = self.pushover.answer = self.webhook.answer = lambda _: (503, {})
        self._centre.close()

    def repair(self):
        self.phone.behaviour = "works"
        self.ntfy.answer = lambda _: (200, {"message": self.pressed_token})
        self.pushover.answer = self._as_pushover
        self.webhook.answer = lambda _: (200, {})
        account = SIAAccount("1234", allowed_timeband=None)  # the daemon's clock is set back
        centre = SIAClient("127.0.0.1", self._sia_port, [account], self.signals.append)
        centre.start(poll_interval=0.01)
        self._centre.callback(centre.stop)

    def restore(self, kept):
        shutil.copytree(kept / "state", self.daemon.state_dir)
        return self

    def start(self, wall_s):
        """With its wall clock set back to `wall_s`, or tokens and history would have expired."""
        self.daemon.start(prelude=_PRELUDE.format(pushover=self.pushover.address, wall_s=wall_s))

    def answers(self):
        """What the commands say, as values by their paths."""
        return dict(flattened({each: listed(self.daemon, *each.split()) for each in QUESTIONS}))

    def _as_pushover(self, call):
        if call.path.endswith("messages.json"):
            rings = call.form["priority"] == "2"
            return 200, {"status": 1} | ({"receipt": f"r{len(self.pushover.calls)}"} if rings else {})
        is_answered = call.path.endswith(f"/{self.answered_receipt}.json")
        return 200, {"status": 1, "acknowledged": int(is_answered), "expired": 0}


def flattened(value, path=""):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flattened(each, f"{path}/{key}")
    else:
        yield path, value


def entries(state_dir):
    """By scope and key, as in "resident/ann sieve"."""
    with closing(sqlite3.connect(f"{(state_dir / 'kinwatch.db').as_uri()}?immutable=1", uri=True)) as store:
        rows = store.execute("SELECT scope, key, value FROM entries ORDER BY scope, key").fetchall()
    return {f"{scope} {key}": _unpacked(zlib.decompress(value)) for scope, key, value in rows}


def values_in(entry):
    """How often it holds each value, whatever its fields are called. Sentences may become codes."""
    values = (value for _, value in flattened(entry) if value is not None)
    return Counter(json.dumps(each) for each in values if not (isinstance(each, str) and " " in each))


def _unpacked(value):
    if isinstance(value, bytes):
        for decode in (msgspec.json.decode, msgspec.msgpack.decode):
            with suppress(ValueError, msgspec.DecodeError):
                if isinstance(inner := decode(value), dict | list):
                    return _unpacked(inner)
        return f"{len(value)}-bytes-{zlib.crc32(value):08x}"
    if isinstance(value, dict):
        return {key: _unpacked(each) for key, each in value.items() if key != "version"}
    return list(map(_unpacked, value)) if isinstance(value, list) else value
