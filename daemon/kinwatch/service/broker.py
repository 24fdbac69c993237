"""The connection to the broker, kept up for ever by a thread of its own."""

import logging
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.config.broker import Mqtt
from kinwatch.inputs.router import Message
from kinwatch.topics import status_topic

log = logging.getLogger(__name__)

_KEEPALIVE_S = 20
_BACK_OFF_S = (0.25, 5.0)  # short, since the broker is in the house and each second is a blind one
_GOODBYE_S = 2.0


@dataclass(frozen=True)
class Handlers:
    """Called on the network's thread, so each must only hand over."""

    message: Callable[[Message], None]
    connected: Callable[[Client], None]  # and subscribed; publish through this client until `lost`
    lost: Callable[[], None]
    confirmed: Callable[[Client, int, ReasonCode], None]  # the broker's answer to a message, by its id


class Connection:
    """Each attempt has a new client, so that nothing is left queued in an old one to be sent out of order."""

    def __init__(
        self, settings: Mqtt, gateway: str, password: str | None, topics: Collection[str], handlers: Handlers
    ) -> None:
        self._settings = settings
        self._gateway = gateway
        self._password = password
        self._topics = topics
        self._handlers = handlers
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._trouble: str | None = None
        self._accepted = False
        self._refusal = ""
        self._thread = threading.Thread(target=self._keep_up, name="broker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._ended.set()
        self._thread.join(2 * _GOODBYE_S)

    def _keep_up(self) -> None:
        pause_s = _BACK_OFF_S[0]
        while not self._stopping.is_set():
            # A broker that has no MQTT 5 may refuse it, or just hang up.
            accepted = self._session(MQTTProtocolVersion.MQTTv5) or self._session(
                MQTTProtocolVersion.MQTTv311
            )
            if not self._stopping.is_set():
                self._complain("the connection was lost" if accepted else self._refusal)
            pause_s = _BACK_OFF_S[0] if accepted else min(2 * pause_s, _BACK_OFF_S[1])
            self._stopping.wait(pause_s)

    def _session(self, protocol: MQTTProtocolVersion) -> bool:
        """One connection from start to end. Returns whether the broker accepted it."""
        self._ended.clear()
        self._accepted, self._refusal = False, "it hung up"
        if self._stopping.is_set():
            return False
        client = self._client(protocol)
        try:
            client.connect(self._settings.host, self._settings.port, _KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            self._refusal = str(error)
            return False
        client.loop_start()
        self._ended.wait()
        if client.is_connected():  # a clean disconnection sends no will
            goodbye = client.publish(status_topic(self._gateway), "offline", qos=1, retain=True)
            if goodbye.rc == 0:
                goodbye.wait_for_publish(_GOODBYE_S)
        client.disconnect()
        client.loop_stop()
        if self._accepted:
            self._handlers.lost()
        return self._accepted

    def _client(self, protocol: MQTTProtocolVersion) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, protocol=protocol, reconnect_on_failure=False)
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._password)
        client.will_set(status_topic(self._gateway), "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.on_publish = lambda client, _, mid, reason, __: self._handlers.confirmed(client, mid, reason)
        client.on_disconnect = lambda *_: self._ended.set()
        return client

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._refusal = f"it refused the connection ({reason})"
            self._ended.set()
        else:
            self._accepted = True
            client.subscribe([(topic, 1) for topic in self._topics])

    def _on_subscribe(self, client: Client, _: Any, __: int, reasons: list[ReasonCode], ___: Any) -> None:
        for topic, reason in zip(self._topics, reasons, strict=False):
            if reason.is_failure:
                log.error("The broker refuses to pass on %r (%s); check its access list", topic, reason)
        self._trouble = None
        log.info("Connected to the broker at %s:%d", self._settings.host, self._settings.port)
        client.publish(status_topic(self._gateway), "online", qos=1, retain=True)
        self._handlers.connected(client)

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._handlers.message(Message(message.topic, bytes(message.payload), message.retain))

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            log.warning(
                "No broker at %s:%d: %s; trying again", self._settings.host, self._settings.port, trouble
            )
