"""Sensors that announce themselves to Home Assistant."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from kinwatch.setup.discovery.entity_kind import classify
from kinwatch.setup.discovery.found import FoundDevice, Unused, tidy, words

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


class _Named(msgspec.Struct):
    name: str | None = None
    suggested_area: str | None = None


class AnnouncedEntity(msgspec.Struct):
    """One message of discovery, or one component of it."""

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

    @property
    def full_name(self) -> str:
        name, device = self.name or self.device.name or self.object_id, self.device.name
        return f"{device} {name}" if device and not words(device) <= words(name) else name

    def place(self, found: FoundDevice) -> None:
        """The device's area is surer than a word in its name."""
        if self.device.suggested_area:
            found.table["room"] = tidy(self.device.suggested_area.lower())

    def topic(self, short: str) -> str:
        return re.sub("^~|~$", lambda _: self.base, short)


def read_entities(latest: Mapping[str, bytes]) -> Iterator[AnnouncedEntity]:
    for topic, payload in latest.items():
        if parts := _DISCOVERY.fullmatch(topic):
            try:
                message = _spelt_out(msgspec.json.decode(payload, type=dict[str, Any]))
                components = msgspec.convert(message.get("components", {}), dict[str, dict[str, Any]])
            except (ValueError, RecursionError):
                continue
            for key, own in (components or {parts["id"]: {"platform": parts["platform"]}}).items():
                try:
                    yield msgspec.convert(message | _spelt_out(own) | {"object_id": key}, AnnouncedEntity)
                except ValueError:
                    continue


def find_announced(entity: AnnouncedEntity) -> FoundDevice | Unused:
    topic = entity.topic(entity.state_topic)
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
    found = classify(
        entity.full_name,
        entity.platform,
        entity.device_class,
        "Home Assistant discovery",
        keys,
        device=entity.device.name or "",
    )
    if isinstance(found, FoundDevice):
        entity.place(found)
        if not template:
            found.doubt = (
                "its value goes through a template that kinwatch cannot follow; set `field` and `on_values`"
            )
    return found


def _spelt_out(table: dict[str, Any]) -> dict[str, Any]:
    long = {_LONG_KEYS.get(key, key): value for key, value in table.items()}
    if isinstance(long.get("device"), dict):
        long["device"] = {_LONG_KEYS.get(key, key): value for key, value in long["device"].items()}
    return long
