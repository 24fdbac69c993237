"""The loop. One thread takes messages, steps the engine, commits what changed, and only then sends it."""

import gc
import logging
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from kinwatch.config import Config
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.readings import (
    AlarmCommand,
    BrokerLink,
    Departure,
    Loss,
    MarkCommand,
    ModeCommand,
    Motion,
    Reading,
)
from kinwatch.domain.time import DAY_S, Now
from kinwatch.engine.wearable import Backpressure
from kinwatch.errors import InputError
from kinwatch.outputs.wording import compose_for_broker
from kinwatch.service.control.handler import ControlHandler
from kinwatch.service.control.socket import ControlServer
from kinwatch.service.delivery.catalogue import BROKER
from kinwatch.service.delivery.dispatcher import Dispatcher
from kinwatch.service.delivery.host import DaemonHost, StoredMemory
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.service.delivery.publisher import Publisher
from kinwatch.service.delivery.states import RoundRobin
from kinwatch.service.delivery.worker import DeliveryWorker
from kinwatch.service.faults import ErrorBoundary, FaultReporter
from kinwatch.service.health import HealthMonitor
from kinwatch.service.incoming.drops import Drops
from kinwatch.service.incoming.inbox import Inbox, Letter, Post
from kinwatch.service.incoming.intake import Intake
from kinwatch.service.incoming.overload import Overload
from kinwatch.service.incoming.sample_intake import SampleIntake
from kinwatch.service.incoming.triage import Triage
from kinwatch.service.mqtt.links import Links
from kinwatch.service.recorder import Recorder
from kinwatch.service.reloader import Reloader
from kinwatch.service.runtime import Runtime, RuntimeBuilder
from kinwatch.service.upkeep import Upkeep
from kinwatch.storage.database import FILE_NAME, Transaction
from kinwatch.storage.last_config import LastConfig, has_run
from kinwatch.storage.retention import Retention
from kinwatch.storage.snapshots import Snapshots
from kinwatch.storage.store import Store
from kinwatch.system import clock
from kinwatch.system.systemd import Notifier
from kinwatch.system.threads import any_dead, supervised

log = logging.getLogger(__name__)

_IDLE_S = 0.25  # the longest wait for a message, and so the delay of a timer
_SWEEP_S = 1.0  # how often escalation and the service's health are looked at
_FEW = 4  # wearers in one step, whose states are shown at once; more wait for their place in the rota
_FLUSH_S = 5.0  # the longest that a stop waits for what is unconfirmed
_LOGGED = ("id", "resident", "kind", "severity", "state")  # of an alarm, as fields of the journal


def _to_show_at_once(readings: Sequence[Reading]) -> set[str]:
    wearers = {each.resident for each in readings if isinstance(each, Motion)}
    others = {each.resident for each in readings if not isinstance(each, Motion | Loss)}
    return others | wearers if len(wearers) <= _FEW else others


