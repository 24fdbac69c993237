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

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.domain.phrases import phrase
from kinwatch.domain.time import DAY_S, MINUTE_S
from kinwatch.domain.topics import status_topic
from kinwatch.inputs.router import MAX_PAYLOAD_BYTES, Message
from kinwatch.service.calls import CallQueue
from kinwatch.service.delivery.publisher import Publisher
from kinwatch.service.incoming.inbox import OVERHEAD_BYTES, Inbox
from kinwatch.service.incoming.receipts import Receipt, mark_of
from kinwatch.service.mqtt import sessions
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store
from kinwatch.system import clock
from kinwatch.system.mqtt.client import gateway_name
from kinwatch.system.mqtt.connection import Connection, Handlers, PersistentSession, wait_until
from kinwatch.system.threads import supervised

log = logging.getLogger(__name__)

_HANDOVER_S = 10.0
_FEW_RESIDENTS = 10
_LULL_S = 1.0  # MQTT does not say when the last of a backlog has come
_KEEP_PRESSES_S = round(30 * DAY_S)
_KEEP_SAMPLES_S = round(10 * MINUTE_S)  # older movement would be taken for a sign of life now


@dataclass(frozen=True, eq=False)
class _Group:
    """The connections that are made from one `[mqtt]` table."""

    settings: Mqtt
    session: str
    main: Connection
    samples: Connection
    buttons: Connection
    flooding_buttons: Connection  # in a home, started only when one floods

    @property
    def address(self) -> tuple[str, int]:
        return self.settings.host, self.settings.port

    @property
    def status_topic(self) -> str:
        return status_topic(gateway_name(self.settings))

    def has_answer(self) -> bool:
        return all(each.is_settled or each.failure for each in (self.main, self.samples, self.buttons))


