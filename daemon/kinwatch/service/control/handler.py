"""Answers the verbs. It runs on their threads, and leaves all that touches state to the engine's."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

import msgspec

from kinwatch.domain.alarms import Alarm
from kinwatch.domain.readings import Command, Reading
from kinwatch.domain.topics import trial_topic
from kinwatch.outputs.messages import alarm_message, iso_time
from kinwatch.outputs.wording import compose_test
from kinwatch.service.control.socket import TEST_PATIENCE_S, Request
from kinwatch.service.delivery.catalogue import BROKER
from kinwatch.service.health import HealthMonitor
from kinwatch.service.recorder import Recorder
from kinwatch.service.reloader import Reloader
from kinwatch.storage.snapshots import Snapshots
from kinwatch.system import clock
from kinwatch.system.mqtt.client import gateway_name

_SAVE_PATIENCE_S = 10.0


@dataclass(frozen=True)
class ControlHandler:
    checkup: HealthMonitor
    reloader: Reloader
    recorder: Recorder
    snapshots: Snapshots
    handle: Callable[[Sequence[Reading]], list[Alarm]]

    def answer(self, request: Request) -> Any:
        inbox = self.checkup.inbox
        if request.ask == "test":
            return _outcomes(inbox.ask(self._start_test).result())
        if request.ask == "reload":
            return {"refusal": self.reloader.reload()}
        if request.ask == "reload models":
            return {"refusal": self.reloader.reload_models()}
        if request.ask == "save":
            is_written = inbox.ask(self._save).result().wait(_SAVE_PATIENCE_S)
            trouble = self.checkup.store.trouble or self.recorder.trouble
            return {"trouble": trouble if is_written else "the disk does not answer"}
        if request.ask == "types":
            return inbox.ask(self._types).result()
        if command := request.alarm or request.mode or request.mark:
            return inbox.ask(lambda: self.obey(command)).result()
        return inbox.ask(self.status).result()

    def obey(self, command: Command) -> dict[str, Any]:
        """On the engine's thread. `state` is None for a resident whom this daemon does not watch."""
        plan = self.checkup.plan
        if command.resident not in plan.residents:
            return {"changes": [], "state": None}
        changes = [alarm_message(alarm, plan.config.zone) for alarm in self.handle([command])]
        return {"changes": changes, "state": plan.showcase.states[command.resident]}

    def status(self) -> dict[str, Any]:
        showcase = self.checkup.plan.showcase
        return {
            **self.checkup.describe(),
            "recording_trouble": self.recorder.trouble,
            "watched_by": showcase.watched_by,
            "residents": dict(showcase.states),
        }

    def _save(self) -> threading.Event:
        self.snapshots.hurry(self.checkup.plan.residents)
        self.handle([])
        return self.recorder.flush()

    def _types(self) -> list[dict[str, Any]]:
        config = self.checkup.plan.config
        return [
            {
                "resident": resident.id,
                "type": each.number,
                "kind": each.kind,
                "what": each.what,
                "count": each.count,
                "last": iso_time(each.last_wall_s, config.zone),
                "alarms": each.alarm_ids,
                "normal": each.is_normal,
                "by": each.by,
            }
            for resident in config.residents
            for each in self.checkup.engine.context(resident.id).oddities.state.types
        ]

    def _start_test(self) -> dict[str, Future[str | None]]:
        config = self.checkup.plan.config
        delivery = compose_test(clock.wall_s(), config.zone)
        payload = msgspec.json.encode({**delivery.message, "text": delivery.body})
        results = {BROKER: self.checkup.publisher.test(trial_topic(gateway_name(config.mqtt)), payload)}
        couriers = self.checkup.dispatcher.couriers
        return results | {name: courier.test(delivery) for name, courier in couriers.items()}


def _outcomes(results: dict[str, Future[str | None]]) -> list[dict[str, Any]]:
    wait(results.values(), TEST_PATIENCE_S)
    silence = f"it did not answer within {TEST_PATIENCE_S:g} seconds"
    causes = {name: result.result() if result.done() else silence for name, result in results.items()}
    return [{"destination": name, "delivered": not cause, "cause": cause} for name, cause in causes.items()]
