"""One connection to the broker, kept up for ever by a thread of its own."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from kinwatch.config.broker import Mqtt
from kinwatch.errors import InputError
from kinwatch.system.mqtt.burst_client import BurstClient
from kinwatch.system.mqtt.client import ReportingClient, make_client
from kinwatch.system.mqtt.packets import Publication
from kinwatch.system.threads import note_failure, supervised

log = logging.getLogger(__name__)

_KEEPALIVE_S = 10  # a dead link is given up after twice this, and a press may wait for that
_BACK_OFF_S = (0.25, 5.0)  # short, since the broker is in the house and each second is a blind one
_GOODBYE_S = 2.0
_END_SESSION_S = 5.0
_TRIAL_S = 10.0
# A broker that has no MQTT 5 may misread the greeting, and wait for the rest of it for ever.
_ANSWER_S = {MQTTProtocolVersion.MQTTv5: 3.0, MQTTProtocolVersion.MQTTv311: 20.0}
_MAX_UNACKNOWLEDGED = 65535
_TOPICS_A_PACKET = 500  # a broker hangs up on a packet that is too long


@dataclass(frozen=True)
class Handlers:
    """Called on the network's thread, so each must only hand over."""

    message: Callable[[Client, MQTTMessage], None] | None  # or else `burst`
    connected: Callable[[Client], None]  # and subscribed; publish through this client until `lost`
    lost: Callable[[], None]
    confirmed: Callable[[Client, int, ReasonCode], None] = lambda *_: None  # the broker's answer, by id
    burst: Callable[[Client, list[Publication]], None] | None = None  # all the messages that have come


class PersistentSession(NamedTuple):
    """The broker keeps messages under `client_id`, for this long after a connection ends."""

    client_id: str
    expiry_s: int


class Connection:
    """Each attempt has a new client, so that nothing is left queued in an old one to be sent out of order."""

    def __init__(
        self,
        settings: Mqtt,
        topics: Collection[str],
        handlers: Handlers,
        *,
        will_topic: str | None = None,
        session: PersistentSession | None = None,
        rest_s: float = 0.0,
        purpose: str = "",
    ) -> None:
        """With `session`, the broker keeps messages for it, and each must be acknowledged by hand."""
        self.is_subscribed = False
        self.has_resumed = False  # the broker still had the session
        self.trouble: str | None = None  # why the last attempt failed
        self._settings = settings
        self._topics = set(topics)
        self._listening: Client | None = None
        self._asked: dict[int, list[str]] = {}  # subscriptions that await their answer, by packet id
        self._subscribing = threading.Lock()
        self._says_goodbye = True
        self._handlers = handlers
        self._will_topic = will_topic
        self._session = session
        # The same for each attempt, so that the will of a half-open connection never follows the next one.
        self._client_id = session.client_id if session else f"kinwatch{secrets.token_hex(7)}"
        self._rest_s = rest_s
        self._purpose = purpose and f" for {purpose}"
        self._name = f"connection to the broker{self._purpose}"
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._accepted = False
        self._refusal = ""
        self._thread = supervised(self._name, self._keep_up, self._stopping)

    def start(self) -> None:
        self._thread.start()

    @property
    def is_settled(self) -> bool:
        """Whether it hears each of its topics that the broker allows."""
        return self.is_subscribed and not self._asked

    def listen_to(self, topics: Collection[str]) -> None:
        """With no break for the topics that stay."""
        with self._subscribing:
            earlier, self._topics = self._topics, set(topics)
            if self._listening and self._topics - earlier:
                self._subscribe(self._listening, self._topics - earlier)
            if self._listening:
                for some in _in_packets(earlier - self._topics):
                    self._listening.unsubscribe(some)

    def stop(self, *, goodbye: bool = True, ends_session: bool = False) -> None:
        self._says_goodbye = goodbye
        self._stopping.set()
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join(_GOODBYE_S + 1)
        if ends_session and self._session:
            end_session(self._settings, self._client_id)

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
            options = {"clean_start": False, "properties": _lasting(self._session)}
        client.connect(self._settings.host, self._settings.port, _KEEPALIVE_S, **options)
        client.loop_start()
        if not self._ended.wait(_ANSWER_S[protocol]) and self._accepted:
            self._ended.wait()
        with self._subscribing:
            self.is_subscribed, self._listening, self._asked = False, None, {}
        if self._accepted:
            self._handlers.lost()
        if self._will_topic and self._stopping.is_set() and self._says_goodbye and client.is_connected():
            goodbye = client.publish(self._will_topic, "offline", qos=1, retain=True)  # in place of the will
            if goodbye.rc == 0:
                goodbye.wait_for_publish(_GOODBYE_S)
        client.disconnect()
        client.loop_stop()

    def _client(self, protocol: MQTTProtocolVersion) -> Client:
        message, burst = self._handlers.message, self._handlers.burst
        kind, is_clean = BurstClient if burst else ReportingClient, self._session is None
        client = make_client(self._settings, protocol, self._client_id, kind, is_clean=is_clean)
        assert isinstance(client, ReportingClient)
        client.on_failure = self._on_failure
        if isinstance(client, BurstClient):
            client.on_burst, client.rest_s = self._on_burst, self._rest_s
        if message:
            client.on_message = lambda client, _, raw: message(client, raw)
        client.manual_ack_set(self._session is not None)
        if self._will_topic:
            client.will_set(self._will_topic, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_publish = lambda client, _, mid, reason, __: self._handlers.confirmed(client, mid, reason)
        client.on_disconnect = lambda *_: self._ended.set()
        return client

    def _on_failure(self, error: Exception) -> None:
        note_failure(self._name, error)
        self._ended.set()

    def _on_burst(self, client: Client, burst: list[Publication]) -> None:
        """After a failure each is tried alone. Were it to connect afresh, one might bar the rest for ever."""
        assert self._handlers.burst
        try:
            self._handlers.burst(client, burst)
        except Exception as error:
            note_failure(self._name, error)
            for publication in burst:
                with suppress(Exception):
                    self._handlers.burst(client, [publication])

    def _on_connect(self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, __: Any) -> None:
        if reason.is_failure:
            self._refusal = f"it refused the connection ({reason})"
            self._ended.set()
        else:
            self._accepted, self.has_resumed = True, flags.session_present
            with self._subscribing:
                self._listening = client
                self._subscribe(client, self._topics)
            self._settle(client)  # at once, if it has no topics

    def _subscribe(self, client: Client, topics: Collection[str]) -> None:
        # With no session to resume, acknowledging would save no message, and only slow a flood's reading.
        qos = 0 if self._handlers.burst and not self._session else 1
        for some in _in_packets(topics):
            wishes: list[Any] = [(topic, _options(client, topic, qos)) for topic in some]
            _, packet_id = client.subscribe(wishes)
            if packet_id:
                self._asked[packet_id] = some

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], __: Any) -> None:
        with self._subscribing:
            topics = self._asked.pop(mid, [])
        for topic, reason in zip(topics, reasons, strict=False):
            if reason.is_failure:
                log.error("The broker refuses to pass on %r (%s); check its access list", topic, reason)
        self._settle(client)

    def _settle(self, client: Client) -> None:
        if not (self.is_subscribed or self._asked):
            self.trouble, self.is_subscribed = None, True
            self._handlers.connected(client)

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            where = f"{self._settings.host}:{self._settings.port}{self._purpose}"
            log.warning("No broker at %s: %s; trying again", where, trouble)


