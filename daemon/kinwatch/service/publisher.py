"""Alarms and state to the broker. An alarm is kept, and sent again, until the broker confirms it."""

import logging

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)


class Publisher:
    """Used by the engine's thread alone."""

    def __init__(self) -> None:
        self.unconfirmed: list[tuple[str, bytes]] = []  # topic and payload, oldest first
        self._client: Client | None = None
        self._in_flight: dict[int, tuple[str, bytes]] = {}
        self._retained: dict[str, bytes] = {}

    def connected(self, client: Client) -> None:
        self._client, self._in_flight = client, {}
        for message in self.unconfirmed:
            self._send(message)
        for topic, payload in self._retained.items():  # a restarted broker may have forgotten them
            client.publish(topic, payload, retain=True)

    def lost(self) -> None:
        self._client = None

    def confirmed(self, client: Client, mid: int, reason: ReasonCode) -> None:
        if client is not self._client or (message := self._in_flight.pop(mid, None)) is None:
            return
        if reason.is_failure:
            log.error("The broker refuses alarms on %r (%s); check its access list", message[0], reason)
        else:
            self.unconfirmed.remove(message)

    def publish(self, topic: str, payload: bytes) -> None:
        self.unconfirmed.append((topic, payload))
        self._send((topic, payload))

    def retain(self, topic: str, payload: bytes) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            if self._client:
                self._client.publish(topic, payload, retain=True)

    def _send(self, message: tuple[str, bytes]) -> None:
        if self._client:
            self._in_flight[self._client.publish(*message, qos=1).mid] = message
