"""The daemon's three connections to the broker.

Buttons and fall sensors have their own, with a persistent session: the broker keeps a press while the daemon
is down, and no flood of samples can push it out of the queue. Wearables have their own too, with a session
that outlasts a restart. All else starts afresh with each connection, so that no command is ever obeyed late.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import Client

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.domain.time import DAY_S, MINUTE_S
from kinwatch.domain.topics import command_topic, status_topic
from kinwatch.inputs.router import Router
from kinwatch.service.delivery.publisher import Publisher
from kinwatch.service.incoming.inbox import Inbox
from kinwatch.service.incoming.reception import Reception
from kinwatch.service.mqtt import sessions
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store
from kinwatch.system.mqtt.client import gateway_name
from kinwatch.system.mqtt.connection import Connection, Handlers, PersistentSession, wait_until
from kinwatch.system.mqtt.packets import Publication
from kinwatch.system.threads import supervised

log = logging.getLogger(__name__)

_HANDOVER_S = 10.0
_LULL_S = 1.0  # MQTT does not say when the last of a backlog has come
_REST_S = 0.02  # between reads of samples
_KEEP_PRESSES_S = round(30 * DAY_S)
_KEEP_SAMPLES_S = round(10 * MINUTE_S)  # older movement would be taken for a sign of life now


@dataclass(frozen=True, eq=False)
class _Trio:
    settings: Mqtt
    session: str
    main: Connection
    samples: Connection
    buttons: Connection

    @property
    def address(self) -> tuple[str, int]:
        return self.settings.host, self.settings.port

    @property
    def status_topic(self) -> str:
        return status_topic(gateway_name(self.settings))

    def has_answer(self) -> bool:
        return all(each.is_settled or each.trouble for each in (self.main, self.samples, self.buttons))


class Links:
    """Used by the engine's thread, but for `wait_until_settled` and what the network's threads hand over."""

    def __init__(
        self,
        inbox: Inbox,
        publisher: Publisher,
        store: Store,
        on_connected: Callable[[], None],
        on_samples_connected: Callable[[bool], None],
    ) -> None:
        """Both run on the engine's thread: each time that publishing becomes possible, and each time that
        wearables are heard again, with whether the broker has kept their session.
        """
        self.sample_topics: set[str] = set()
        self.command_topics: set[str] = set()
        self.button_topics: set[str] = set()
        self.is_online = False
        self._inbox = inbox
        self._store = store
        self._tags: sessions.Tags | None = None
        self._publisher = publisher
        self._on_connected = on_connected
        self._on_samples_connected = on_samples_connected
        self._trio: _Trio | None = None
        self._publishing: _Trio | None = None  # the earlier trio, until the new one is connected
        self._handover: threading.Thread | None = None
        self._is_stopping = False

    @property
    def lacks_buttons(self) -> bool:
        trio = self._trio
        return bool(
            trio and trio.main.is_subscribed and not (trio.buttons.is_subscribed or self._is_stopping)
        )

    def follow(self, config: Config, router: Router, extra_topics: Collection[str]) -> None:
        """Connect, or change the subscriptions. New settings get new connections before the old ones end."""
        self.command_topics = {command_topic(resident.id) for resident in config.residents}
        self.button_topics = router.urgent_topics - self.command_topics
        wearables = {each.topic for each in config.wearables}
        self.sample_topics = wearables - router.urgent_topics
        tags = self._tags = self._tags or self._settle_tags(config)
        earlier = self._trio
        if earlier is None or earlier.settings != config.mqtt:
            self._trio = self._make_trio(config, tags.secret)
        assert self._trio is not None
        self._trio.main.listen_to(router.routes.keys() - self.button_topics - wearables | set(extra_topics))
        self._trio.samples.listen_to(self.sample_topics)
        # It hears commands too, but only so that the log can show those that came too late.
        self._trio.buttons.listen_to(self.button_topics | self.command_topics)
        if earlier is None:
            self._trio.main.start()
            self._trio.samples.start()
            self._trio.buttons.start()
            if tags.guessable:
                client_id = sessions.buttons_id(config.mqtt, tags.guessable)
                supervised("connection for buttons", partial(self._take_over, config.mqtt, client_id)).start()
        elif self._trio is not earlier:
            hand_over = partial(self._hand_over, self._handover, earlier, self._trio)
            self._handover = threading.Thread(target=hand_over, name="change of broker", daemon=True)
            self._handover.start()

    def wait_until_settled(self) -> None:
        """Until what `follow` began is done, or the broker has proved to be out of reach."""
        if self._handover:
            self._handover.join()
        if trio := self._trio:
            wait_until(trio.has_answer, _HANDOVER_S)

    def stop_buttons(self) -> None:
        """From now on the broker keeps presses for the next start."""
        self._is_stopping = True
        if self._trio:
            self._trio.buttons.stop()

    def stop(self) -> None:
        self._is_stopping = True
        if self._trio:
            self._trio.samples.stop()
            self._trio.main.stop()

    def _settle_tags(self, config: Config) -> sessions.Tags:
        tags = sessions.Tags.of(config, self._store.read(sessions.SCOPE))
        self._save_tag(sessions.GUESSABLE_TAG, tags.guessable)
        self._save_tag(sessions.TAG, tags.secret)
        return tags

    def _save_tag(self, key: str, tag: str | None) -> None:
        self._store.commit(Transaction(entries={(sessions.SCOPE, key): tag.encode() if tag else None}))

    def _take_over(self, settings: Mqtt, client_id: str) -> None:
        """Hear the presses that the broker holds under a guessable id, and then end that session."""
        reception, heard_s = Reception(self._inbox, self), [time.monotonic()]

        def hear(client: Client, burst: list[Publication]) -> None:
            reception.hear_buttons(client, burst, was_queued=False)
            heard_s[0] = time.monotonic()

        def note_connected(_: Client) -> None:
            heard_s[0] = time.monotonic()

        def is_ready() -> bool:
            return old.is_subscribed and bool(self._trio and self._trio.buttons.is_subscribed)

        handlers = Handlers(None, note_connected, lambda: None, burst=hear)
        old = Connection(
            settings, (), handlers, session=PersistentSession(client_id, _KEEP_PRESSES_S), purpose="buttons"
        )
        old.start()
        while not (is_ready() or self._is_stopping):
            time.sleep(0.05)
        if old.has_resumed:
            wait_until(lambda: time.monotonic() - heard_s[0] > _LULL_S, _HANDOVER_S)
        # The engine's thread answers between two turns, so what it has taken is committed.
        while not self._is_stopping and self._inbox.ask(self._inbox.has_urgent).result():
            pass
        is_done = is_ready() and not self._is_stopping
        old.stop(ends_session=is_done)
        if is_done:
            self._save_tag(sessions.GUESSABLE_TAG, None)

    def _make_trio(self, config: Config, tag: str) -> _Trio:
        call = self._inbox.call
        buttons_session = PersistentSession(sessions.buttons_id(config.mqtt, tag), _KEEP_PRESSES_S)
        samples_session = PersistentSession(sessions.samples_id(config.mqtt, tag), _KEEP_SAMPLES_S)
        home, samples, presses = (Reception(self._inbox, self) for _ in range(3))
        for_main = Handlers(
            message=None,
            burst=home.hear_home,
            connected=lambda client: call(partial(self._connected, trio, client)),
            lost=lambda: call(partial(self._lost, trio)),
            confirmed=lambda *answer: call(partial(self._publisher.confirmed, *answer)),
        )
        for_samples = Handlers(
            message=None,
            burst=lambda *heard: samples.hear_samples(*heard, was_queued=not trio.samples.is_subscribed),
            connected=lambda _: call(partial(self._samples_connected, trio.samples.has_resumed)),
            lost=lambda: call(self._announce),
        )
        for_buttons = Handlers(
            message=None,
            connected=lambda _: call(self._announce),
            lost=lambda: call(self._announce),
            burst=lambda *heard: presses.hear_buttons(*heard, was_queued=not trio.buttons.is_subscribed),
        )
        trio: _Trio = _Trio(
            config.mqtt,
            buttons_session.client_id,
            main=Connection(config.mqtt, (), for_main, will_topic=status_topic(gateway_name(config.mqtt))),
            samples=Connection(
                config.mqtt, (), for_samples, session=samples_session, rest_s=_REST_S, purpose="wearables"
            ),
            buttons=Connection(config.mqtt, (), for_buttons, session=buttons_session, purpose="buttons"),
        )
        return trio

    def _hand_over(self, last: threading.Thread | None, old: _Trio, new: _Trio) -> None:
        """For a moment a message may come by both trios, and the engine takes the second for a repeat."""
        if last:
            last.join()
        new.main.start()
        if old.session == new.session:  # each would throw the other off; the broker keeps messages meanwhile
            old.buttons.stop()
            old.samples.stop()
        new.buttons.start()
        new.samples.start()
        wait_until(new.has_answer, _HANDOVER_S)
        if old.session != new.session:
            old.buttons.stop(ends_session=True)
            old.samples.stop(ends_session=True)
        old.main.stop(goodbye=(old.address, old.status_topic) != (new.address, new.status_topic))
        self._inbox.call(partial(self._announce, again=True))

    def _connected(self, trio: _Trio, client: Client) -> None:
        if trio is self._trio:
            self._publishing = trio
            self._publisher.connected(client)
            self._on_connected()
            self._announce()

    def _samples_connected(self, has_resumed: bool) -> None:
        self._on_samples_connected(has_resumed)
        self._announce()

    def _lost(self, trio: _Trio) -> None:
        if trio is self._publishing:
            self._publisher.lost()
            self._announce()

    def _announce(self, *, again: bool = False) -> None:
        trio = self._trio
        if trio is None or self._is_stopping or (self.is_online and self._is_handing_over and not again):
            return
        is_online = self._publisher.is_connected and trio.samples.is_subscribed and trio.buttons.is_subscribed
        if is_online != self.is_online or again:
            self.is_online = is_online
            self._publisher.publish(trio.status_topic, b"online" if is_online else b"offline", retain=True)
            if is_online:
                log.info("Connected to the broker at %s:%d", *trio.address)

    @property
    def _is_handing_over(self) -> bool:
        return self._handover is not None and self._handover.is_alive()
