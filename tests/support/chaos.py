"""Rounds of `kill -9`, broker restarts and a failing phone, and what must hold after them.

The seed fixes what is done and when. Where the daemon happens to be at that moment is up to the scheduler.
"""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack

from kinwatch.service.storage.database import FILE_NAME, reading
from support.buttons import PRESS, button_home, button_topic, send_command
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto, wait_until
from support.phone import Phone

_RESIDENTS = ("ann", "bob")
_BUTTONS = 40  # each, and used in turn, so that no press is taken for part of the one before
_ORDER = {"raised": 0, "acknowledged": 1, "resolved": 2, "cancelled": 2}

# Imports once and forks for each run, so that a round is spent on the daemon's work and not on Python's.
_LAUNCHER = """
import os, sys, apprise, kinwatch.service.daemon, kinwatch.cli.main
apprise.Apprise().add("json://127.0.0.1")
for _ in sys.stdin:
    if not (pid := os.fork()):
        os.dup2(2, 1)
        kinwatch.cli.main.main()
    print(pid, flush=True)
    sys.stdin.readline()
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


class ForkedDaemon(DaemonProcess):
    def __enter__(self):
        with (self.folder / "daemon.log").open("ab") as log:
            command = [sys.executable, "-c", _LAUNCHER, "run", "--config", self.config]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True)
        self._pid = None
        return self

    def __exit__(self, *_):
        if self._pid:
            self.stop(signal.SIGKILL)
        self.process.communicate()

    def start(self, *, wait=True):
        since = len(self.log)
        self._pid = self._ask()
        if wait:
            self.wait_for_log("Connected to the broker", since)

    def stop(self, how=signal.SIGTERM):
        os.kill(self._pid, how)
        self._pid = None
        return self._ask()

    def _ask(self):
        print(file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


class Chaos:
    def __init__(self, broker, phone, daemon, seed):
        self.counts = Counter()
        self.faults = []
        self._broker, self._phone, self._daemon = broker, phone, daemon
        self._listener = broker.listen(session="witness")
        self._random = random.Random(seed)
        self._presses = Counter()  # by resident and button
        self._history = []

    def begin(self):
        """Before its first start, the broker has no session in which to keep a press."""
        self._daemon.start()
        self._daemon.stop()

    def play_round(self):
        draw = self._random
        self._phone.behaviour = "fails" if draw.random() < 0.3 else "works"
        self.counts["rounds with a failing phone"] += self._phone.behaviour == "fails"
        self._daemon.start(wait=draw.random() < 0.8)
        steps = [(draw.expovariate(50), draw.random(), draw.random()) for _ in range(draw.randint(2, 8))]
        # Half of the kills come just after a step, while the daemon is committing or sending.
        kill_after, kill_s = draw.randrange(len(steps)), draw.uniform(0, draw.choice((0.01, 0.15)))
        killer = threading.Timer(kill_s, self._kill)
        for number, (pause_s, what, which) in enumerate(steps):
            time.sleep(pause_s)
            if number == kill_after:
                killer.start()
            self._act(what, which)
        killer.join()
        self._check_history()

    def finish(self):
        """All is mended, and the daemon may deliver what it owes."""
        self._phone.behaviour = "works"
        since = len(self._listener.heard)
        self._daemon.start()
        try:
            wait_until(self._is_drained, "the outboxes to empty", 120)
        finally:
            self._daemon.stop()
        self._listener.publish("kinwatch/witness/end", "")
        self._listener.wait_for("kinwatch/witness/end")
        self._check_history()
        self._check_presses()
        heard = [each.json for each in self._listener.on("kinwatch/+/alarm") if not each.is_resent]
        resent = {(each["id"], each["state"]) for each in self._listener.alarms()}
        self._check_told("the broker", [(each["id"], each["state"]) for each in heard], resent)
        self._check_told("the phone", [(each.alarm_id, each.state) for each in self._phone.received], set())
        self._check_open(since)

    def _act(self, what, which):
        if what < 0.03:
            self._broker.restart()
            self.counts["broker restarts"] += 1
        elif what < 0.3:
            number, turn = divmod(self._presses.total(), len(_RESIDENTS))
            self._listener.publish(button_topic(number % _BUTTONS, _RESIDENTS[turn]), PRESS)
            self._presses[_RESIDENTS[turn], f"button{number % _BUTTONS}"] += 1
            self.counts["presses"] += 1
        elif recent := list({each["id"]: each for each in self._listener.alarms()}.values())[-6:]:
            action = "acknowledge" if what < 0.7 else "resolve" if what < 0.93 else "cancel"
            send_command(self._listener, action, recent[int(which * len(recent))], by="chaos")

    def _kill(self):
        self.counts["kills"] += 1
        if (status := self._daemon.stop(signal.SIGKILL)) != -signal.SIGKILL:
            self.faults.append(f"the daemon had ended by itself, with status {status}")

    def _is_drained(self):
        status = json.loads(self._daemon.verb("status", "--json").stdout)
        return not any(each["waiting"] for each in status["destinations"])

    def _check_history(self):
        with reading(self._daemon.state_dir / FILE_NAME, alone=True) as store:
            store.check()
            history = list(store.changes())
        if history[: len(self._history)] != self._history:
            self.faults.append("a change that was committed has gone")
        self._history = history

    def _check_presses(self):
        alarms = [each for each in self._history if each.state == "raised"]
        raised = Counter((each.resident, each.sensor) for each in alarms if each.kind == "sos")
        # The gaps between so many kills add up to minutes unwatched, which is rightly one alarm each.
        blind = {each.resident: each for each in alarms if each.kind == "sensor_silent"}
        self.counts["alarms of being unwatched"] = len(blind)
        others = [each for each in alarms if each.kind != "sos" and each not in blind.values()]
        self.faults += [f"{each.kind} was raised: {each.reason}" for each in others]
        self.faults += [f"a press of {button} raised no alarm" for button in self._presses - raised]
        self.faults += [f"{button} has more alarms than presses" for button in raised - self._presses]
        self.counts.update(f"committed as {each.state}" for each in self._history)

    def _check_told(self, whom, told, also_told):
        committed = {(each.id, each.state) for each in self._history}
        self.faults += [f"{whom} never heard of {each}" for each in committed - set(told) - also_told]
        self.faults += [f"{whom} heard of {each}, which was not committed" for each in set(told) - committed]
        states = defaultdict(list)
        for alarm_id, state in told:
            states[alarm_id].append(_ORDER[state])
        self.faults += [f"{key} went back at {whom}" for key, each in states.items() if each != sorted(each)]
        self.counts[f"repeats at {whom}"] = len(told) - len(set(told))

    def _check_open(self, since):
        latest = {each.id: each.state for each in self._history}
        states = [self._listener.on(f"kinwatch/{each}/state", since)[-1].json for each in _RESIDENTS]
        shown = {alarm["id"]: alarm["state"] for state in states for alarm in state["alarms"]}
        if shown != {key: state for key, state in latest.items() if _ORDER[state] < 2}:
            self.faults.append("the open alarms are not those of the history")


def run_chaos(folder, rounds, seed, progress=lambda done: None):
    """Returns the `Chaos`, with its `faults` and `counts`."""
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder / "broker", persistent=True))
        phone = stack.enter_context(Phone())
        config = "".join(button_home(each, _BUTTONS) for each in _RESIDENTS) + phone.table("repeat_min = 0.5")
        daemon = stack.enter_context(ForkedDaemon(folder / "home", config, broker.port))
        chaos = Chaos(broker, phone, daemon, seed)
        chaos.begin()
        for done in range(1, rounds + 1):
            chaos.play_round()
            progress(done)
        chaos.finish()
    return chaos
