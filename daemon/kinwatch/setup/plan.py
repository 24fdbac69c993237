"""What `init` has been told so far, by flags, by answers and by the broker."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from kinwatch.setup.found import FoundDevice, Unused, tidy


@dataclass
class SetupChoices:
    mqtt: dict[str, Any]  # as in the config
    resident_id: str | None = None
    name: str | None = None
    pets: bool = False
    timezone: str | None = None
    wearable_topics: list[str] = field(default_factory=list)  # those that are known to be the resident's
    position: str | None = None
    driver: str | None = None  # of a wearable that needs the bridge
    device: str | None = None
    notify: list[Any] = field(default_factory=list)  # each a secret, as in the config; so is the next
    heartbeat: Any = None
    devices: list[FoundDevice] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)

    @property
    def unused_by_reason(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, reason in self.unused:
            names.setdefault(reason, []).append(tidy(name))
        return names

    @property
    def id(self) -> str:
        unaccented = unicodedata.normalize("NFKD", (self.name or "").casefold()).encode("ascii", "ignore")
        from_name = re.sub("[^a-z0-9]+", "-", unaccented.decode())[:64].strip("-")
        return self.resident_id or (from_name if from_name not in ("", "gateway") else "resident")

    @property
    def own_topic(self) -> str:
        return self.wearable_topics[0] if self.wearable_topics else f"wearables/{self.id}"

    @property
    def free_topic(self) -> str:
        """For a wearable that is none of those that were heard."""
        is_taken = any(found.table["topic"] == f"wearables/{self.id}" for found in self.devices)
        return f"wearables/{self.id}" + ("/own" if is_taken else "")

    @property
    def bridged(self) -> dict[str, Any] | None:
        if not (self.driver and self.device):
            return None
        link = "serial" if self.device.startswith("/") else "ble"
        return {"driver": self.driver, link: self.device, "topic": self.own_topic}

    def adopt(self, wearables: list[FoundDevice], sensors: list[FoundDevice | Unused]) -> None:
        """A stream that may be someone else's is left out, since their movement would hide a collapse."""
        topics = self.wearable_topics or ([self.own_topic] if self.bridged else [])
        usable = [found for found in wearables if found.is_usable]
        for found in usable:
            topic = found.table["topic"]
            if topics and topic not in topics:
                found.doubt = "another wearable was chosen"
            elif (sum(each.table["topic"] == topic for each in usable) if topics else len(usable)) > 1:
                found.doubt = "several wearables were heard; use only what the resident wears"
        self.devices = [*wearables, *(each for each in sensors if isinstance(each, FoundDevice))]
        self.unused = [each for each in sensors if isinstance(each, Unused)]
        for topic in topics:
            self.expect_wearable(topic)
        for found in wearables:
            if self.position and not found.doubt:
                found.table["position"] = self.position

    def expect_wearable(self, topic: str) -> None:
        """Use the one on `topic`, though it may not be sending yet."""
        if not any(each.is_wearable and each.table["topic"] == topic for each in self.devices):
            table = {"name": "wearable", "topic": topic}
            if self.position:
                table["position"] = self.position
            self.devices.insert(0, FoundDevice(table, "A wearable that has not been heard yet"))
