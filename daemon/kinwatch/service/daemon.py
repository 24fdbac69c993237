"""The loop: messages in, one step of the engine, alarms and state out."""

import logging
import re
import socket
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from kinwatch.clock import Now
from kinwatch.config import Config
from kinwatch.engine import Engine
from kinwatch.errors import InputError
from kinwatch.inputs.readings import Fault, Reading
from kinwatch.inputs.router import Router
from kinwatch.outputs.messages import alarm_message, state_message
from kinwatch.service.broker import Connection, Handlers
from kinwatch.service.drops import Drops
from kinwatch.service.inbox import Inbox
from kinwatch.service.model_files import ModelLibrary
from kinwatch.service.publisher import Publisher
from kinwatch.topics import alarm_topic, state_topic

log = logging.getLogger(__name__)

_IDLE_S = 0.25  # the longest wait for a message, and so the delay of a timer
_SWEEP_S = 1.0  # how often every resident's state is looked at


def read_clocks() -> Now:
    return Now(time.monotonic(), time.time())


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._stopping = False
        self._router = Router(config)
        self._inbox = Inbox()
        self._drops = Drops()
        self._publisher = Publisher()
        self._failures: set[str] = set()
        self._swept_s = 0.0
        self._shed = 0
        library = ModelLibrary()
        models = {resident.id: library.for_resident(resident) for resident in config.residents}
        self._engine = Engine(config, models, read_clocks(), on_error=self._log_failure)
        self._connection = self._connect()

    def run(self) -> None:
        self._connection.start()
        try:
            while not self._stopping:
                self._step()
        finally:
            self._connection.stop()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def _connect(self) -> Connection:
        inbox, publisher, urgent = self._inbox, self._publisher, self._router.urgent_topics
        handlers = Handlers(
            message=lambda message: inbox.put(message, urgent=message.topic in urgent),
            connected=lambda client: inbox.call(partial(publisher.connected, client)),
            lost=lambda: inbox.call(publisher.lost),
            confirmed=lambda *answer: inbox.call(partial(publisher.confirmed, *answer)),
        )
        settings = self._config.mqtt
        gateway = settings.gateway or re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())
        return Connection(
            settings, gateway, _read_password(settings.password_file), self._router.routes, handlers
        )

    def _step(self) -> None:
        messages = self._inbox.take(_IDLE_S)
        readings = [
            reading for message in messages for reading in self._router.read(message, self._drops.add)
        ]
        now = read_clocks()
        alarms = self._engine.step([*readings, *self._overload()], now)
        for alarm in alarms:
            log.info("%s: %s %s: %s", alarm.id, alarm.kind, alarm.state, alarm.reason)
            payload = msgspec.json.encode(alarm_message(alarm, self._config.zone))
            self._publisher.publish(alarm_topic(alarm.resident), payload)
        if now.monotonic_s - self._swept_s >= _SWEEP_S:
            self._swept_s = now.monotonic_s
            self._publish_states(resident.id for resident in self._config.residents)
        else:
            self._publish_states({each.resident for each in readings} | {each.resident for each in alarms})

    def _overload(self) -> list[Reading]:
        if self._inbox.shed == self._shed:
            return []
        self._shed = self._inbox.shed
        reason = "kinwatch gets more messages than it can handle, and has had to skip some."
        return [Fault(resident.id, "overload", reason) for resident in self._config.residents]

    def _publish_states(self, residents: Iterable[str]) -> None:
        for resident in residents:
            state = state_message(
                self._engine.status(resident), self._drops.by_resident[resident], self._config.zone
            )
            self._publisher.retain(state_topic(resident), msgspec.json.encode(state))

    def _log_failure(self, what: str, error: Exception) -> None:
        if what not in self._failures:
            self._failures.add(what)
            log.error("The %s has failed", what, exc_info=error)


def _read_password(file: str | None) -> str | None:
    try:
        return file and Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file}: it cannot be read as text; correct `mqtt.password_file`") from error
