"""A real Mosquitto on a free loopback port, and a client that collects what it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from dataclasses import dataclass

import pytest
from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

PATIENCE_S = 30.0  # only a failing test waits this long


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout_s=PATIENCE_S):
    """Poll until `condition()` is true, and return it."""
    deadline_s, pause_s = time.monotonic() + timeout_s, 0.001
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise AssertionError(f"waited {timeout_s:g} s for {what() if callable(what) else what}")
        time.sleep(pause_s)
        pause_s = min(1.5 * pause_s, 0.02)
    return result


def find_mosquitto():
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Mosquitto is not installed")
    return program


class Mosquitto:
    """`settings` are lines of its config. With `persistent`, sessions and retained messages outlive it."""

    def __init__(self, folder, settings="allow_anonymous true", *, persistent=False):
        self._program = find_mosquitto()
        self._process = None
        self._listeners = []
        self.port = free_port()
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nqueue_qos0_messages true\nset_tcp_nodelay true\n"
            "upgrade_outgoing_qos true\n"
            f"persistence {str(persistent).lower()}\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            listener.close()
        self.stop()

    @property
    def log(self):
        return (self.folder / "mosquitto.log").read_text(errors="replace")

    def start(self):
        with (self.folder / "mosquitto.log").open("ab") as log:
            command = [self._program, "-c", self.folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._is_listening, "Mosquitto to listen")

    def stop(self):
        if self._process:
            # Again and again, since it can miss a signal that comes just as it has begun to listen.
            wait_until(
                lambda: self._process.terminate() or self._process.poll() is not None, "Mosquitto to end"
            )
            self._process = None

    def restart(self):
        """Returns once every listener is subscribed again."""
        self.stop()
        for listener in self._listeners:
            listener.subscribed.clear()
        self.start()
        for listener in self._listeners:
            listener.wait_until_subscribed()

    def listen(self, topic="kinwatch/#", **options):
        self._listeners.append(Listener(self.port, topic, **options))
        return self._listeners[-1]

    def retained(self, under=""):
        """The topics that a newcomer is sent."""
        newcomer = self.listen(f"{under}#")
        newcomer.publish(f"{under}end", "")
        newcomer.wait_for(f"{under}end")
        newcomer.close()
        return {each.topic for each in newcomer.heard if each.retained}

    def _is_listening(self):
        assert self._process.poll() is None, f"Mosquitto did not start:\n{self.log}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@dataclass(frozen=True)
class Heard:
    topic: str
    payload: bytes
    retained: bool
    monotonic_s: float
    is_resent: bool  # by the broker, which had no acknowledgement from this listener

    @property
    def json(self):
        return json.loads(self.payload)


class Listener:
    """Collects every message on `topic` in `heard`, and publishes. `prepare` may add a password or TLS."""

    def __init__(self, port, topic="kinwatch/#", *, session=None, prepare=lambda client: None):
        self.heard = []
        self.subscribed = threading.Event()
        self._closed = False
        self._client = Client(CallbackAPIVersion.VERSION2, session or "", clean_session=session is None)
        self._client.reconnect_delay_set(0.05, 0.05)
        self._client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self._client.on_subscribe = lambda *_: self.subscribed.set()
        self._client.on_message = lambda _, __, message: self.heard.append(
            Heard(message.topic, bytes(message.payload), message.retain, time.monotonic(), message.dup)
        )
        prepare(self._client)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        self.wait_until_subscribed()

    def close(self):
        if not self._closed:
            self._closed = True
            self._client.disconnect()
            self._client.loop_stop()

    def wait_until_subscribed(self):
        assert self.subscribed.wait(PATIENCE_S), "the listener could not subscribe"

    def publish(self, topic, payload, *, qos=1, retain=False):
        """Anything but text or bytes is sent as JSON. Returns once the broker has it."""
        if not isinstance(payload, str | bytes):
            payload = json.dumps(payload)
        self._client.publish(topic, payload, qos, retain).wait_for_publish(PATIENCE_S)

    def on(self, topic, since=0):
        """What has come on a topic or filter, from position `since` of `heard`."""
        return [each for each in self.heard[since:] if topic_matches_sub(topic, each.topic)]

    def wait_for(self, topic, accept=lambda heard: True, *, since=0, timeout_s=PATIENCE_S):
        return wait_until(
            lambda: next(filter(accept, self.on(topic, since)), None),
            lambda: f"a message on {topic}; the last were {self.on(topic, since)[-5:]}",
            timeout_s,
        )

    def alarms(self, since=0, **fields):
        """The alarm messages that have these fields, such as `kind="sos", state="raised"`."""
        messages = (each.json for each in self.on("kinwatch/+/alarm", since))
        return [message for message in messages if fields.items() <= message.items()]

    def wait_for_alarm(self, *, since=0, timeout_s=PATIENCE_S, **fields):
        return wait_until(
            lambda: self.alarms(since, **fields),
            lambda: f"an alarm with {fields}; the last were {self.alarms(since)[-5:]}",
            timeout_s,
        )[0]
