"""Rounds of `kill -9` amid failing brokers, links, phones, configs and clocks, and what must hold after them.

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
from contextlib import ExitStack, suppress
from itertools import pairwise

from kinwatch.domain.time import DAY_S
from kinwatch.storage.database import FILE_NAME, reading
from kinwatch.text.language import ENGLISH
from kinwatch_training.simulator.body import Body
from support.buttons import PRESS, button_home, button_topic, send_command
from support.daemon import DaemonProcess
from support.link import Link
from support.mosquitto import Mosquitto, wait_until
from support.motion import payloads, recorded
from support.phone import Phone

_RESIDENTS = ("ann", "bob")
_BUTTONS = 40  # each, and used in turn, so that no press is taken for part of the one before
_CALLS = ("sos", "fall")
_WEARER = "cy"
_WEARABLES = 8  # used in turn too, so that a lost fall and one raised twice do not cancel out
_RECENT = 300  # messages, in which to look for an alarm to answer
_CLOCK_ERRORS_S = (0, 3600, -3600, 2 * 365 * DAY_S, -20 * 365 * DAY_S)
_BAD_CONFIGS = (
    lambda text: text.replace("kind =", "knid =", 1),
    lambda text: text.replace('"sos"', '"sos', 1),
    lambda text: text.replace("phone.url", "fone.url"),
    lambda text: text[: len(text) // 3] + "\0",
    lambda text: "",
)
_ORDER = {"suspected": -1, "raised": 0, "acknowledged": 1, "resolved": 2, "cancelled": 2}

# Imports once and forks for each run, so that a round is spent on the daemon's work and not on Python's.
_LAUNCHER = """
import os, signal, sys, time, pathlib, apprise, kinwatch.service.daemon, kinwatch.cli.serve
apprise.Apprise().add("json://127.0.0.1")
true_time, errors_s = time.time, [0.0]
time.time = lambda: true_time() + errors_s[0]
signal.signal(signal.SIGWINCH, lambda *_: errors_s.reverse())
for line in sys.stdin:
    errors_s[:] = map(float, line.split())
    if not (pid := os.fork()):
        os.dup2(2, 1)
        kinwatch.cli.serve.serve(pathlib.Path(sys.argv[1]))  # `kinwatch run` would start Python afresh
        os._exit(0)
    print(pid, flush=True)
    sys.stdin.readline()
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


class ForkedDaemon(DaemonProcess):
    def __enter__(self):
        with (self.folder / "daemon.log").open("ab") as log:
            command = [sys.executable, "-c", _LAUNCHER, self.config]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True)
        self._pid = None
        return self

    def __exit__(self, *_):
        if self._pid:
            self.stop(signal.SIGKILL)
        self.process.communicate()

    def start(self, *, wait=True, clock_errors_s=(0, 0)):
        """Its wall clock is out by the first, until it jumps to the second."""
        since = len(self.log)
        self._pid = self._ask(*clock_errors_s)
        if wait:
            self.wait_for_log("Connected to the broker", since)

    def jump_clock(self):
        os.kill(self._pid, signal.SIGWINCH)

    def stop(self, how=signal.SIGTERM):
        os.kill(self._pid, how)
        self._pid = None
        return self._ask()

    def _ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


class Wearer:
    """Walks, falls and lies still, again and again, in messages of a second."""

    TABLE = f'\n[[residents]]\nid = "{_WEARER}"\n' + "".join(
        f'[[residents.wearables]]\nname = "band{each}"\ntopic = "wearables/band{each}"\n'
        'position = "waist"\nsilent_after_min = 60\n'
        for each in range(_WEARABLES)
    )

    def __init__(self, listener):
        self.falls = Counter()  # by resident and wearable
        self._listener = listener
        body = Body()
        self._fall = list(payloads(recorded(body.walk(14), body.fall(), body.rest("on the floor", 36))))
        self._impact = max(range(len(self._fall)), key=lambda at: _peak(self._fall[at]))
        self._sent = 0

    def send(self, seconds):
        """Returns how many impacts they held."""
        before = self.falls.total()
        for _ in range(seconds):
            fall, second = divmod(self._sent, len(self._fall))
            turn, number = divmod(fall, _WEARABLES)
            message = {**self._fall[second], "time": turn * len(self._fall) + second}
            self._listener.publish(f"wearables/band{number}", message)
            self.falls[_WEARER, f"band{number}"] += second == self._impact
            self._sent += 1
        return self.falls.total() - before

    def finish(self):
        return self.send(-self._sent % len(self._fall))


def _peak(message):
    return max(x * x + y * y + z * z for x, y, z in message["accel"])


