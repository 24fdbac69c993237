"""Outputs that share the daemon's connection to the broker, such as a hub's discovery."""

from collections.abc import Collection, Iterable
from typing import Any, Protocol

from kinwatch.domain.readings import Reading
from kinwatch.inputs.router import Message


class Broker(Protocol):
    """The daemon's connection to the broker, as an `MqttOutput` may use it."""

    @property
    def is_connected(self) -> bool: ...

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        """At QoS 1, and only if the broker is connected."""

    def retain(self, topic: str, payload: bytes) -> None:
        """Sent only if it has changed, and again after each reconnection. Empty removes it."""

    def resend_retained(self) -> None:
        """Send all retained messages again, the residents' states too, in the order of first use."""


class MqttOutput:
    """An output on the broker. It runs on the engine's thread, so it must not block. A raise is a fault."""

    topics: Collection[str] = ()  # to subscribe to; filters with + and # are allowed

    def connected(self, broker: Broker) -> None:
        """After each connection, once subscribed and with the retained messages sent again."""

    def stopping(self, broker: Broker) -> None:
        """As a clean stop begins."""

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        """A message on one of `topics`, never one queued while the daemon was down.

        Commands that it returns go to the engine. A `PayloadError` is logged, and the message dropped.
        """
        return ()

    def state(self, resident: str, message: dict[str, Any], broker: Broker) -> None:
        """A resident's first state and each change of it, as on `kinwatch/<resident>/state`."""

    def tick(self, resident: str, broker: Broker) -> None:
        """Each second, or every few at a site, after the resident's first state."""