class Daemon:
    def __init__(
        self,
        config: Config,
        clocks: Callable[[], Now] = clock.now,
        config_path: Path | None = None,
        mistake: InputError | None = None,
    ) -> None:
        """`mistake` is why `config` is not the file's. Only a first start raises for a part that is broken.

        Nothing is sent or saved before `run`.
        """
        folder = Path(config.state_dir)
        self._clocks = clocks
        self._must_stop = False
        self._link_is_up: bool | None = None  # as the engine was last told
        self._has_stepped = False
        self._handled_s = self._swept_s = self._pruned_s = -math.inf
        self._batch = Transaction()  # for the next commit
        self._notifier = Notifier()
        last, is_first = LastConfig(folder, config_path) if config_path else None, not has_run(folder)
        self._upkeep = upkeep = Upkeep(folder, last, lambda: self._plan)
        self._store = store = Store(folder / FILE_NAME)
        self._retention = Retention(store, folder)
        self._inbox = inbox = Inbox()
        self._troubles = troubles = FaultReporter(config)
        self._guard = guard = ErrorBoundary(troubles)
        self._triage, self._overload = Triage(), Overload(troubles)
        self._publisher = publisher = Publisher(Outbox(BROKER, store))
        self._links = links = Links(
            inbox,
            publisher,
            store,
            lambda: self._plan.showcase.connected(),
            lambda has_resumed: self._samples.connected(clock.monotonic_s(), has_resumed=has_resumed),
        )
        self._dispatcher = dispatcher = Dispatcher(store, inbox)

        planner = RuntimeBuilder(store, publisher, Drops(), guard, clocks, self._host_for)
        self._plan = plan = planner.make(config) if is_first else planner.make_anyway(config, mistake, last)
        self._engine = engine = plan.engine
        self._snapshots = Snapshots(engine, plan.residents, store)
        self._intake = Intake(plan, links, planner.drops, store, guard)
        self._samples = SampleIntake(self._intake, self._triage, store, troubles)
        self._checkup = HealthMonitor(engine, plan, store, inbox, links, publisher, dispatcher, troubles)
        self._reloader = Reloader(
            config_path, planner, self._checkup, self._notifier, self._adopt, upkeep.keep_config
        )
        self._recorder = Recorder(engine, plan.config, self._retention)
        self._desk = ControlHandler(
            self._checkup, self._reloader, self._recorder, self._snapshots, self._handle
        )
        self._control = ControlServer(folder, self._desk.answer)

    def run(self) -> None:
        self._start()
        try:
            while not self._must_stop:
                self._reloader.start_if_wanted()
                self._turn(_IDLE_S)
                with self._guard("recording"):
                    self._recorder.look(has_broker=self._publisher.is_connected)
            self._notifier.stopping()
            self._plan.showcase.stopping()
            self._flush()
            with self._guard("recording"):
                self._recorder.close()
        finally:
            self._upkeep.stop()
            self._control.stop()
            self._links.stop()
            self._store.close()
            self._upkeep.release()

    def stop(self) -> None:
        """Safe in a signal handler, like `reload`."""
        self._must_stop = True

    def reload(self) -> None:
        self._reloader.is_wanted = True

    @property
    def _senders(self) -> list[Publisher | DeliveryWorker]:
        return [self._publisher, *self._dispatcher.couriers.values()]

    def _start(self) -> None:
        self._store.start()
        with self._guard("memory of earlier events"):
            self._snapshots.resume()
        self._follow(self._plan)
        self._upkeep.start(self._control)
        gc.freeze()  # or the collector would walk every resident now and then, while an alarm waits
        self._notifier.ready(self._checkup.status_line())

    def _adopt(self, plan: Runtime) -> None:
        """Between two steps: close the books on the old plan, and go on from them with the new."""
        if self._must_stop:
            raise InputError("kinwatch is stopping")
        gc.unfreeze()  # so that what the old plan held can go
        leavers = self._plan.residents - plan.residents
        self._snapshots.hurry(self._plan.residents)
        self._handle([Departure(resident) for resident in leavers])
        self._plan.retiring.set()
        with self._guard("memory of earlier events"):
            self._snapshots.adopt(plan.engine, plan.residents)
        with self._publisher.renewing():
            self._follow(plan)
            plan.showcase.connected()

    def _follow(self, plan: Runtime) -> None:
        self._plan = self._checkup.plan = plan
        self._link_is_up, self._swept_s, self._pruned_s = None, -math.inf, -math.inf
        self._batch.extend(plan.models.batch)
        self._snapshots.save_roster(self._batch)
        self._troubles.tell_afresh(plan.config)
        self._recorder.follow(plan.config)
        self._intake.follow(plan)
        self._triage.follow(plan.config)
        self._samples.follow(plan.config, clock.monotonic_s())
        self._overload.follow(plan.config, plan.router)
        self._rota = RoundRobin(plan.residents)
        self._dispatcher.follow(plan.config, plan.outputs.destinations, self._clocks(), self._batch)
        self._links.follow(plan.config, plan.router, plan.showcase.topics)
        self._handle([])
        for name, task in plan.outputs.tasks.items():
            supervised(f"task for {name}", task, plan.retiring).start()

    def _turn(self, patience_s: float) -> None:
        post = self._inbox.take(min(patience_s, self._triage.due_in_s(clock.monotonic_s())))
        if post.urgent:  # on their own, so that a press waits for no model
            readings = self._intake.read(post.urgent)
            self._snapshots.hurry(self._intake.with_changed_buttons(readings))
            self._handle(readings, post.urgent)
        readings = self._gather(post)
        if readings or post.had_calls or clock.monotonic_s() - self._handled_s >= patience_s:
            self._handle(readings)

    def _gather(self, post: Post) -> list[Reading]:
        """What was shed, the home's news, and those samples whose turn has come."""
        readings = self._samples.read(post.ordinary, clock.monotonic_s())
        return [*self._overload.lose(post.lost, self._triage.take_lost()), *readings]

    def _handle(self, readings: Sequence[Reading], letters: Sequence[Letter] = ()) -> list[Alarm]:
        now, batch, plan = self._clocks(), self._batch, self._plan
        self._handled_s = clock.monotonic_s()
        strain = self._triage.strain(self._handled_s)
        if is_sweep := now.monotonic_s - self._swept_s >= _SWEEP_S:
            self._swept_s = now.monotonic_s
            self._checkup.run()
            self._overload.report(now.monotonic_s, sheds_notices=strain.sheds_notices)
            self._notifier.status(self._checkup.status_line())
        changes = self._step(readings, now, strain)
        batch.changes += changes
        deliveries = [compose_for_broker(alarm, plan.config.zone) for alarm in changes]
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
        plan.showcase.show_calls(self._dispatcher.hub_calls)
        self._samples.acknowledge_due(clock.monotonic_s())
        touched = _to_show_at_once(readings) | {each.resident for each in changes}
        self._show((touched & plan.residents).union(self._rota.take_due(now.monotonic_s)))
        return changes

    def _step(self, readings: Sequence[Reading], now: Now, strain: Backpressure) -> list[Alarm]:
        changes: list[Alarm] = []
        with self._guard("engine"):
            changes = self._engine.step([*self._link_news(), *readings, *self._troubles.take()], now, strain)
            if not any_dead():
                self._notifier.feed_watchdog()
        for alarm in changes:
            fields = {f"KINWATCH_{name.upper()}": getattr(alarm, name) for name in _LOGGED}
            log.info("%s: %s %s: %s", alarm.id, alarm.kind, alarm.state, alarm.reason, extra=fields)
        self._triage.note(changes)
        self._intake.log_idle_commands(readings, changes)
        self._snapshots.hurry(alarm.resident for alarm in changes)
        for command in (each for each in readings if isinstance(each, ModeCommand | MarkCommand)):
            self._snapshots.hurry([command.resident])
            if isinstance(command, MarkCommand):
                self._intake.log_idle_mark(command, self._engine.context(command.resident).oddities)
        return changes

    def _link_news(self) -> list[BrokerLink]:
        # Every run begins unconnected, so that the engine expects what a subscription brings.
        news = [] if self._has_stepped else [False]
        if self._publisher.is_connected != self._link_is_up:
            news.append(self._publisher.is_connected)
            self._link_is_up = news[-1]
        self._has_stepped = True
        return [BrokerLink(resident, up) for up in news for resident in self._plan.residents]

    def _commit(self, now: Now) -> None:
        """History, outboxes and snapshots go in one transaction, so they cannot disagree."""
        batch, self._batch = self._batch, Transaction()
        for sender in self._senders:
            sender.collect(batch)
        if due := self._snapshots.take_due(now.monotonic_s):
            self._dispatcher.save(now, batch)
            for resident in due:
                with self._guard("saving of what it has learned"):
                    self._snapshots.save(resident, batch)
                    self._samples.save(resident, batch)
        history_days = self._plan.config.history_days
        self._retention.note(self._engine.now, history_days, batch)
        if now.monotonic_s - self._pruned_s >= DAY_S:
            self._pruned_s = now.monotonic_s
            batch.expiry = self._retention.expiry(self._engine.now, history_days)
        if batch:
            self._store.commit(batch)

    def _show(self, residents: Iterable[str]) -> None:
        for resident in residents:
            with self._guard("report of the state"):
                status = self._engine.status(resident)
                self._snapshots.observe(resident, status)
                self._plan.showcase.show_state(resident, status)

    def _flush(self) -> None:
        self._plan.retiring.set()
        self._triage.stop_gathering()
        self._turn(0)
        self._links.stop_buttons()
        deadline_s = clock.monotonic_s() + _FLUSH_S
        self._turn(0)
        while clock.monotonic_s() < deadline_s and any(
            each.outbox and not each.trouble for each in self._senders
        ):
            self._turn(0.05)
        self._snapshots.hurry(self._plan.residents)
        self._commit(self._clocks())

    def _host_for(self, retiring: threading.Event, name: str) -> DaemonHost:
        def obey(command: AlarmCommand) -> object:
            return self._inbox.ask(partial(self._desk.obey, command)).result()

        def report(cause: str | None) -> None:
            if courier := self._dispatcher.couriers.get(name):
                self._inbox.call(partial(courier.report, cause))
            elif cause:
                self._inbox.call(partial(self._troubles.begin, name, cause))
            else:
                self._inbox.call(partial(self._troubles.end, name))

        def overview() -> Future[dict[str, Any]]:
            return self._inbox.ask(self._desk.status)

        memory = StoredMemory(self._store, name)
        return DaemonHost(
            memory, retiring, self._store, obey, report, lambda: self._checkup.health(), overview
        )
