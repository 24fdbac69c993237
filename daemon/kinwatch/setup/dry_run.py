"""Builds destinations as the daemon would, to learn whether it could. Nothing is sent or stored."""

import threading
from concurrent.futures import Future
from typing import Any

from kinwatch.config import Config
from kinwatch.config.destinations import Notify
from kinwatch.domain.alarms import AlarmState
from kinwatch.domain.readings import AlarmCommand
from kinwatch.outputs.apprise.notify import build_notify
from kinwatch.outputs.destination import Health, Outputs
from kinwatch.service.delivery.catalogue import build_outputs


class _NoMemory:
    def get(self, key: str) -> None: ...

    def set(self, key: str, value: Any) -> None: ...

    def delete(self, key: str) -> None: ...

    def items(self) -> dict[str, Any]:
        return {}


class _IdleHost:
    memory = _NoMemory()
    stopping = threading.Event()

    def command(self, command: AlarmCommand) -> None: ...

    def alarm_state(self, alarm_id: str) -> AlarmState | None: ...

    def trouble(self, cause: str | None) -> None: ...

    def health(self) -> Health:
        return Health(progressing=False, seeing=False, delivering=False)

    def overview(self) -> Future[dict[str, Any]]:
        return Future()


def try_outputs(config: Config) -> Outputs:
    return build_outputs(config, lambda _: _IdleHost())


def try_notify(settings: Notify) -> None:
    build_notify("notify", "notify", settings, lambda _: _IdleHost())
