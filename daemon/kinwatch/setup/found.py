"""A device that `init` has found, and what its name suggests."""

import re
from dataclasses import dataclass
from typing import Any

from kinwatch.config.devices import SensorKind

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
    "outdoor",
    "outside",
    "garden",
    "porch",
    "drive",
    "driveway",
    "yard",
    "patio",
    "doorbell",
    "gate",
}
_WAYS_OUT = {"front", "back", "main", "entrance", "entry", "exit", "patio", "garden"}
_STARTED_BY_HAND = {"kettle", "toaster", "microwave", "coffee", "cooker", "oven", "hob"}
CALLS = {"sos", "panic", "emergency", "help"}


@dataclass
class Found:
    table: dict[str, Any]  # as in the config
    origin: str  # for the comment above it
    doubt: str | None = None  # why it is left out, unless the user says otherwise
    is_usable: bool = True  # False if the config would refuse it

    @property
    def is_wearable(self) -> bool:
        return "kind" not in self.table


def words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def found_sensor(name: str, reads: SensorKind, origin: str, **keys: Any) -> Found:
    """`reads` is what the device measures, and its name may tell what that is used for.

    What could pass for the resident while they lie on the floor, or cry wolf, is in doubt.
    """
    said, kind, doubt = words(name), reads, None
    if reads in ("motion", "presence", "contact") and "bed" in said and not said & {"motion", "pir", "room"}:
        kind = "bed"
    elif reads == "contact" and said & _WAYS_OUT and "window" not in said:
        kind = "exit_door"
    elif reads in ("motion", "presence", "contact") and said & _OUTDOORS:
        doubt = "it seems to be outdoors, where a passer-by would count as the resident"
    elif reads == "power" and not said & _STARTED_BY_HAND:
        doubt = (
            "use it only on something that a person starts, such as a kettle; a fridge would pass for them"
        )
    room = next((room for room, signs in _ROOMS.items() if said.intersection(signs)), None)
    table = {"name": name, "kind": kind, "room": room, **keys}
    return Found({key: value for key, value in table.items() if value is not None}, origin, doubt)


def found_button(name: str, origin: str, *, is_for_help: bool = False, **keys: Any) -> Found:
    button = found_sensor(name, "sos", origin, **keys)
    if not (is_for_help or words(name) & CALLS):
        button.doubt = "a button; use it only if each press is a call for help"
    return button
