"""One connection to the broker, kept up for ever by a thread of its own."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.config.broker import Mqtt
from kinwatch.errors import InputError
from kinwatch.service.mqtt_client import make_client

log = logging.getLogger(__name__)

_KEEPALIVE_S = 20
_BACK_OFF_S = (0.25, 5.0)  # short, since the broker is in the house and each second is a blind one
_GOODBYE_S = 2.0
# A broker that has no MQTT 5 may misread the greeting, and wait for the rest of it for ever.
_ANSWER_S = {MQTTProtocolVersion.MQTTv5: 3.0, MQTTProtocolVersion.MQTTv311: _KEEPALIVE_S}
_SESSION_EXPIRY_S = 30 * 86400
_MAX_UNACKNOWLEDGED = 65535


@dataclass(frozen=True)
class Handlers:
    """Called on the network's thread, so each must only hand over."""

    message: Callable[[Client, MQTTMessage], None]
    connected: Callable[[Client], None]  # and subscribed; publish through this client until `lost`
    lost: Callable[[], None]
    confirmed: Callable[[Client, int, ReasonCode], None] = lambda *_: None  # the broker's answer, by id


class Connection:
    """Each attempt has a new client, so that nothing is left queued in an old one to be sent out of order."""

    def __init__(
        self,
        settings: Mqtt,
        topics: Sequence[str],
        handlers: Handlers,
        *,
        will_topic: str | None = None,
        session: str | None = None,
    ) -> None:
        """With `session`, the broker keeps messages for it, and each must be acknowledged by hand."""
        self.is_subscribed = False
        self._settings = settings
        self._topics = topics
        self._handlers = handlers
        self._will_topic = will_topic
        self._session = session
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
        self._thread.join(_GOODBYE_S + 1)

    def _keep_up(self) -> None:
        pause_s = _BACK_OFF_S[0]
        while not self._stopping.is_set():
            self._accepted = False
            try:
                self._attempt(MQTTProtocolVersion.MQTTv5)
                if not self._accepted:  # a broker that has no MQTT 5 may refuse it, or just hang up
                    self._attempt(MQTTProtocolVersion.MQTTv311)
            except (OSError, ValueError, InputError) as error:
                self._refusal = str(error)
            if not self._stopping.is_set():
                self._complain("the connection was lost" if self._accepted else self._refusal)
            pause_s = _BACK_OFF_S[0] if self._accepted else min(2 * pause_s, _BACK_OFF_S[1])
            self._stopping.wait(pause_s)

    def _attempt(self, protocol: MQTTProtocolVersion) -> None:
        """One connection from start to end."""
        self._ended.clear()
        self._refusal = "it hung up"
        if self._stopping.is_set():
            return
        client = self._client(protocol)
        options: dict[str, Any] = {}
        if self._session and protocol == MQTTProtocolVersion.MQTTv5:
            options = {"clean_start": False, "properties": _lasting_session()}
        client.connect(self._settings.host, self._settings.port, _KEEPALIVE_S, **options)
        client.loop_start()
        if not self._ended.wait(_ANSWER_S[protocol]) and self._accepted:
            self._ended.wait()
        self.is_subscribed = False
        if self._accepted:
            self._handlers.lost()
        if self._will_topic and self._stopping.is_set() and client.is_connected():
            goodbye = client.publish(self._will_topic, "offline", qos=1, retain=True)  # in place of the will
            if goodbye.rc == 0:
                goodbye.wait_for_publish(_GOODBYE_S)
        client.disconnect()
        client.loop_stop()

    def _client(self, protocol: MQTTProtocolVersion) -> Client:
        client = make_client(self._settings, protocol, self._session)
        client.manual_ack_set(self._session is not None)
        client.suppress_exceptions = True  # or one would end the network's thread, and leave it "connected"
        if self._will_topic:
            client.will_set(self._will_topic, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = lambda client, _, message: self._handlers.message(client, message)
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
        self._trouble, self.is_subscribed = None, True
        self._handlers.connected(client)

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            where = f"{self._settings.host}:{self._settings.port}" + (" for buttons" if self._session else "")
            log.warning("No broker at %s: %s; trying again", where, trouble)


def _lasting_session() -> Properties:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = _SESSION_EXPIRY_S
    # Of a backlog that mixes QoS 0 and 1, Mosquitto 2.0 fails to send some of what exceeds this.
    properties.ReceiveMaximum = _MAX_UNACKNOWLEDGED
    return properties