class Links:
    """The connections of the running daemon. They fill the inbox, and carry what is published."""

    def __init__(
        self,
        calls: CallQueue,
        inbox: Inbox,
        publisher: Publisher,
        store: Store,
        on_connected: Callable[[], None],
    ) -> None:
        """`on_connected` runs on the engine's thread, each time that publishing becomes possible."""
        self.is_online = False
        self._calls = calls
        self._inbox = inbox
        self._extra_topics: set[str] = set()
        self._paused: set[str] = set()  # as the shared connections were last told
        self._moved: set[str] = set()  # to the connection for flooding buttons
        self._store = store
        self._tags: sessions.Tags | None = None
        self._publisher = publisher
        self._on_connected = on_connected
        self._group: _Group | None = None
        self._publishing: _Group | None = None  # the earlier group, until the new one is connected
        self._handover: threading.Thread | None = None
        self._is_stopping = False

    @property
    def lacks_buttons(self) -> bool:
        group = self._group
        return bool(
            group and group.main.is_subscribed and not (group.buttons.is_subscribed or self._is_stopping)
        )

    def follow(self, config: Config, extra_topics: Collection[str]) -> None:
        """Connect, or change the subscriptions. New settings get new connections before the old ones end."""
        self._extra_topics = set(extra_topics)
        tags = self._tags = self._tags or self._settle_tags(config)
        earlier = self._group
        if earlier is None or earlier.settings != config.mqtt:
            self._group = self._make_group(config, tags.secret)
        assert self._group is not None
        self._subscribe(self._group)
        if len(config.residents) > _FEW_RESIDENTS:  # ready beforehand, since a flood delays so many
            self._group.flooding_buttons.start()
        if earlier is None:
            self._group.main.start()
            self._group.samples.start()
            self._group.buttons.start()
            if tags.guessable:
                client_id = sessions.buttons_id(config.mqtt, tags.guessable)
                supervised(
                    phrase("part.buttons_takeover"), partial(self._take_over, config.mqtt, client_id)
                ).start()
        elif self._group is not earlier:
            hand_over = partial(self._hand_over, self._handover, earlier, self._group)
            self._handover = threading.Thread(target=hand_over, name="change of broker", daemon=True)
            self._handover.start()

    def pause_floods(self) -> None:
        """Unsubscribe from each topic for as long as the inbox has paused it.

        A button's next message may be a real press, so it moves to a connection where it delays no other.
        It leaves one connection only once the other hears it.
        """
        group, paused = self._group, set(self._inbox.overload.paused)
        if not group or self._is_stopping or not (paused or self._paused or self._moved):
            return
        buttons = paused & self._inbox.button_topics
        has_returned = group.buttons.is_settled and not (self._moved - buttons) & self._paused
        self._moved = buttons if has_returned else self._moved | buttons
        group.flooding_buttons.listen_to(self._moved)
        if buttons:
            group.flooding_buttons.start()
        if not group.flooding_buttons.is_settled:
            paused -= buttons
        if paused != self._paused:
            self._paused = paused
            self._subscribe(group)

    def wait_until_settled(self) -> None:
        """For another thread: until what `follow` began is done, or the broker has proved out of reach."""
        if self._handover:
            self._handover.join()
        if group := self._group:
            wait_until(group.has_answer, _HANDOVER_S)

    def stop_buttons(self) -> None:
        """From now on the broker keeps presses for the next start."""
        self._is_stopping = True
        if self._group:
            self._group.buttons.stop()
            self._group.flooding_buttons.stop()

    def stop(self) -> None:
        self._is_stopping = True
        if self._group:
            self._group.samples.stop()
            self._group.main.stop()

    def _subscribe(self, group: _Group) -> None:
        inbox = self._inbox
        group.main.listen_to((inbox.main_topics | self._extra_topics) - self._paused)
        group.samples.listen_to(inbox.sample_topics - self._paused)
        # It hears commands too, but only so that the log can show those that came too late.
        group.buttons.listen_to(inbox.urgent_topics - self._paused)

    def _hear(self, _: Client, raw: MQTTMessage) -> None:
        """On the network's thread, like `_hear_kept`."""
        message = _message(raw)
        self._calls.pass_message(partial(self._inbox.add, message), len(message.payload) + OVERHEAD_BYTES)

    def _hear_kept(self, client: Client, raw: MQTTMessage, *, is_sample: bool, was_queued: bool) -> None:
        """For a message that the broker keeps until it is acknowledged."""
        message, inbox = _message(raw), self._inbox
        if message.topic not in (inbox.sample_topics if is_sample else inbox.urgent_topics):
            client.unsubscribe(message.topic)  # a session remembers the topics of an earlier config
        if message.topic in inbox.commands and not was_queued:
            client.ack(raw.mid, raw.qos)  # the main connection has it too
            return
        send = partial(client.ack, raw.mid, raw.qos) if raw.qos else None
        receipt = Receipt(message.topic, mark_of(message, raw.mid), send, bool(raw.dup), was_queued)
        add = inbox.add_samples if is_sample else inbox.add_press
        self._calls.pass_message(partial(add, message, receipt), len(message.payload) + OVERHEAD_BYTES)

    def _settle_tags(self, config: Config) -> sessions.Tags:
        tags = sessions.Tags.of(config, self._store.read(sessions.SCOPE))
        self._save_tag(sessions.GUESSABLE_TAG, tags.guessable)
        self._save_tag(sessions.TAG, tags.secret)
        return tags

    def _save_tag(self, key: str, tag: str | None) -> None:
        self._store.commit(Transaction(entries={(sessions.SCOPE, key): tag.encode() if tag else None}))

    def _take_over(self, settings: Mqtt, client_id: str) -> None:
        """Hear the presses that the broker holds under a guessable id, and then end that session."""
        heard_s = [clock.monotonic_s()]

        def hear(client: Client, raw: MQTTMessage) -> None:
            self._hear_kept(client, raw, is_sample=False, was_queued=False)
            heard_s[0] = clock.monotonic_s()

        def note_connected(_: Client) -> None:
            heard_s[0] = clock.monotonic_s()

        def is_ready() -> bool:
            return old.is_subscribed and bool(self._group and self._group.buttons.is_subscribed)

        handlers = Handlers(hear, note_connected, lambda: None, busy=self._calls.reading)
        old = Connection(
            settings, (), handlers, session=PersistentSession(client_id, _KEEP_PRESSES_S), purpose="buttons"
        )
        old.start()
        while not (is_ready() or self._is_stopping):
            time.sleep(0.05)
        if old.has_resumed:
            wait_until(lambda: clock.monotonic_s() - heard_s[0] > _LULL_S, _HANDOVER_S)
        # The engine's thread answers between two turns, so what it has taken is committed.
        while not self._is_stopping and self._calls.ask(self._inbox.has_urgent).result():
            pass
        is_done = is_ready() and not self._is_stopping
        old.stop(ends_session=is_done)
        if is_done:
            self._save_tag(sessions.GUESSABLE_TAG, None)

    def _make_group(self, config: Config, tag: str) -> _Group:
        call, settings = self._calls.call, config.mqtt

        def with_session(purpose: str, session: PersistentSession, *, is_sample: bool) -> Connection:
            def hear(client: Client, raw: MQTTMessage) -> None:
                self._hear_kept(client, raw, is_sample=is_sample, was_queued=not connection.is_subscribed)

            def note_connected(_: Client) -> None:
                if is_sample:
                    note = self._inbox.progress.connected
                    call(partial(note, clock.monotonic_s(), has_resumed=connection.has_resumed))
                call(self._announce)

            handlers = Handlers(hear, note_connected, lambda: call(self._announce), busy=self._calls.reading)
            connection = Connection(settings, (), handlers, session=session, purpose=purpose)
            return connection

        for_main = Handlers(
            message=self._hear,
            connected=lambda client: call(partial(self._connected, group, client)),
            lost=lambda: call(partial(self._lost, group)),
            confirmed=lambda *answer: call(partial(self._confirmed, *answer)),
            busy=self._calls.reading,
        )
        hear_press = partial(self._hear_kept, is_sample=False, was_queued=False)
        for_floods = Handlers(hear_press, lambda _: None, lambda: None, busy=self._calls.reading)
        buttons = PersistentSession(sessions.buttons_id(settings, tag), _KEEP_PRESSES_S)
        samples = PersistentSession(sessions.samples_id(settings, tag), _KEEP_SAMPLES_S)
        group: _Group = _Group(
            settings,
            buttons.client_id,
            # With no session to resume, acknowledging would save no message.
            main=Connection(settings, (), for_main, will_topic=status_topic(gateway_name(settings)), qos=0),
            samples=with_session("wearables", samples, is_sample=True),
            buttons=with_session("buttons", buttons, is_sample=False),
            flooding_buttons=Connection(settings, (), for_floods, is_slow=True, purpose="buttons"),
        )
        return group

    def _hand_over(self, last: threading.Thread | None, old: _Group, new: _Group) -> None:
        """For a moment a message may come by both groups, and the engine takes the second for a repeat."""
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
        old.flooding_buttons.stop()
        old.main.stop(goodbye=(old.address, old.status_topic) != (new.address, new.status_topic))
        self._calls.call(partial(self._announce, again=True))

    def _connected(self, group: _Group, client: Client) -> None:
        if group is self._group:
            self._publishing = group
            self._publisher.connected(client)
            self._on_connected()
            self._announce()

    def _confirmed(self, client: Client, packet_id: int, reason: ReasonCode) -> None:
        self._publisher.confirmed(client, packet_id, reason)
        # Nothing is published before the subscriptions, so this answer follows their retained messages.
        self._inbox.note_retained_complete()

    def _lost(self, group: _Group) -> None:
        if group is self._publishing:
            self._publisher.lost()
            self._announce()

    def _announce(self, *, again: bool = False) -> None:
        group = self._group
        if group is None or self._is_stopping or (self.is_online and self._is_handing_over and not again):
            return
        is_online = (
            self._publisher.is_connected and group.samples.is_subscribed and group.buttons.is_subscribed
        )
        if is_online != self.is_online or again:
            self.is_online = is_online
            self._publisher.publish(group.status_topic, b"online" if is_online else b"offline", retain=True)
            if is_online:
                log.info("Connected to the broker at %s:%d", *group.address)

    @property
    def _is_handing_over(self) -> bool:
        return self._handover is not None and self._handover.is_alive()


def _message(raw: MQTTMessage) -> Message:
    """Of a payload that is too long, only enough is kept for it to be refused."""
    return Message(raw.topic, bytes(raw.payload[: MAX_PAYLOAD_BYTES + 1]), bool(raw.retain))
