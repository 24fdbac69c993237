"""Entities that Home Assistant's statestream passes on, or will when their state first changes."""

import re
from collections.abc import Collection, Iterator, Mapping

import msgspec

from kinwatch.inputs.homeassistant import entity_id
from kinwatch.setup.discovery.entity_kind import classify
from kinwatch.setup.discovery.found import FoundDevice, Unused, tidy

ENTITIES_SUFFIX = "/kinwatch_entities"  # after statestream's base topic; the blueprint entities.yaml sends it

_ESPHOME_STATES = (b"ON", b"OFF")  # Home Assistant writes its own in lower case
_READING = re.compile("_(occupancy|motion|presence|contact|door|opening|power|action|sos)$")


class _Listed(msgspec.Struct):
    id: str
    device_class: str | None = None
    area: str | None = None


def is_streaming(latest: Mapping[str, bytes]) -> bool:
    """Or about to be: a hub that has just been set up has said only that it is online."""
    states = (payload for topic, payload in latest.items() if entity_id(topic))
    return "homeassistant/status" in latest or any(state in (b"on", b"off") for state in states)


def find_streamed(latest: Mapping[str, bytes], known: Collection[str]) -> Iterator[FoundDevice | Unused]:
    """`known` are the names of devices that were found at their source, which are mirrored here."""
    mirrored = set(map(_slug, known))
    for topic, entity in _entities(latest).items():
        platform, _, name = entity.id.partition(".")
        if name.startswith("kinwatch_") or {name, _READING.sub("", name)} & mirrored:
            continue
        is_esphome = latest.get(topic) in _ESPHOME_STATES
        keys = {"format": "esphome" if is_esphome else "homeassistant", "topic": topic}
        origin = "ESPHome" if is_esphome else "Home Assistant's statestream"
        found = classify(name, platform, entity.device_class, origin, keys)
        if isinstance(found, FoundDevice) and entity.area:
            found.table["room"] = tidy(entity.area.lower())
        yield found


def _entities(latest: Mapping[str, bytes]) -> dict[str, _Listed]:
    """By the topic of their state."""
    entities = {}
    for topic in latest:
        if streamed := entity_id(topic):
            device_class = latest.get(f"{topic.removesuffix('state')}device_class", b"").strip(b'"')
            entities[topic] = _Listed(streamed, device_class.decode(errors="replace") or None)
    for topic, payload in latest.items():
        if topic.endswith(ENTITIES_SUFFIX):
            base = topic.removesuffix(ENTITIES_SUFFIX)
            entities |= {f"{base}/{each.id.replace('.', '/')}/state": each for each in _read_list(payload)}
    return entities


def _read_list(payload: bytes) -> list[_Listed]:
    try:
        return msgspec.json.decode(payload, type=list[_Listed])
    except (ValueError, RecursionError):
        return []


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")
