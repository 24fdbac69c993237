"""Everything on the broker that kinwatch could use."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from kinwatch.config import Sensor, Wearable
from kinwatch.inputs.router import Message
from kinwatch.setup.find_homeassistant import find_announced, find_streamed, read_entities
from kinwatch.setup.find_wearables import find_wearables
from kinwatch.setup.find_zigbee import LIST_SUFFIX, find_zigbee
from kinwatch.setup.found import Found
from kinwatch.setup.visit import BrokerError, Visit

_MAX_BYTES = 100_000_000
_BYTES_A_STREAM = 20_000  # several seconds of samples
_BATCHES_OF_PHONES = 20  # one can fill those bytes alone, and a second phone on its topic must be seen
_OVERHEAD_BYTES = 300


class Survey:
    def __init__(self) -> None:
        self._latest: dict[str, bytes] = {}
        self._live: dict[str, list[bytes]] = {}
        self._live_bytes: Counter[str] = Counter()
        self._bytes = 0

    def take(self, visit: Visit, for_s: float) -> None:
        visit.hear = self.hear
        if visit.subscribe(["#"]):
            raise BrokerError("the broker lets this login see no list of topics; use one that may read '#'")
        visit.listen(for_s)

    def hear(self, message: Message) -> None:
        topic, payload = message.topic, message.payload
        earlier = self._latest.get(topic)
        self._bytes += len(payload) + (_OVERHEAD_BYTES + len(topic) if earlier is None else -len(earlier))
        self._latest[topic] = payload
        if not message.retained and self._wants_more(topic, payload):
            self._live.setdefault(topic, []).append(payload)
            self._live_bytes[topic] += len(payload) + 1
            self._bytes += len(payload)
        if self._bytes > _MAX_BYTES:
            raise BrokerError(
                f"the broker holds over {_MAX_BYTES // 10**6} MB; use a login that sees only this home"
            )

    def _wants_more(self, topic: str, payload: bytes) -> bool:
        if self._live_bytes[topic] < _BYTES_A_STREAM:
            return True
        return len(self._live[topic]) < _BATCHES_OF_PHONES and b'"deviceId"' in payload

    def wearables(self) -> list[Found]:
        heard = sorted(self._live.items())
        return list(_usable([each for topic, payloads in heard for each in find_wearables(topic, payloads)]))

    def sensors(self) -> list[Found]:
        """Each once, from the source that is nearest to the device."""
        latest = dict(sorted(self._latest.items()))
        lists = [topic for topic in latest if topic.endswith(LIST_SUFFIX)]
        found = [each for topic in lists for each in find_zigbee(topic, latest[topic])]
        zigbee = tuple(f"{topic.removesuffix(LIST_SUFFIX)}/" for topic in lists)
        known: list[str] = []
        for entity in read_entities(latest):
            topic = entity.topic(entity.state_topic)
            if entity.is_kinwatchs:
                known.append((entity.default_entity_id or "").partition(".")[2])
                known.append(f"{entity.device.name} {entity.name}")  # as an older Home Assistant names it
            elif not topic.startswith(zigbee) and (announced := find_announced(entity)):
                found.append(announced)
        taken = {each.table["topic"] for each in found}
        known += [each.table["name"] for each in found]
        rest = {topic: payload for topic, payload in latest.items() if topic not in taken}
        return list(_usable([*found, *find_streamed(rest, list(filter(None, known)))]))


def _usable(devices: list[Found]) -> Iterator[Found]:
    for found in devices:
        try:
            msgspec.convert(found.table, Wearable if found.is_wearable else Sensor)
        except msgspec.ValidationError as error:
            found.doubt, found.is_usable = f"give it another name or topic, since {error}", False
        yield found
