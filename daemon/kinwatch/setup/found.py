"""A device that `init` has found, and what its name suggests."""

import re
from dataclasses import dataclass
from typing import Any

from kinwatch.config.devices import SensorKind
from kinwatch.outputs.wording import one_line

_ROOMS = {
    "bathroom": ("bathroom", "bath", "shower", "ensuite"),
    "toilet": ("toilet", "wc", "loo"),
    "bedroom": ("bedroom", "bed", "bedside"),
    "kitchen": ("kitchen", "kettle", "toaster", "microwave", "fridge"),
    "living room": ("living", "livingroom", "lounge", "sitting"),
    "dining room": ("dining",),
    "hall": ("hall", "hallway", "corridor", "entrance", "front"),
    "landing": ("landing", "stairs"),
    "study": ("study", "office"),
}
_OUTDOORS = {
    *("outdoor", "outside", "garden", "porch", "drive", "driveway", "yard", "patio", "gate"),
    *("shed", "garage", "car", "doorbell", "camera", "letterbox", "mailbox"),
}
_WAYS_OUT = {"front", "back", "main", "entrance", "entry", "exit", "patio", "garden"}
_NO_WAY_OUT = {"window", "gate", "shed", "garage", "car"}
_STARTED_BY_HAND = {"kettle", "toaster", "microwave", "coffee", "cooker", "oven", "hob"}
CALLS = {"sos", "panic", "emergency", "help"}
_LONGEST_NAME = 190  # with room for a number after it


@dataclass
class Found:
    table: dict[str, Any]  # as in the config
    origin: str  # for the comment above it
    doubt: str | None = None  # why it is left out, unless the user says otherwise
    is_usable: bool = True  # False if the config would refuse it
    reads: SensorKind | None = None  # what a sensor measures, whatever it is used for

    @property
    def is_wearable(self) -> bool:
        return "kind" not in self.table

    def use_as(self, kind: SensorKind) -> None:
        """A mat closes its contact under a sleeper. Every format but Zigbee2MQTT's calls closed off."""
        self.table["kind"] = kind
        self.table.pop("invert", None)
        if (self.reads, kind) == ("contact", "bed") and "format" in self.table:
            self.table["invert"] = True


def tidy(name: str) -> str:
    """Whatever a device calls itself, as a name that the config takes."""
    return one_line(name)[:_LONGEST_NAME].rstrip() or "device"


def words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def found_sensor(name: str, reads: SensorKind, origin: str, **keys: Any) -> Found:
    """`reads` is what the device measures, and its name may tell what that is used for.

    What could pass for the resident while they lie on the floor, or cry wolf, is in doubt.
    """
    said, kind, doubt = words(name), reads, None
    if reads in ("motion", "presence", "contact") and "bed" in said and not said & {"motion", "pir", "room"}:
        kind = "bed"
    elif reads == "contact" and said & _WAYS_OUT and not said & _NO_WAY_OUT:
        kind = "exit_door"
    elif reads in ("motion", "presence", "contact") and said & _OUTDOORS:
        doubt = "it seems to be outdoors, where a passer-by would count as the resident"
    elif reads == "power" and not said & _STARTED_BY_HAND:
        doubt = (
            "use it only on something that a person starts, such as a kettle; a fridge would pass for them"
        )
    room = next((room for room, signs in _ROOMS.items() if said.intersection(signs)), None)
    table = {"name": tidy(name), "kind": kind, "room": room, **keys}
    found = Found({key: each for key, each in table.items() if each is not None}, origin, doubt, reads=reads)
    found.use_as(kind)
    return found


def found_button(name: str, origin: str, *, is_for_help: bool = False, **keys: Any) -> Found:
    button = found_sensor(name, "sos", origin, **keys)
    if not (is_for_help or words(name) & CALLS):
        button.doubt = "a button; use it only if each press is a call for help"
    return button
