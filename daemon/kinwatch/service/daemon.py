"""The loop. One thread takes messages, steps the engine, commits what changed, and only then sends it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kinwatch.alarms.alarm import Alarm
from kinwatch.clock import DAY_S, Now
from kinwatch.config import Config
from kinwatch.engine import Engine
from kinwatch.inputs.readings import AlarmCommand, BrokerLink, ModeCommand, Reading
from kinwatch.inputs.router import Router
from kinwatch.outputs.catalogue import BROKER, build_outputs
from kinwatch.outputs.wording import compose_for_broker
from kinwatch.service.checkup import Checkup
from kinwatch.service.control import ControlServer
from kinwatch.service.courier import Courier
from kinwatch.service.database import FILE_NAME, Batch
from kinwatch.service.desk import Desk
from kinwatch.service.dispatcher import Dispatcher
from kinwatch.service.drops import Drops
from kinwatch.service.guard import Guard
from kinwatch.service.host import DaemonHost, StoredMemory, start_task
from kinwatch.service.inbox import Inbox, Letter
from kinwatch.service.intake import Intake
from kinwatch.service.links import Links
from kinwatch.service.model_fallback import choose_models
from kinwatch.service.outbox import Outbox
from kinwatch.service.publisher import Publisher
from kinwatch.service.showcase import Showcase
from kinwatch.service.snapshots import Snapshots
from kinwatch.service.state_dir import claim
from kinwatch.service.store import Store
from kinwatch.service.troubles import Troubles

log = logging.getLogger(__name__)

_IDLE_S = 0.25  # the longest wait for a message, and so the delay of a timer
_SWEEP_S = 1.0  # how often escalation, the service's health and every resident's state are looked at
_FLUSH_S = 5.0  # the longest that a stop waits for what is unconfirmed


def read_clocks() -> Now:
    return Now(time.monotonic(), time.time())


class Daemon:
    def __init__(self, config: Config, clocks: Callable[[], Now] = read_clocks) -> None:
        """Raises `InputError` for whatever should stop the start. Nothing is sent or saved before `run`."""
        folder = Path(config.state_dir)
        self._config = config
        self._clocks = clocks
        self._residents = {resident.id for resident in config.residents}
        self._must_stop = False
        self._link_is_up: bool | None = None  # as the engine was last told
        self._stopping = threading.Event()
        self._swept_s = self._pruned_s = -math.inf
        self._batch = Batch()  # for the next commit
        self._lock = claim(folder)
        self._store = store = Store(folder / FILE_NAME)
        self._inbox = inbox = Inbox()
        self._troubles = troubles = Troubles(self._residents)
        self._guard = guard = Guard(troubles)

        models = choose_models(config, store, self._batch)
        self._engine = engine = Engine(config, models.by_resident, clocks(), on_error=guard.log)
        self._snapshots = Snapshots(engine, self._residents, store)

        router, drops = Router(config), Drops()
        self._publisher = publisher = Publisher(Outbox(BROKER, store))
        self._showcase = showcase = Showcase(config, publisher, drops, guard)
        self._links = links = Links(config, router, showcase.topics, inbox, publisher, showcase.connected)
        self._intake = Intake(router, links, showcase, drops, store, guard)
        self._outputs = build_outputs(config, self._host_for)
        self._dispatcher = dispatcher = Dispatcher(config, self._outputs.destinations, store, inbox)
        self._senders: list[Publisher | Courier] = [publisher, *dispatcher.couriers.values()]
        self._checkup = Checkup(
            engine, self._residents, models.fallen_back, store, inbox, links, publisher, dispatcher, troubles
        )
        self._desk = Desk(config, self._checkup, showcase, self._handle)
        self._control = ControlServer(folder, self._desk.answer)

    def run(self) -> None:
        self._start()
        try:
            while not self._must_stop:
                self._turn(_IDLE_S)
            self._flush()
        finally:
            self._control.stop()
            self._links.stop()
            self._store.close()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._must_stop = True

    def _start(self) -> None:
        self._store.start()
        with self._guard("memory of earlier events"):
            self._snapshots.resume()
        self._dispatcher.resume(self._clocks(), self._batch)
        self._handle([])
        self._control.start()
        self._links.start()
        for courier in self._dispatcher.couriers.values():
            courier.start()
        for name, task in self._outputs.tasks.items():
            start_task(name, task, self._stopping)

    def _turn(self, patience_s: float) -> None:
        urgent, ordinary = self._inbox.take(patience_s)
        if urgent:  # on their own, so that a press waits for no model
            readings = self._intake.read(urgent)
            self._snapshots.hurry(self._intake.with_changed_buttons(readings))
            self._handle(readings, urgent)
        self._handle(self._intake.read(ordinary))

    def _handle(self, readings: Sequence[Reading], letters: Sequence[Letter] = ()) -> list[Alarm]:
        now, batch = self._clocks(), self._batch
        if is_sweep := now.monotonic_s - self._swept_s >= _SWEEP_S:
            self._swept_s = now.monotonic_s
            self._checkup.run()
        changes = self._step(readings, now)
        batch.changes += changes
        deliveries = [compose_for_broker(alarm, self._config.zone) for alarm in changes]
        for delivery in deliveries:
            self._publisher.outbox.add(delivery, batch)
        if changes or is_sweep:
            with self._guard("escalation"):
                self._dispatcher.note(changes, now, batch)
        if changes and letters:
            self._intake.remember(letters, batch)
        self._commit(now)

        for sender in self._senders:
            sender.send()
        for letter in letters:
            if letter.receipt:
                letter.receipt.acknowledge()
        self._showcase.show_alarms([delivery.message for delivery in deliveries])
        touched = {each.resident for each in readings} | {each.resident for each in changes}
        self._show(self._residents if is_sweep else touched & self._residents)
        return changes

    def _step(self, readings: Sequence[Reading], now: Now) -> list[Alarm]:
        changes: list[Alarm] = []
        with self._guard("engine"):
            changes = self._engine.step([*self._link_news(), *readings, *self._troubles.take()], now)
        for alarm in changes:
            log.info("%s: %s %s: %s", alarm.id, alarm.kind, alarm.state, alarm.reason)
        self._intake.log_idle_commands(readings, changes)
        self._snapshots.hurry(alarm.resident for alarm in changes)
        self._snapshots.hurry(each.resident for each in readings if isinstance(each, ModeCommand))
        return changes

    def _link_news(self) -> list[BrokerLink]:
        if self._publisher.is_connected == self._link_is_up:
            return []
        self._link_is_up = self._publisher.is_connected
        return [BrokerLink(resident, self._link_is_up) for resident in self._residents]

    def _commit(self, now: Now) -> None:
        """History, outboxes and snapshots go in one transaction, so they cannot disagree."""
        batch, self._batch = self._batch, Batch()
        for sender in self._senders:
            sender.collect(batch)
        if due := self._snapshots.take_due(now.monotonic_s):
            self._dispatcher.save(now, batch)
            for resident in due:
                with self._guard("saving of what it has learned"):
                    self._snapshots.save(resident, batch)
        if now.monotonic_s - self._pruned_s >= DAY_S:
            self._pruned_s = now.monotonic_s
            batch.prune_before_wall_s = now.wall_s - self._config.history_days * DAY_S
        if batch:
            self._store.commit(batch)

    def _show(self, residents: set[str]) -> None:
        for resident in residents:
            with self._guard("report of the state"):
                status = self._engine.status(resident)
                self._snapshots.observe(resident, status)
                self._showcase.show_state(resident, status)

    def _flush(self) -> None:
        self._stopping.set()
        self._turn(0)
        self._links.stop_buttons()
        deadline_s = time.monotonic() + _FLUSH_S
        self._turn(0)
        while time.monotonic() < deadline_s and any(
            each.outbox and not each.trouble for each in self._senders
        ):
            self._turn(0.05)
        self._snapshots.hurry(self._residents)
        self._commit(self._clocks())

    def _host_for(self, name: str) -> DaemonHost:
        def obey(command: AlarmCommand) -> object:
            return self._inbox.ask(partial(self._desk.obey, command)).result()

        def report(cause: str | None) -> None:
            if courier := self._dispatcher.couriers.get(name):
                self._inbox.call(partial(courier.report, cause))

        memory = StoredMemory(self._store, name)
        return DaemonHost(memory, self._stopping, self._store, obey, report, lambda: self._checkup.health())
