"""The daemon as one output sees it, from any thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import msgspec

from kinwatch.domain.alarms import AlarmState
from kinwatch.domain.readings import AlarmCommand
from kinwatch.outputs.destination import Health
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

MEMORY_SCOPE = "memory/"


class StoredMemory:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._scope = MEMORY_SCOPE + name

    def get(self, key: str) -> Any:
        return msgspec.json.decode(self._store.read(self._scope).get(key, b"null"))

    def set(self, key: str, value: Any) -> None:
        self._store.commit(Transaction(entries={(self._scope, key): msgspec.json.encode(value)}))

    def delete(self, key: str) -> None:
        self._store.commit(Transaction(entries={(self._scope, key): None}))

    def items(self) -> dict[str, Any]:
        return {key: msgspec.json.decode(value) for key, value in self._store.read(self._scope).items()}


@dataclass(frozen=True)
class DaemonHost:
    memory: StoredMemory
    stopping: threading.Event
    store: Store
    obey: Callable[[AlarmCommand], object]
    report: Callable[[str | None], None]
    read_health: Callable[[], Health]
    ask_overview: Callable[[], Future[dict[str, Any]]]

    def command(self, command: AlarmCommand) -> None:
        self.obey(command)

    def alarm_state(self, alarm_id: str) -> AlarmState | None:
        alarm = self.store.open_alarm(alarm_id)
        return alarm.state if alarm else None

    def trouble(self, cause: str | None) -> None:
        self.report(cause)

    def health(self) -> Health:
        return self.read_health()

    def overview(self) -> Future[dict[str, Any]]:
        return self.ask_overview()
