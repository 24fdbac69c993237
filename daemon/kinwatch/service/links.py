"""The daemon's two connections to the broker.

Buttons and fall sensors have their own, with a persistent session: the broker keeps a press while the daemon
is down, and no flood of samples can push it out of the queue. All else starts afresh with each connection,
so that no command is ever obeyed late.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from paho.mqtt.client import Client

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.inputs.router import Message, Router
from kinwatch.service.broker import Connection, Handlers, wait_until
from kinwatch.service.inbox import Inbox, Lane, Letter, Receipt
from kinwatch.service.mqtt_client import gateway_name
from kinwatch.service.packets import Publication
from kinwatch.service.publisher import Publisher
from kinwatch.service.rate_limit import RateLimit
from kinwatch.topics import command_topic, status_topic

log = logging.getLogger(__name__)

_HANDOVER_S = 10.0


def session_name(config: Config) -> str:
    """With a resident in it, since many a Pi is called raspberrypi, and two would throw each other off."""
    return f"kinwatch-{gateway_name(config.mqtt)}-{config.residents[0].id}"


@dataclass(frozen=True, eq=False)
class _Pair:
    settings: Mqtt
    session: str
    main: Connection
    buttons: Connection

    @property
    def address(self) -> tuple[str, int]:
        return self.settings.host, self.settings.port

    @property
    def status_topic(self) -> str:
        return status_topic(gateway_name(self.settings))

    def has_answer(self) -> bool:
        return all(each.is_settled or each.trouble for each in (self.main, self.buttons))


class Links:
    """Used by the engine's thread, but for `wait_until_settled` and what the network's threads hand over."""

    def __init__(self, inbox: Inbox, publisher: Publisher, on_connected: Callable[[], None]) -> None:
        """`on_connected` runs on the engine's thread, each time that publishing becomes possible."""
        self.command_topics: set[str] = set()
        self.button_topics: set[str] = set()
        self.is_online = False
        self._lanes: dict[str, Lane] = {}  # of the main connection's topics, but for the home's
        self._inbox = inbox
        self._publisher = publisher
        self._on_connected = on_connected
        self._pair: _Pair | None = None
        self._publishing: _Pair | None = None  # the earlier pair, until the new one is connected
        self._handover: threading.Thread | None = None
        self._is_stopping = False

    @property
    def lacks_buttons(self) -> bool:
        pair = self._pair
        return bool(
            pair and pair.main.is_subscribed and not (pair.buttons.is_subscribed or self._is_stopping)
        )

    def follow(self, config: Config, router: Router, extra_topics: Collection[str]) -> None:
        """Connect, or change the subscriptions. New settings get new connections before the old ones end."""
        self.command_topics = {command_topic(resident.id) for resident in config.residents}
        self.button_topics = router.urgent_topics - self.command_topics
        wearables = (each.topic for resident in config.residents for each in resident.wearables)
        self._lanes = dict.fromkeys(wearables, Lane.SAMPLES) | dict.fromkeys(self.command_topics, Lane.URGENT)
        earlier = self._pair
        if earlier is None or (earlier.settings, earlier.session) != (config.mqtt, session_name(config)):
            self._pair = self._make_pair(config)
        assert self._pair is not None
        self._pair.main.listen_to(router.routes.keys() - self.button_topics | set(extra_topics))
        # It hears commands too, but only so that the log can show those that came too late.
        self._pair.buttons.listen_to(self.button_topics | self.command_topics)
        if earlier is None:
            self._pair.main.start()
            self._pair.buttons.start()
        elif self._pair is not earlier:
            arguments = (self._handover, earlier, self._pair)
            self._handover = threading.Thread(target=self._hand_over, args=arguments, daemon=True)
            self._handover.start()

    def wait_until_settled(self) -> None:
        """Until what `follow` began is done, or the broker has proved to be out of reach."""
        if self._handover:
            self._handover.join()
        if pair := self._pair:
            wait_until(pair.has_answer, _HANDOVER_S)

    def stop_buttons(self) -> None:
        """From now on the broker keeps presses for the next start."""
        self._is_stopping = True
        if self._pair:
            self._pair.buttons.stop()

    def stop(self) -> None:
        if self._pair:
            self._pair.main.stop()

    def _make_pair(self, config: Config) -> _Pair:
        call, session = self._inbox.call, session_name(config)
        for_presses = RateLimit()
        for_main = Handlers(
            message=None,
            burst=partial(self._hear, RateLimit()),
            connected=lambda client: call(partial(self._connected, pair, client)),
            lost=lambda: call(partial(self._lost, pair)),
            confirmed=lambda *answer: call(partial(self._publisher.confirmed, *answer)),
        )
        for_buttons = Handlers(
            message=None,
            burst=lambda client, burst: self._hear_buttons(pair.buttons, for_presses, client, burst),
            connected=lambda _: call(self._announce),
            lost=lambda: call(self._announce),
        )
        main = Connection(config.mqtt, (), for_main, will_topic=status_topic(gateway_name(config.mqtt)))
        pair = _Pair(config.mqtt, session, main, Connection(config.mqtt, (), for_buttons, session=session))
        return pair

    def _hand_over(self, last: threading.Thread | None, old: _Pair, new: _Pair) -> None:
        """For a moment a message may come by both pairs, and the engine takes the second for a repeat."""
        if last:
            last.join()
        new.main.start()
        if old.session == new.session:
            old.buttons.stop()  # or each would throw the other off; the broker keeps presses meanwhile
        new.buttons.start()
        wait_until(new.has_answer, _HANDOVER_S)
        old.buttons.stop(end_session=True)
        old.main.stop(goodbye=(old.address, old.status_topic) != (new.address, new.status_topic))
        self._inbox.call(partial(self._announce, again=True))

    def _hear(self, limit: RateLimit, _: Client, burst: list[Publication]) -> None:
        passed, refused = limit.sift(burst, time.monotonic())
        if refused:
            self._inbox.note_floods({each.topic for each in refused})
        for lane, run in groupby(passed, lambda each: self._lanes.get(each.topic, Lane.HOME)):
            self._inbox.put([Letter(_message(each)) for each in run], lane)

    def _hear_buttons(
        self, connection: Connection, limit: RateLimit, client: Client, burst: list[Publication]
    ) -> None:
        was_queued = not connection.is_subscribed
        for topic in {each.topic for each in burst} - self.button_topics - self.command_topics:
            client.unsubscribe(topic)  # the session remembers it from an earlier config
        passed, unwanted = limit.sift(burst, time.monotonic())
        self._inbox.note_floods({each.topic for each in unwanted})
        letters = []
        for each in passed:
            if each.topic in self.command_topics and not was_queued:
                unwanted.append(each)  # the main connection has it too
            else:
                receipt = Receipt(
                    each.packet_id, each.is_resent, partial(client.ack, each.packet_id, each.qos)
                )
                letters.append(Letter(_message(each), receipt, was_queued))
        self._inbox.put(letters, Lane.URGENT)
        for each in unwanted:
            if each.qos:
                client.ack(each.packet_id, each.qos)

    def _connected(self, pair: _Pair, client: Client) -> None:
        if pair is self._pair:
            self._publishing = pair
            self._publisher.connected(client)
            self._on_connected()
            self._announce()

    def _lost(self, pair: _Pair) -> None:
        if pair is self._publishing:
            self._publisher.lost()
            self._announce()

    def _announce(self, *, again: bool = False) -> None:
        pair = self._pair
        if pair is None or self._is_stopping or (self.is_online and self._is_handing_over and not again):
            return
        is_online = self._publisher.is_connected and pair.buttons.is_subscribed
        if is_online != self.is_online or again:
            self.is_online = is_online
            self._publisher.publish(pair.status_topic, b"online" if is_online else b"offline", retain=True)
            if is_online:
                log.info("Connected to the broker at %s:%d", *pair.address)

    @property
    def _is_handing_over(self) -> bool:
        return self._handover is not None and self._handover.is_alive()


def _message(publication: Publication) -> Message:
    return Message(publication.topic, publication.payload, publication.retained)
