"""What a Home Assistant entity measures, by its device class or else by its name."""

import re
from typing import Any

from kinwatch.setup.discovery.found import (
    A_TAG,
    SHOWS_NOBODY,
    FoundDevice,
    Unused,
    found_button,
    found_sensor,
    found_vibration,
    is_pull_cord,
    kind_named,
    words,
    words_in_order,
)

ABOUT_ITSELF = "it is about the device itself, such as its battery or its tamper switch"

_NAMES_NOTHING = (None, "safety", "problem")  # Home Assistant has no class for a fall or a call
_HOUSEKEEPING = {
    *("battery", "charging", "tamper", "tampering", "update", "enabled", "fault"),
    *("connectivity", "connected", "online"),
}
_PLAIN = {"button", "switch", "input", "state", "sensor", "binary", "alarm", "pressed", "detected"}
_RADARS = {"radar", "mmwave", "ld", "fp"}  # the last two as in LD2410 and FP2


def classify(
    name: str, platform: str, device_class: str | None, origin: str, keys: dict[str, Any], device: str = ""
) -> FoundDevice | Unused:
    """`name` begins with that of the `device`, whose words fit each of its entities and so say least."""
    own = words(name) - words(device)
    said = words(name) if own <= _PLAIN else own
    if own & _HOUSEKEEPING or device_class in _HOUSEKEEPING or {"cover", "status"} <= own:
        return Unused(name, ABOUT_ITSELF)
    if platform == "event" and device_class == "motion":
        return found_sensor(name, "motion", origin, **keys)
    is_press = platform == "event" or (platform == "sensor" and "action" in said)
    if is_press and device_class in (None, "button"):
        return found_button(name, origin, **keys)
    if platform == "sensor":
        last_word = words_in_order(name)[-1] if re.search("[A-Za-z]$", name) else None
        reads = kind_named(device_class or last_word, sends_numbers=True)
        return found_sensor(name, reads, origin, **keys) if reads else Unused(name, SHOWS_NOBODY)
    sign = _sign(name, said, device_class) if platform == "binary_sensor" else None
    if sign and (reads := kind_named(sign)):
        return _binary(name, reads, sign, device_class, origin, keys)
    return Unused(name, SHOWS_NOBODY)


def _sign(name: str, said: set[str], device_class: str | None) -> str | None:
    """The last word that tells, since a name runs from the place to the reading."""
    if device_class not in _NAMES_NOTHING:
        return device_class
    signs = [word for word in words_in_order(name) if word in said and kind_named(word)]
    return signs[-1] if signs else None


def _binary(
    name: str, reads: str, sign: str, device_class: str | None, origin: str, keys: dict[str, Any]
) -> FoundDevice:
    said = words(name)
    if reads == "sos" or (reads == "contact" and is_pull_cord(name)):
        return found_button(name, origin, is_for_help=True, **keys)
    if sign == "vibration":
        return found_vibration(name, origin, **keys)
    if sign == "occupancy" and said & {"motion", "pir"} and not said & _RADARS:
        reads = "motion"
    found = found_sensor(name, reads, origin, **keys)
    if device_class == "presence" and keys["format"] != "esphome" and not said & _RADARS:
        found.doubt = A_TAG
    return found
