"""A brief connection to the broker. It has no will and its own session, so a daemon never notices it."""

import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from kinwatch.config.broker import Mqtt
from kinwatch.inputs.router import Message
from kinwatch.system import clock
from kinwatch.system.mqtt.client import make_client

_TIMEOUT_S = 10.0
_TOPICS_AT_ONCE = 200
_NO_LOGIN = ("Not authorized", "Bad user name or password")


class BrokerError(Exception):
    """The broker cannot be used. The message is one line with the cause and the remedy."""


class BrokerProbe:
    """A client with no thread, whose every call waits for the broker's answer."""

    def __init__(self, settings: Mqtt, client: Client) -> None:
        self.hear: Callable[[Message], object] = lambda _: None
        self._settings = settings
        self.client = client
        self._connect_reason: ReasonCode | None = None
        self._answers: dict[int, list[ReasonCode]] = {}
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.on_subscribe = lambda _, __, mid, reasons, ___: self._answers.update({mid: reasons})
        client.on_unsubscribe = client.on_subscribe
        client.on_publish = lambda _, __, mid, reason, ___: self._answers.update({mid: [reason]})

    def connect(self) -> ReasonCode | None:
        """None if the other end hangs up or says nothing."""
        self.client.connect(self._settings.host, self._settings.port)
        with suppress(BrokerError):
            self.wait(lambda: self._connect_reason is not None, _TIMEOUT_S / 2)
        return self._connect_reason

    def subscribe(self, topics: Iterable[str], qos: int = 0) -> list[str]:
        """Returns those that were refused. Mosquitto refuses none: it just withholds their messages."""
        wanted = list(topics)
        refused: list[str] = []
        for start in range(0, len(wanted), _TOPICS_AT_ONCE):
            some = wanted[start : start + _TOPICS_AT_ONCE]
            _, mid = self.client.subscribe([(topic, qos) for topic in some])
            answers = zip(some, self._answer(mid), strict=False)
            refused += [topic for topic, reason in answers if reason.is_failure]
        return refused

    def publish(self, topic: str, payload: bytes, qos: int = 1) -> bool:
        """False if the broker says that it refuses."""
        return not self._answer(self.client.publish(topic, payload, qos).mid)[0].is_failure

    def wait(self, is_done: Callable[[], bool], for_s: float) -> bool:
        deadline_s = clock.monotonic_s() + for_s
        while not is_done():
            if clock.monotonic_s() >= deadline_s:
                return False
            if self.client.loop(0.05) != MQTTErrorCode.MQTT_ERR_SUCCESS and not is_done():
                raise BrokerError(f"{address(self._settings)} hung up; read the broker's log")
        return True

    def listen(self, for_s: float, is_done: Callable[[], bool] = lambda: False) -> None:
        """Passes each message to `hear`, and shows a progress bar on a terminal."""
        console, start_s = Console(stderr=True), clock.monotonic_s()
        columns = TextColumn("Listening"), BarColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=for_s)
            while (heard_s := clock.monotonic_s() - start_s) < for_s and not is_done():
                bar.update(task, completed=heard_s)
                self.wait(lambda: False, min(0.2, for_s - heard_s))
        # The broker answers in order. So a slow machine still gets all that was sent while it listened.
        self._answer(self.client.unsubscribe("kinwatch/never-subscribed")[1])

    def _answer(self, mid: int | None) -> list[ReasonCode]:
        if mid is None or not self.wait(lambda: mid in self._answers, _TIMEOUT_S):
            raise BrokerError(f"{address(self._settings)} has stopped answering; read the broker's log")
        return self._answers.pop(mid)

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        self._connect_reason = reason

    def _on_message(self, _: Client, __: Any, raw: MQTTMessage) -> None:
        self.hear(Message(raw.topic, bytes(raw.payload), bool(raw.retain)))


def address(settings: Mqtt) -> str:
    return f"{settings.host}:{settings.port}"


@contextmanager
def probing(settings: Mqtt) -> Iterator[BrokerProbe]:
    """Raises `InputError` for a secret or certificate that cannot be read."""
    for protocol in (MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311):
        probe = BrokerProbe(settings, make_client(settings, protocol))
        try:
            reason = probe.connect()
        except (OSError, UnicodeError) as error:
            raise BrokerError(_unreachable(settings, error)) from error
        try:
            if reason is not None and not reason.is_failure:
                yield probe
                return
        finally:
            probe.client.disconnect()
    raise BrokerError(_refused(settings, reason))


def _unreachable(settings: Mqtt, error: Exception) -> str:
    where = address(settings)
    if isinstance(error, ConnectionError) and error.__cause__:  # TLS, which explains itself
        return f"{where}: {error}"
    if isinstance(error, socket.gaierror | UnicodeError):
        return f"the name {settings.host!r} is unknown; correct `host`, or give the broker's address"
    if isinstance(error, ConnectionRefusedError):
        return (
            f"nothing listens at {where}; "
            "start the broker (sudo systemctl start mosquitto), or correct `host` and `port`"
        )
    return f"{where} cannot be reached ({error}); check the network, `host` and `port`"


def _refused(settings: Mqtt, reason: ReasonCode | None) -> str:
    where = address(settings)
    if reason is None:
        return f"{where} does not answer in MQTT; check `port`, and whether it wants `tls` or a `cert_file`"
    if str(reason) not in _NO_LOGIN:
        return f"{where} refuses the connection ({reason}); read the broker's log"
    if settings.username:
        return f"{where} refuses the login of {settings.username!r}; correct `username` and `password`"
    return f"{where} wants a login; give a `username` and a `password`"
