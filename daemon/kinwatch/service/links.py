"""The daemon's two connections to the broker.

Buttons and fall sensors have their own, with a persistent session: the broker keeps a press while the daemon
is down, and no flood of samples can push it out of the queue. All else starts afresh with each connection,
so that no command is ever obeyed late.
"""

import logging
from collections.abc import Callable, Collection
from functools import partial

from paho.mqtt.client import Client, MQTTMessage

from kinwatch.config import Config
from kinwatch.inputs.router import MAX_PAYLOAD_BYTES, Message, Router
from kinwatch.service.broker import Connection, Handlers
from kinwatch.service.inbox import Inbox, Letter, Receipt
from kinwatch.service.mqtt_client import gateway_name, make_client
from kinwatch.service.publisher import Publisher
from kinwatch.topics import command_topic, status_topic

log = logging.getLogger(__name__)


def session_name(config: Config) -> str:
    """With a resident in it, since many a Pi is called raspberrypi, and two would throw each other off."""
    return f"kinwatch-{gateway_name(config.mqtt)}-{config.residents[0].id}"


class Links:
    def __init__(
        self,
        config: Config,
        router: Router,
        extra_topics: Collection[str],
        inbox: Inbox,
        publisher: Publisher,
        on_connected: Callable[[], None],
    ) -> None:
        """`on_connected` runs on the engine's thread, each time that publishing becomes possible."""
        make_client(config.mqtt)  # a secret that cannot be read stops the start
        self.command_topics = {command_topic(resident.id) for resident in config.residents}
        self.button_topics = router.urgent_topics - self.command_topics
        self.is_online = False
        self._settings = config.mqtt
        self._status_topic = status_topic(gateway_name(config.mqtt))
        self._inbox = inbox
        self._publisher = publisher
        self._on_connected = on_connected
        self._is_stopping = False
        handlers = Handlers(
            message=self._hear,
            connected=lambda client: inbox.call(partial(self._connected, client)),
            lost=lambda: inbox.call(self._lost),
            confirmed=lambda *answer: inbox.call(partial(publisher.confirmed, *answer)),
        )
        topics = sorted(router.routes.keys() - self.button_topics | set(extra_topics))
        self._main = Connection(config.mqtt, topics, handlers, will_topic=self._status_topic)
        # It hears commands too, but only so that the log can show those that came too late.
        self._buttons = Connection(
            config.mqtt,
            sorted(self.button_topics | self.command_topics),
            Handlers(
                self._hear_button, lambda _: inbox.call(self._announce), lambda: inbox.call(self._announce)
            ),
            session=session_name(config),
        )

    @property
    def lacks_buttons(self) -> bool:
        return self._main.is_subscribed and not self._buttons.is_subscribed and not self._is_stopping

    def start(self) -> None:
        self._main.start()
        self._buttons.start()

    def stop_buttons(self) -> None:
        """From now on the broker keeps presses for the next start."""
        self._is_stopping = True
        self._buttons.stop()

    def stop(self) -> None:
        self._main.stop()

    def _hear(self, _: Client, raw: MQTTMessage) -> None:
        message = _message(raw)
        self._inbox.put(Letter(message), urgent=message.topic in self.command_topics)

    def _hear_button(self, client: Client, raw: MQTTMessage) -> None:
        if raw.topic not in self.button_topics and raw.topic not in self.command_topics:
            client.unsubscribe(raw.topic)  # the session remembers it from an earlier config
        receipt = Receipt(raw.mid, bool(raw.dup), partial(client.ack, raw.mid, raw.qos))
        self._inbox.put(Letter(_message(raw), receipt, not self._buttons.is_subscribed), urgent=True)

    def _connected(self, client: Client) -> None:
        self._publisher.connected(client)
        self._on_connected()
        self._announce()

    def _lost(self) -> None:
        self._publisher.lost()
        self._announce()

    def _announce(self) -> None:
        is_online = self._publisher.is_connected and self._buttons.is_subscribed
        if is_online != self.is_online and not self._is_stopping:
            self.is_online = is_online
            self._publisher.publish(self._status_topic, b"online" if is_online else b"offline", retain=True)
            if is_online:
                log.info("Connected to the broker at %s:%d", self._settings.host, self._settings.port)


def _message(raw: MQTTMessage) -> Message:
    """One byte too many is enough for it to be refused, and a huge one must not push others out."""
    return Message(raw.topic, bytes(raw.payload[: MAX_PAYLOAD_BYTES + 1]), bool(raw.retain))