class Chaos:
    def __init__(self, broker, link, phone, daemon, seed):
        self.counts = Counter()
        self.faults = []
        self._broker, self._link, self._phone, self._daemon = broker, link, phone, daemon
        self._listener = broker.listen(session="witness")
        self._wearer = Wearer(self._listener)
        self._random = random.Random(seed)
        self._presses = Counter()  # by resident and button
        self._history = []
        self._config = daemon.config.read_text()

    def begin(self):
        """Before its first start, the broker has no session in which to keep a press."""
        self._daemon.start()
        self._daemon.stop()

    def play_round(self):
        draw = self._random
        self._phone.behaviour = "fails" if draw.random() < 0.3 else "works"
        self.counts["rounds with a failing phone"] += self._phone.behaviour == "fails"
        self.counts["falls while it was down"] += self._wearer.send(draw.randrange(20))
        is_bad, jumps = draw.random() < 0.15, draw.random() < 0.15
        self.counts.update({"starts with a bad config": is_bad, "clock jumps": jumps})
        self._daemon.config.write_text(draw.choice(_BAD_CONFIGS)(self._config) if is_bad else self._config)
        errors_s = draw.sample(_CLOCK_ERRORS_S, 2) if jumps else (0, 0)
        self._daemon.start(wait=draw.random() < 0.8, clock_errors_s=errors_s)
        steps = [(draw.expovariate(50), draw.random(), draw.random()) for _ in range(draw.randint(2, 8))]
        # Half of the kills come just after a step, while the daemon is committing or sending.
        kill_after, kill_s = draw.randrange(len(steps)), draw.uniform(0, draw.choice((0.01, 0.15)))
        killer = threading.Timer(kill_s, self._kill)
        for number, (pause_s, what, which) in enumerate(steps):
            time.sleep(pause_s)
            if jumps and number == kill_after // 2:
                self._daemon.jump_clock()
            if number == kill_after:
                killer.start()
            self._act(what, which)
        killer.join()
        self._link.tell_clients()
        self._check_history()

    def finish(self):
        """All is repaired, and the daemon may deliver what it owes."""
        self._phone.behaviour = "works"
        self._daemon.config.write_text(self._config)
        since = len(self._listener.heard)
        self.counts["falls while it was down"] += self._wearer.finish()
        self._daemon.start()
        try:
            with suppress(AssertionError):  # what is still missing then is named below
                wait_until(self._has_raised_all, "each press and fall")
            wait_until(self._is_drained, "the outboxes to empty", 120)
        finally:
            self._daemon.stop()
        self._listener.publish("kinwatch/witness/end", "")
        self._listener.wait_for("kinwatch/witness/end")
        self._check_history()
        self._check_presses()
        heard = [each.json for each in self._listener.on("kinwatch/+/alarm") if not each.is_resent]
        self._check_broker(list(map(_change, heard)), set(map(_change, self._listener.alarms())))
        self._check_phone()
        self._check_open(since)

    def _act(self, what, which):
        if what < 0.03:
            self._broker.restart()
            self.counts["broker restarts"] += 1
        elif what < 0.07:
            self._link.go_half_open()
            self._press(qos=0)
            self.counts["falls on a half-open link"] += self._wearer.send(int(20 * which))
            self.counts["half-open links"] += 1
            if which < 0.7:  # or else it lasts until the kill
                time.sleep(0.02)
                self._link.tell_clients()
        elif what < 0.3:
            self._press(qos=int(which < 0.5))
        elif what < 0.5:
            self.counts["falls around a kill"] += self._wearer.send(int(25 * which))
        elif recent := self._answerable():
            action = "acknowledge" if what < 0.78 else "resolve" if what < 0.95 else "cancel"
            send_command(self._listener, action, recent[int(which * len(recent))], by="chaos")

    def _press(self, qos):
        number, turn = divmod(self._presses.total(), len(_RESIDENTS))
        self._listener.publish(button_topic(number % _BUTTONS, _RESIDENTS[turn]), PRESS, qos=qos)
        self._listener.publish("witness/behind", "")  # so the broker has it, even at QoS 0
        self._presses[_RESIDENTS[turn], f"button{number % _BUTTONS}"] += 1
        self.counts["presses"] += 1

    def _answerable(self):
        """Not a fall that is only suspected, which an answer would rightly keep from being raised."""
        alarms = self._listener.alarms(max(len(self._listener.heard) - _RECENT, 0), state="raised")
        return list({each["id"]: each for each in alarms}.values())[-6:]

    def _kill(self):
        self.counts["kills"] += 1
        if (status := self._daemon.stop(signal.SIGKILL)) != -signal.SIGKILL:
            self.faults.append(f"the daemon had ended by itself, with status {status}")

    def _has_raised_all(self):
        with reading(self._daemon.state_dir / FILE_NAME) as store:
            return not (self._presses + self._wearer.falls) - _calls(store.changes())

    def _is_drained(self):
        status = json.loads(self._daemon.command("status", "--json").stdout)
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
        # The gaps between so many kills add up to minutes unwatched, which is rightly one alarm each.
        blind = {each.resident: each for each in alarms if each.kind == "sensor_silent"}
        self.counts["alarms of being unwatched"] = len(blind)
        expected = (*_CALLS, "abnormal_motion")  # the last, as an impact may be before it is judged
        others = [each for each in alarms if each.kind not in expected and each not in blind.values()]
        mistakes = [each for each in others if "mistake in its config" in ENGLISH.say(each.reason)]
        if self.counts["starts with a bad config"]:
            self.counts["alarms of a bad config"] = len(mistakes)
            others = [each for each in others if each not in mistakes]
        self.faults += [f"{each.kind} was raised: {ENGLISH.say(each.reason)}" for each in others]
        sent, raised = self._presses + self._wearer.falls, _calls(self._history)
        self.faults += [f"a press or fall of {device} raised no alarm" for device in sent - raised]
        self.faults += [f"{device} has more alarms than presses or falls" for device in raised - sent]
        wrong = (abs(each.wall_s - time.time()) > DAY_S for each in self._history)
        self.counts["changes stamped by a wrong clock"] = sum(wrong)
        self.counts.update(f"committed as {each.state}" for each in self._history)

    def _check_broker(self, told, also_told):
        committed = {(each.id, each.count, each.state) for each in self._history}
        self._compare("the broker", committed, told, also_told)
        steps = defaultdict(list)
        for alarm_id, count, state in told:
            steps[alarm_id].append((count, _ORDER[state]))
        self.faults += [
            f"{key} went back at the broker" for key, each in steps.items() if each != sorted(each)
        ]

    def _check_phone(self):
        """Of calls for help: faults are told sparingly. Only a further call takes one back to raised."""
        raised = {each.id for each in self._history if each.state == "raised" and each.kind in _CALLS}
        changes = [each for each in self._history if each.id in raised and each.state != "suspected"]
        others = {each.id for each in self._history if each.kind not in _CALLS}
        told = [(each.alarm_id, each.state) for each in self._phone.received if each.alarm_id not in others]
        told = [each for each in told if each[0]]  # a digest, which a jump of the clock brings on
        self._compare("the phone", {(each.id, each.state) for each in changes}, told, set())
        steps, calls = defaultdict(list), {each.id: each.count for each in changes}
        for alarm_id, state in told:
            steps[alarm_id].append(_ORDER[state])
        for key, each in steps.items():
            left = [before for before, after in pairwise(each) if after < before]
            if _ORDER["resolved"] in left or len(left) >= calls.get(key, 1):
                self.faults.append(f"{key} went back at the phone")

    def _compare(self, whom, committed, told, also_told):
        self.faults += [f"{whom} never heard of {each}" for each in committed - set(told) - also_told]
        self.faults += [f"{whom} heard of {each}, which was not committed" for each in set(told) - committed]
        self.counts[f"repeats at {whom}"] = len(told) - len(set(told))

    def _check_open(self, since):
        latest = {each.id: each.state for each in self._history}
        states = [
            self._listener.on(f"kinwatch/{each}/state", since)[-1].json for each in (*_RESIDENTS, _WEARER)
        ]
        shown = {alarm["id"]: alarm["state"] for state in states for alarm in state["alarms"]}
        if shown != {key: state for key, state in latest.items() if _ORDER[state] < 2}:
            self.faults.append("the open alarms are not those of the history")


def _change(message):
    return message["id"], message["count"], message["state"]


def _calls(history):
    """By resident and device. A further one joins the open alarm, and is counted in it."""
    latest = {each.id: each for each in history if each.state == "raised" and each.kind in _CALLS}
    calls = Counter()
    for alarm in latest.values():
        calls[alarm.resident, alarm.sensor] += alarm.count
    return calls


def run_chaos(folder, rounds, seed, progress=lambda done: None):
    """Returns the `Chaos`, with its `faults` and `counts`."""
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder / "broker", persistent=True))
        phone = stack.enter_context(Phone())
        link = stack.enter_context(Link(broker.port))
        homes = "".join(button_home(each, _BUTTONS) for each in _RESIDENTS) + Wearer.TABLE
        notify = '[[notify]]\nurl = { file = "phone.url" }\nrepeat_min = 0.5\n'
        daemon = stack.enter_context(ForkedDaemon(folder / "home", homes + notify, link.port))
        (daemon.folder / "phone.url").write_text(phone.url)
        chaos = Chaos(broker, link, phone, daemon, seed)
        chaos.begin()
        for done in range(1, rounds + 1):
            chaos.play_round()
            progress(done)
        chaos.finish()
    return chaos
