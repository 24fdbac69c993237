"""Letters from the broker to readings: what is stale, resent or unusable goes no further."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from kinwatch.detectors.anomaly_types import AnomalyTypes
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.readings import AlarmCommand, MarkCommand, Reading, SensorReport
from kinwatch.domain.topics import command_topic
from kinwatch.errors import PayloadError
from kinwatch.service.faults import ErrorBoundary
from kinwatch.service.incoming.drops import Drops
from kinwatch.service.incoming.inbox import Letter
from kinwatch.service.mqtt.links import Links
from kinwatch.service.runtime import Runtime
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

_HANDLED = ("service", "handled")
_REMEMBER_S = 60.0  # of running: a broker resends as soon as it is reached, and later reuses its packet ids


class Intake:
    def __init__(self, plan: Runtime, links: Links, drops: Drops, store: Store, guard: ErrorBoundary) -> None:
        self.follow(plan)
        self._links = links
        self._drops = drops
        self._guard = guard
        self._active: dict[tuple[str, str], bool] = {}
        # Presses that raised an alarm, in case the broker did not get their acknowledgement.
        marks = msgspec.json.decode(store.read(_HANDLED[0]).get(_HANDLED[1], b"[]"), type=list[int])
        self._handled_s = dict.fromkeys(marks, time.monotonic())

    def follow(self, plan: Runtime) -> None:
        self._router, self._showcase = plan.router, plan.state_publisher

    def read(self, letters: Iterable[Letter]) -> list[Reading]:
        readings: list[Reading] = []
        for letter in letters:
            with self._guard("reading of messages"):
                readings += self._read_kept(letter) if letter.receipt else self._read_live(letter)
        return readings

    def read_live(self, letter: Letter) -> list[Reading]:
        """For one that is no press or command, whether or not it has a receipt."""
        with self._guard("reading of messages"):
            return self._read_live(letter)
        return []

    def remember(self, letters: Iterable[Letter], batch: Transaction) -> None:
        """Call this with letters that raised an alarm, so that none raises a second."""
        now_s = time.monotonic()
        self._handled_s = {mark: at_s for mark, at_s in self._handled_s.items() if now_s - at_s < _REMEMBER_S}
        self._handled_s |= {letter.mark: now_s for letter in letters if letter.receipt}
        batch.entries[_HANDLED] = msgspec.json.encode(list(self._handled_s))

    def with_changed_buttons(self, readings: Iterable[Reading]) -> set[str]:
        """Residents to save now: a release that was forgotten would hide the next press."""
        residents = set()
        for reading in readings:
            if isinstance(reading, SensorReport) and reading.active is not None:
                if self._active.get((reading.resident, reading.sensor)) != reading.active:
                    residents.add(reading.resident)
                self._active[reading.resident, reading.sensor] = reading.active
        return residents

    def log_idle_commands(self, readings: Iterable[Reading], changes: Sequence[Alarm]) -> None:
        unexplained = Counter(each.id for each in changes)  # several commands for one alarm may share a step
        for command in readings:
            if not isinstance(command, AlarmCommand):
                continue
            unexplained[command.alarm_id] -= 1
            if unexplained[command.alarm_id] < 0:
                error = PayloadError(f"there is no alarm {command.alarm_id} to {command.action}")
                self._drops.add(command.resident, command_topic(command.resident), error)

    def log_idle_mark(self, command: MarkCommand, oddities: AnomalyTypes) -> None:
        if not oddities.find(command.name):
            error = PayloadError(f"{command.name} is no notice of abnormal activity, so nothing is marked")
            self._drops.add(command.resident, command_topic(command.resident), error)

    def _read_live(self, letter: Letter) -> list[Reading]:
        message = letter.message
        readings = self._showcase.hear(message)
        if message.topic not in self._links.button_topics:  # an output's filter may match one too
            readings += self._router.read(message, self._drops.add)
        return readings

    def _read_kept(self, letter: Letter) -> list[Reading]:
        message = letter.message
        if message.topic in self._links.button_topics:
            return [] if self._was_handled(letter) else self._router.read(message, self._drops.add)
        if message.topic in self._links.command_topics and letter.was_queued and message.payload:
            error = PayloadError("it is a stale command, sent while kinwatch was away; send it again")
            self._drops.add(self._router.routes[message.topic][0].resident, message.topic, error)
        return []

    def _was_handled(self, letter: Letter) -> bool:
        if not (letter.receipt and letter.receipt.is_resent):
            return False
        handled_s = self._handled_s.get(letter.mark)
        return handled_s is not None and time.monotonic() - handled_s < _REMEMBER_S
