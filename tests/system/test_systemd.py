"""What systemd is told, heard on a datagram socket as systemd would hear it."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from kinwatch.engine import Engine
from kinwatch.system.systemd import Notifier
from support.buttons import button_home, press
from support.commands import call
from support.in_process_home import PIRS, InProcessHome
from support.mosquitto import wait_until

HAS_EXTRA = bool(importlib.util.find_spec("systemd") and importlib.util.find_spec("systemd.journal"))
HIDE_EXTRA = 'import sys; sys.modules["systemd.daemon"] = None\n'
LOG_TWO_LINES = """
import logging
from kinwatch.system.systemd import set_up_logging
set_up_logging()
logging.getLogger("kinwatch").error("one\\ntwo", extra={"KINWATCH_KIND": "fall"})
"""


class Manager:
    def __init__(self, address):
        self.address = address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address.replace("@", "\0", 1) if address.startswith("@") else address)
        self.lines = []
        self._thread = threading.Thread(target=self._hear, daemon=True)
        self._thread.start()

    def close(self):
        self._socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._socket.close()

    def wait_for(self, words, since=0):
        return wait_until(
            lambda: next((line for line in self.lines[since:] if words in line), None),
            lambda: f"{words!r} among {self.lines[since:]}",
        )

    def catch_up(self):
        """Returns how many lines there are, once all that has been sent is among them."""
        since = len(self.lines)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(b"MARK", self._socket.getsockname())
        self.wait_for("MARK", since)
        return len(self.lines)

    def _hear(self):
        while data := self._socket.recv(4096):
            self.lines += data.decode().splitlines()


@pytest.fixture
def manager(tmp_path_factory, monkeypatch, request):
    path = str(tmp_path_factory.mktemp("run") / "notify")
    made = Manager(getattr(request, "param", "") + path)
    monkeypatch.setenv("NOTIFY_SOCKET", made.address)
    monkeypatch.setenv("WATCHDOG_USEC", "200000")
    yield made
    made.close()


def test_it_tells_of_its_start_state_reloads_and_stop(manager, make_daemon, mosquitto, listener):
    daemon = make_daemon(button_home()).start()
    manager.wait_for("READY=1")
    manager.wait_for("STATUS=Watching 1 resident; broker connected; 0 open alarms")
    press(listener)
    manager.wait_for("1 open alarm")

    since, before_us = manager.catch_up(), time.monotonic_ns() // 1000
    daemon.configure("not a config")
    call(daemon, "reload")
    manager.catch_up()
    told = [line for line in manager.lines[since:] if line not in ("WATCHDOG=1", "MARK")]
    assert [line.partition("=")[0] for line in told] == ["RELOADING", "MONOTONIC_USEC", "STATUS", "READY"]
    assert before_us <= int(told[1].partition("=")[2]) <= time.monotonic_ns() // 1000
    assert "RELOAD REFUSED" in told[2]

    mosquitto.stop()
    manager.wait_for("NO BROKER", since)
    manager.wait_for("WATCHDOG=1", manager.catch_up())  # a restart would not bring the broker back
    assert daemon.stop() == 0
    manager.wait_for("STOPPING=1")
    assert "ann" not in " ".join(manager.lines).lower()


def test_the_watchdog_is_fed_only_by_steps_that_succeed(manager, tmp_path, mosquitto, monkeypatch):
    failures = []

    def fail(*_):
        failures.append(time.monotonic())
        raise RuntimeError

    with InProcessHome(tmp_path, mosquitto, button_home() + PIRS):
        manager.wait_for("WATCHDOG=1")
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "step", fail)
            wait_until(lambda: failures, "a failing step")
            since = manager.catch_up()
            wait_until(lambda: failures[-1] - failures[0] > 0.4, "twice the watchdog's time")
            manager.catch_up()
            assert "WATCHDOG=1" not in manager.lines[since:]
        manager.wait_for("WATCHDOG=1", since)


def test_the_death_of_a_thread_that_nothing_restarts_starves_the_watchdog(manager, make_daemon, listener):
    daemon = make_daemon(button_home())
    daemon.start(
        prelude="import signal, threading\n"
        "signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=lambda: 1 / 0).start())"
    )
    manager.wait_for("WATCHDOG=1")
    daemon.process.send_signal(signal.SIGUSR1)
    assert "has failed" in listener.wait_for_alarm(kind="monitor_fault")["reason"]
    assert "ZeroDivisionError" in daemon.log
    since = manager.catch_up()
    time.sleep(0.2)  # four times as long as between feeds
    press(listener)
    manager.catch_up()
    assert "WATCHDOG=1" not in manager.lines[since:]


@pytest.mark.parametrize("manager", ["", "@"], indirect=True, ids=["path", "abstract"])
def test_a_status_stays_one_line_and_another_process_has_its_own_watchdog(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid() + 1))
    notifier = Notifier()
    notifier.feed_watchdog()
    notifier.status("first\nREADY=1")
    manager.catch_up()
    assert manager.lines == ["STATUS=first READY=1", "MARK"]


def test_a_manager_that_does_not_read_holds_nothing_up(tmp_path_factory, monkeypatch):
    path = str(tmp_path_factory.mktemp("run") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as deaf:
        deaf.bind(path)
        notifier = Notifier()
        for number in range(2000):
            notifier.status(str(number))
        assert deaf.recv(100) == b"STATUS=0"


def logged(tmp_path, script, *, is_journal):
    with (tmp_path / "stream").open("w+") as stream:
        stat = os.fstat(stream.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{stat.st_dev}:{stat.st_ino + (not is_journal)}"}
        subprocess.run([sys.executable, "-c", script], stderr=stream, env=environment, check=True)
    return (tmp_path / "stream").read_text()


def test_without_the_extra_each_line_has_its_priority_in_the_journal_alone(tmp_path):
    assert logged(tmp_path, HIDE_EXTRA + LOG_TWO_LINES, is_journal=True) == "<3>one\n<3>two\n"
    assert logged(tmp_path, LOG_TWO_LINES, is_journal=False).endswith(" ERROR one\ntwo\n")


@pytest.mark.skipif(not HAS_EXTRA, reason="needs the `systemd` extra")
def test_with_the_extra_the_journal_gets_fields(tmp_path):
    """The real handler, up to its call of libsystemd, whose socket has a fixed place."""
    divert = "import json, sys, systemd.journal as j; j.sendv = lambda *f: json.dump(f, sys.stderr)\n"
    fields = set(json.loads(logged(tmp_path, divert + LOG_TWO_LINES, is_journal=True)))
    assert {"MESSAGE=one\ntwo", "PRIORITY=3", "SYSLOG_IDENTIFIER=kinwatch", "KINWATCH_KIND=fall"} <= fields
