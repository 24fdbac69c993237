"""The daemon's three connections to the broker.

Buttons and fall sensors have their own, with a persistent session: the broker keeps a press while the daemon
is down, and no flood of samples can push it out of the queue. All else starts afresh with each connection,
so that no command is ever obeyed late. Wearables have their own too, so that the broker's word that it has an
alarm never waits behind their samples.
"""

import logging
import threading
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from paho.mqtt.client import Client

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.inputs.router import Router
from kinwatch.service.incoming.inbox import Inbox
from kinwatch.service.incoming.reception import Reception
from kinwatch.service.mqtt.broker import Connection, Handlers, wait_until
from kinwatch.service.mqtt.client import gateway_name
from kinwatch.service.outgoing.publisher import Publisher
from kinwatch.topics import command_topic, status_topic

log = logging.getLogger(__name__)

SESSION_TAG = ("service", "session")  # its place in the store
_HANDOVER_S = 10.0
_REST_S = 0.02  # between reads of samples


def session_tag(config: Config, saved: bytes | None) -> str:
    """From the first resident, since many a Pi is called raspberrypi, and two would throw each other off.

    The tag is kept when the residents change, or the presses that the broker holds would be lost.
    """
    return saved.decode() if saved else f"{zlib.crc32(config.residents[0].id.encode()):08x}"


def session_name(config: Config, tag: str) -> str:
    return f"kinwatch-{gateway_name(config.mqtt)}-{tag}"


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
        self, inbox: Inbox, publisher: Publisher, tag: str, on_connected: Callable[[], None]
    ) -> None:
        """`on_connected` runs on the engine's thread, each time that publishing becomes possible."""
        self.command_topics: set[str] = set()
        self.button_topics: set[str] = set()
        self.is_online = False
        self._inbox = inbox
        self._tag = tag
        self._publisher = publisher
        self._on_connected = on_connected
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
        earlier = self._trio
        if earlier is None or earlier.settings != config.mqtt:
            self._trio = self._make_trio(config)
        assert self._trio is not None
        self._trio.main.listen_to(router.routes.keys() - self.button_topics - wearables | set(extra_topics))
        self._trio.samples.listen_to(wearables - router.urgent_topics)
        # It hears commands too, but only so that the log can show those that came too late.
        self._trio.buttons.listen_to(self.button_topics | self.command_topics)
        if earlier is None:
            self._trio.main.start()
            self._trio.samples.start()
            self._trio.buttons.start()
        elif self._trio is not earlier:
            arguments = (self._handover, earlier, self._trio)
            self._handover = threading.Thread(target=self._hand_over, args=arguments, daemon=True)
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
        if self._trio:
            self._trio.samples.stop()
            self._trio.main.stop()

    def _make_trio(self, config: Config) -> _Trio:
        call, session = self._inbox.call, session_name(config, self._tag)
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
            burst=samples.hear_samples,
            connected=lambda _: call(self._announce),
            lost=lambda: call(self._announce),
        )
        for_buttons = replace(
            for_samples,
            burst=lambda *heard: presses.hear_buttons(*heard, was_queued=not trio.buttons.is_subscribed),
        )
        trio: _Trio = _Trio(
            config.mqtt,
            session,
            main=Connection(config.mqtt, (), for_main, will_topic=status_topic(gateway_name(config.mqtt))),
            samples=Connection(config.mqtt, (), for_samples, rest_s=_REST_S),
            buttons=Connection(config.mqtt, (), for_buttons, session=session),
        )
        return trio

    def _hand_over(self, last: threading.Thread | None, old: _Trio, new: _Trio) -> None:
        """For a moment a message may come by both trios, and the engine takes the second for a repeat."""
        if last:
            last.join()
        new.main.start()
        new.samples.start()
        if old.session == new.session:
            old.buttons.stop()  # or each would throw the other off; the broker keeps presses meanwhile
        new.buttons.start()
        wait_until(new.has_answer, _HANDOVER_S)
        old.buttons.stop(end_session=True)
        old.samples.stop()
        old.main.stop(goodbye=(old.address, old.status_topic) != (new.address, new.status_topic))
        self._inbox.call(partial(self._announce, again=True))

    def _connected(self, trio: _Trio, client: Client) -> None:
        if trio is self._trio:
            self._publishing = trio
            self._publisher.connected(client)
            self._on_connected()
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