def _options(client: Client, topic: str, qos: int) -> SubscribeOptions | int:
    """Unless asked, a broker clears the retain flag of what it passes on live. MQTT 3.1.1 cannot ask."""
    if client.protocol != MQTTProtocolVersion.MQTTv5:
        return qos
    is_command = topic.startswith("kinwatch/") and topic.endswith("/command")
    return SubscribeOptions(qos, retainAsPublished=is_command)


def _in_packets(topics: Collection[str]) -> list[list[str]]:
    ordered = sorted(topics)
    return [ordered[at : at + _TOPICS_A_PACKET] for at in range(0, len(ordered), _TOPICS_A_PACKET)]


def _lasting(session: PersistentSession) -> Properties:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = session.expiry_s
    # Of a backlog that mixes QoS 0 and 1, Mosquitto 2.0 fails to send some of what exceeds this.
    properties.ReceiveMaximum = _MAX_UNACKNOWLEDGED
    return properties


def wait_until(condition: Callable[[], object], patience_s: float) -> None:
    deadline_s = time.monotonic() + patience_s
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.01)


def try_broker(settings: Mqtt, topic: str) -> str | None:
    """Why these settings give no connection, or None if they do."""
    trial = Connection(settings, [topic], Handlers(lambda *_: None, lambda _: None, lambda: None))
    trial.start()
    wait_until(lambda: trial.is_subscribed or trial.trouble, _TRIAL_S)
    cause = None if trial.is_subscribed else trial.trouble or "it does not answer"
    trial.stop()
    return cause


def end_session(settings: Mqtt, client_id: str) -> None:
    """Have the broker forget it. Every broker that has MQTT 5 has 3.1.1 too."""
    answered = threading.Event()
    with suppress(OSError, InputError):
        client = make_client(settings, MQTTProtocolVersion.MQTTv311, client_id, is_clean=True)
        client.on_connect = client.on_disconnect = lambda *_: answered.set()
        client.connect(settings.host, settings.port)
        client.loop_start()
        answered.wait(_END_SESSION_S)
        client.disconnect()
        client.loop_stop()
