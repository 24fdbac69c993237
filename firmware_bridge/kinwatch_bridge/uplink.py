"""One device's connection to the broker. Each has its own, since a connection can leave only one will."""

import logging
import math
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from itertools import count, islice
from queue import SimpleQueue

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.config.broker import Mqtt
from kinwatch.domain.topics import bridge_status_topic, status_topic
from kinwatch.system.mqtt.connection import Connection, Handlers
from kinwatch_bridge.feed import SampleBatch


class Backlog:
    """Messages that wait for the broker. When it is full the oldest go, since the newest matter most."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s
        self.held_s = 0.0
        self.dropped_s = 0.0
        self._batches: OrderedDict[int, SampleBatch] = OrderedDict()
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._batches)

    def add(self, batch: SampleBatch) -> None:
        self._batches[next(self._numbers)] = batch
        self.held_s += batch.duration_s
        while self.held_s > self.limit_s and len(self._batches) > 1:
            _, oldest = self._batches.popitem(last=False)
            self.held_s -= oldest.duration_s
            self.dropped_s += oldest.duration_s

    def oldest(self, how_many: int) -> list[tuple[int, SampleBatch]]:
        return list(islice(self._batches.items(), how_many))

    def remove(self, number: int) -> None:
        if batch := self._batches.pop(number, None):
            self.held_s -= batch.duration_s


log = logging.getLogger(__name__)

# With one `pump` in 0.1 s, a backlog goes at 50 times real time, which does not overrun the broker's queue.
_MOST_IN_FLIGHT = 10
_DAEMON_BACK_WITHIN_S = 9.0  # of the broker, which may have forgotten the daemon's session


class Uplink:
    """Publishes one device's backlog. Only `stop` may be called from another thread than `pump`."""

    def __init__(self, settings: Mqtt, topic: str, backlog: Backlog) -> None:
        self.refusal: str | None = None
        self._topic = topic
        self._status_topic = bridge_status_topic(topic)
        self._backlog = backlog
        self._client: Client | None = None
        self._in_flight: dict[int, int] = {}  # the backlog's number, by packet id
        self._status: bytes | None = None  # what the broker has been told
        self._now_s = self._hold_until_s = -math.inf
        self._has_connected = False
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        handlers = Handlers(
            message=self._later(self._heard),
            connected=self._later(self._connected),
            lost=self._later(self._lost),
            confirmed=self._later(self._confirmed),
        )
        topics = [self._status_topic, status_topic("+")]
        self._connection = Connection(settings, topics, handlers, will_topic=self._status_topic)
        self._connection.start()

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    def pump(self, now_s: float, *, is_online: bool) -> None:
        self._now_s = now_s
        while not self._events.empty():
            self._events.get()()
        if self._client is None:
            return
        if self._status != (status := b"online" if is_online else b"offline"):
            self._status = status
            self._client.publish(self._status_topic, status, qos=1, retain=True)
        if now_s >= self._hold_until_s:
            for number, batch in self._backlog.oldest(_MOST_IN_FLIGHT):
                if number not in self._in_flight.values() and len(self._in_flight) < _MOST_IN_FLIGHT:
                    self._in_flight[self._client.publish(self._topic, batch.payload, qos=1).mid] = number

    def stop(self) -> None:
        """Says `offline`, and waits a moment for that."""
        self._connection.stop()

    def _later(self, handler: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: self._events.put(partial(handler, *arguments))

    def _connected(self, client: Client) -> None:
        log.info("Connected to the broker, for %s", self._topic)
        if self._has_connected or self._backlog:
            self._hold_until_s = self._now_s + _DAEMON_BACK_WITHIN_S
        if dropped_s := self._backlog.dropped_s:
            log.warning("%s: the oldest %.0f s were dropped; `buffer_min` keeps more", self._topic, dropped_s)
            self._backlog.dropped_s = 0.0
        self._client, self._in_flight, self._status, self._has_connected = client, {}, None, True

    def _lost(self) -> None:
        self._client = None

    def _heard(self, _: Client, message: MQTTMessage) -> None:
        if message.retain:  # it may be from before the outage
            return
        if message.topic != self._status_topic:
            if message.payload == b"online":
                self._hold_until_s = -math.inf
        elif message.payload == b"offline" and self._status == b"online":
            self._status = None  # the will of a connection that the broker was slow to give up

    def _confirmed(self, client: Client, packet_id: int, reason: ReasonCode) -> None:
        if client is not self._client or (number := self._in_flight.pop(packet_id, None)) is None:
            return
        self._backlog.remove(number)
        refusal = f"the broker refuses {self._topic} ({reason}); let this user write it in its access list"
        if reason.is_failure and not self.refusal:
            log.error("%s", refusal)
        self.refusal = refusal if reason.is_failure else None
