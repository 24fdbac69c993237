"""Sensors that announce themselves to Home Assistant, and those that its statestream passes on."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec

from kinwatch.config.devices import SensorKind
from kinwatch.inputs.homeassistant import entity_id
from kinwatch.setup.found import CALLS, Found, found_button, found_sensor, tidy, words

_DISCOVERY = re.compile(
    r".+?/(?P<platform>device|binary_sensor|sensor|event)/([\w-]+/)?(?P<id>[\w-]+)/config"
)
_ESPHOME = re.compile(r".+/(binary_sensor|sensor|event)/[^/]+/state")
_PLAIN_TEMPLATE = re.compile(r"""\{\{\s*value(_json(?P<path>(\.\w+|\[["'][^"'.]+["']\])+))?\s*\}\}""")
_LONG_KEYS = {
    "avty_t": "availability_topic",
    "cmps": "components",
    "def_ent_id": "default_entity_id",
    "dev": "device",
    "dev_cla": "device_class",
    "o": "origin",
    "p": "platform",
    "pl_avail": "payload_available",
    "pl_on": "payload_on",
    "sa": "suggested_area",
    "stat_t": "state_topic",
    "val_tpl": "value_template",
}
# By device class, or else by a word in the entity's name.
_BINARY: dict[str, SensorKind] = {
    "fall": "fall",
    **dict.fromkeys(("motion", "occupancy", "pir"), "motion"),
    **dict.fromkeys(("presence", "occupied"), "presence"),
    **dict.fromkeys(("door", "garage_door", "window", "opening", "contact"), "contact"),
}
_NAMES_NOTHING = (None, "safety", "problem")  # Home Assistant has no class for a fall or a call
_HOUSEKEEPING = {"battery", "tamper", "update", "connectivity"}
_READING = re.compile("_(occupancy|motion|presence|contact|door|opening|power|action|sos)$")


class _Named(msgspec.Struct):
    name: str | None = None
    suggested_area: str | None = None


class Entity(msgspec.Struct):
    platform: str
    object_id: str
    state_topic: str = ""
    name: str | None = None
    device: _Named = msgspec.field(default_factory=_Named)
    origin: _Named = msgspec.field(default_factory=_Named)
    device_class: str | None = None
    default_entity_id: str | None = None
    value_template: str = "{{ value }}"
    payload_on: str | int | bool = "ON"
    availability_topic: str | None = None
    payload_available: str | int | bool = "online"
    base: str = msgspec.field(default="", name="~")

    @property
    def is_kinwatchs(self) -> bool:
        """Its own alarms must never come back in as sensors."""
        return self.origin.name == "kinwatch" or self.topic(self.state_topic).startswith("kinwatch/")

    def topic(self, short: str) -> str:
        return re.sub("^~|~$", lambda _: self.base, short)


def read_entities(latest: Mapping[str, bytes]) -> Iterator[Entity]:
    for topic, payload in latest.items():
        if parts := _DISCOVERY.fullmatch(topic):
            try:
                message = _spelt_out(msgspec.json.decode(payload, type=dict[str, Any]))
                components = msgspec.convert(message.get("components", {}), dict[str, dict[str, Any]])
            except (ValueError, RecursionError):
                continue
            for key, own in (components or {parts["id"]: {"platform": parts["platform"]}}).items():
                try:
                    yield msgspec.convert(message | _spelt_out(own) | {"object_id": key}, Entity)
                except ValueError:
                    continue


def find_announced(entity: Entity) -> Found | None:
    topic = entity.topic(entity.state_topic)
    name = entity.name or entity.device.name or entity.object_id
    if entity.device.name and not words(entity.device.name) <= words(name):
        name = f"{entity.device.name} {name}"
    template = _PLAIN_TEMPLATE.fullmatch(entity.value_template.strip())
    keys: dict[str, Any] = {"format": "json", "topic": topic}
    if template and template["path"]:
        keys["field"] = ".".join(re.findall(r"""[^.\[\]"']+""", template["path"]))
    elif entity.platform == "event":
        keys |= {"field": "event_type", "trigger_only": True}
    elif template and _ESPHOME.fullmatch(topic) and entity.availability_topic:
        keys["format"] = "esphome"
    if entity.platform == "binary_sensor" and entity.payload_on != "ON":
        keys["on_values"] = [entity.payload_on]
    if entity.availability_topic and str(entity.payload_available).lower() in ("online", "true", "1"):
        keys["hub_topic"] = entity.topic(entity.availability_topic)
    found = _classify(name, entity.platform, entity.device_class, "Home Assistant discovery", keys)
    if found and not template:
        found.doubt = (
            "its value goes through a template that kinwatch cannot follow; set `field` and `on_values`"
        )
    if found and entity.device.suggested_area:
        found.table["room"] = tidy(entity.device.suggested_area.lower())
    return found if topic else None


def find_streamed(latest: Mapping[str, bytes], known: Collection[str]) -> Iterator[Found]:
    """`known` are the names of devices that were found at their source, which are mirrored here."""
    mirrored = set(map(_slug, known))
    for topic, payload in latest.items():
        platform, _, name = (entity_id(topic) or "").partition(".")
        if name and not name.startswith("kinwatch_") and not {name, _READING.sub("", name)} & mirrored:
            device_class = latest.get(f"{topic.removesuffix('state')}device_class", b"").strip(b'"')
            is_esphome = payload in (b"ON", b"OFF")  # Home Assistant writes its states in lower case
            keys = {"format": "esphome" if is_esphome else "homeassistant", "topic": topic}
            origin = "ESPHome" if is_esphome else "Home Assistant's statestream"
            if found := _classify(
                name, platform, device_class.decode(errors="replace") or None, origin, keys
            ):
                yield found


def _classify(
    name: str, platform: str, device_class: str | None, origin: str, keys: dict[str, Any]
) -> Found | None:
    said = words(name)
    if said & _HOUSEKEEPING:
        return None
    if platform == "event" or (platform == "sensor" and "action" in said):
        return found_button(name, origin, **keys) if device_class in (None, "button") else None
    if platform == "sensor":
        is_power = device_class == "power" or (device_class is None and name.lower().endswith("power"))
        return found_sensor(name, "power", origin, **keys) if is_power else None
    if platform != "binary_sensor":
        return None
    if device_class in _NAMES_NOTHING and said & CALLS:
        return found_button(name, origin, **keys)
    signs = said if device_class in _NAMES_NOTHING else {device_class}
    reads = next((kind for sign, kind in _BINARY.items() if sign in signs), None)
    if device_class == "presence":  # that is a phone in the house, not a person who moves
        return None
    return found_sensor(name, reads, origin, **keys) if reads else None


def _spelt_out(table: dict[str, Any]) -> dict[str, Any]:
    long = {_LONG_KEYS.get(key, key): value for key, value in table.items()}
    if isinstance(long.get("device"), dict):
        long["device"] = {_LONG_KEYS.get(key, key): value for key, value in long["device"].items()}
    return long


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")
