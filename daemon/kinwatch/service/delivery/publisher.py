"""All that goes to the broker. An alarm is sent again and again until the broker confirms it."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.domain.topics import alarm_topic
from kinwatch.service.delivery.outbox import Outbox, OutboxEntry, Sender
from kinwatch.system import clock

log = logging.getLogger(__name__)

_MAX_IN_FLIGHT = 10  # so that an emergency never queues behind many in the client


class Publisher(Sender):
    """Publishes alarms and retained messages, and sends them again after a reconnection."""

    def __init__(self, outbox: Outbox) -> None:
        super().__init__(outbox)
        self._client: Client | None = None
        self._in_flight: dict[int, OutboxEntry] = {}
        self._tests: dict[int, Future[str | None]] = {}
        self._refused: dict[str, str] = {}  # by topic: why
        self._retained: dict[str, bytes] = {}
        self._unclaimed: set[str] = set()

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    @property
    def refusal(self) -> str | None:
        return next(iter(self._refused.values()), None)

    @property
    def fault(self) -> str | None:
        return self.refusal if self._client else "it is not connected"

    def connected(self, client: Client) -> None:
        self._client, self._in_flight, self._tests = client, {}, {}
        self.outbox.recall()
        self.resend_retained()  # a restarted broker may have forgotten them

    def lost(self) -> None:
        self._client = None

    def confirmed(self, client: Client, packet_id: int, reason: ReasonCode) -> None:
        if client is not self._client:
            return
        refusal = f"the broker refuses it ({reason}); check its access list" if reason.is_failure else None
        if test := self._tests.pop(packet_id, None):
            test.set_result(refusal)
        elif entry := self._in_flight.pop(packet_id, None):
            self._answered(entry, refusal)

    def send(self) -> None:
        if self._client:
            room = _MAX_IN_FLIGHT - len(self._in_flight)
            for entry in self.outbox.take(clock.monotonic_s(), room, in_order=True):
                payload = msgspec.json.encode(entry.delivery.message)
                self._in_flight[self._client.publish(_topic(entry), payload, qos=1).mid] = entry

    def test(self, topic: str, payload: bytes) -> Future[str | None]:
        """The result is the cause of its failure."""
        result: Future[str | None] = Future()
        if self._client:
            self._tests[self._client.publish(topic, payload, qos=1).mid] = result
        else:
            result.set_result(self.fault)
        return result

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        if self._client:
            self._client.publish(topic, payload, qos=1, retain=retain)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Whatever is not retained again within this is removed from the broker."""
        self._unclaimed = set(self._retained)
        yield
        for topic in sorted(self._unclaimed):
            self.retain(topic, b"")

    def retain(self, topic: str, payload: bytes) -> None:
        self._unclaimed.discard(topic)
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            if self._client:
                self._client.publish(topic, payload, retain=True)

    def resend_retained(self) -> None:
        if self._client:
            for topic, payload in self._retained.items():
                self._client.publish(topic, payload, retain=True)

    def _answered(self, entry: OutboxEntry, refusal: str | None) -> None:
        topic = _topic(entry)
        if refusal is None:
            self._refused.pop(topic, None)
            self.outbox.remove(entry)
            self.has_worked = True
            return
        if topic not in self._refused:
            log.error("Cannot publish on %r: %s", topic, refusal)
        self._refused[topic] = refusal
        self.outbox.failed(entry, clock.monotonic_s())


def _topic(entry: OutboxEntry) -> str:
    return alarm_topic(entry.delivery.alarms[0].resident)
