"""What the formats share: a payload to a value, a path into it, and a value to on or off."""

import re
import zlib
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from kinwatch.config.devices import BUTTON_KINDS, Sensor
from kinwatch.errors import PayloadError

POWER_THRESHOLD_W = 20.0  # above a television on standby

_ON = {"on", "true", "yes", "open", "opened", "active", "detected", "motion", "occupied", "present", "alarm"}
_OFF = {
    "off",
    "false",
    "no",
    "close",
    "closed",
    "inactive",
    "clear",
    "idle",
    "unoccupied",
    "vacant",
    "absent",
    "normal",
}
_FALLEN = {"fall", "fall_alarm", "fallen", "falling"}
_NOT_FALLEN = {"fall_warning", "no_fall", "occupied", "sitting", "standing", "on_the_bed", "low_posture"}
_NO_VALUE = {"", "unknown", "unavailable", "none", "null", "nan"}
_PRESS_WORDS = {
    *("single", "double", "triple", "quadruple", "quad", "penta", "many", "hold", "long", "short", "toggle"),
    *("press", "pressed", "push", "click", "emergency", "sos", "panic", "help"),
}
_NO_PRESS_WORDS = {
    *("release", "released", "stop", "off", "clear", "idle", "none", "normal"),
    *("arm", "disarm", "wakeup", "heartbeat", "checkin", "battery", "tamper"),
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)


def decode(payload: bytes) -> Any:
    """JSON, or the bare text that many devices send for one value."""
    payload = payload.strip()
    try:
        return msgspec.json.decode(payload) if payload.startswith((b"{", b"[", b'"')) else payload.decode()
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"it is neither JSON nor text ({error})") from error


def lookup(value: Any, path: str) -> Any:
    """What lies at keys and indexes joined by dots, or None."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def first_of(message: Any, paths: Iterable[str]) -> Any:
    return next((value for path in paths if (value := lookup(message, path)) is not None), None)


def number(value: Any) -> float | None:
    if isinstance(value, str) and len(value) < 40 and _NUMBER.fullmatch(value.strip().lower()):
        value = float(value)
    return float(value) if type(value) in (int, float) and abs(value) < 1e30 else None


def percent(value: Any) -> float | None:
    """An odd level is left out: it must not cost the rest of the message."""
    level = number(value)
    return level if level is not None and 0 <= level <= 100 else None


def word(value: Any) -> str:
    """One spelling for each plain value."""
    if isinstance(value, dict | list):
        raise PayloadError(f"it has {shape(value)} where one value should be; set `field`")
    amount = number(value)
    return str(value).strip().lower() if amount is None else f"{amount:.15g}"


def shape(value: Any) -> str:
    if isinstance(value, dict):
        return f"the keys {', '.join(repr(key[:30]) for key in list(value)[:12])}" if value else "no keys"
    return "a list" if isinstance(value, list) else f"the value {str(value)[:40]!r}"


def unknown_shape(sensor: Sensor, message: Any) -> PayloadError:
    wanted = repr(sensor.field) if sensor.field else f"{sensor.kind} reading"
    return PayloadError(
        f"it has {shape(message)}, but no {wanted} for {sensor.name}; check its `format`, `kind` and `field`"
    )


def is_on(sensor: Sensor, value: Any) -> bool | None:
    """A state as on or off. None if it says neither."""
    text = word(value)
    if text in _NO_VALUE:
        return None
    amount = number(value)
    threshold = sensor.threshold or (POWER_THRESHOLD_W if sensor.kind == "power" else None)
    if sensor.on_values:
        on = text in map(word, sensor.on_values)
    elif amount is not None and threshold:
        if threshold / 2 <= amount < threshold:  # so that a reading which wavers makes no events
            return None
        on = amount >= threshold
    else:
        on = _meaning(sensor, text)
    return on != sensor.invert


def _meaning(sensor: Sensor, text: str) -> bool:
    if sensor.kind == "fall" and text in _FALLEN | _NOT_FALLEN:
        return text in _FALLEN
    if text in _ON | _OFF | {"0", "1"}:
        return text in _ON or text == "1"
    words = _words(text)
    if sensor.kind in BUTTON_KINDS and len(text) <= 40 and words & (_PRESS_WORDS | _NO_PRESS_WORDS):
        return not words & _NO_PRESS_WORDS
    raise PayloadError(
        f"{text[:40]!r} is neither on nor off for {sensor.name}; set its `on_values` or `threshold`"
    )


def is_press(sensor: Sensor, action: Any) -> bool:
    """For a field that holds only what a button did. Models name presses freely, so an unknown one counts."""
    text = word(action)
    if sensor.on_values:
        return text in map(word, sensor.on_values)
    return text not in _NO_VALUE | {"false"} and not _words(text) & _NO_PRESS_WORDS


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", text))


def fingerprint(message: Any, ignored: Collection[str]) -> int:
    """A checksum of the plain readings at the top of a message, but for the `ignored` ones."""
    readings = message.items() if isinstance(message, dict) else ()
    plain = {
        key: value for key, value in readings if key not in ignored and not isinstance(value, dict | list)
    }
    return zlib.crc32(msgspec.json.encode(plain, order="sorted"))


def parse_online(payload: bytes) -> bool:
    """Any product's status topic."""
    message = decode(payload)
    if lookup(message, "status") in ("Alive", "Awake", "Asleep", "Dead"):  # Z-Wave
        return bool(message["status"] != "Dead")
    text = word(first_of(message, ("state", "value", "status")) if isinstance(message, dict) else message)
    if text not in ("online", "true", "1", "offline", "false", "0"):
        raise PayloadError(f"it has {shape(message)}, and says neither online nor offline")
    return text in ("online", "true", "1")


def parse_battery(payload: bytes) -> tuple[float | None, bool | None]:
    """A battery's own topic: its level in percent, or whether it is low."""
    message = decode(payload)
    value = first_of(message, ("value", "battery")) if isinstance(message, dict) else message
    amount, text = number(value), word(value)
    if amount is not None:
        return percent(amount), None
    return None, {"on": True, "true": True, "low": True, "off": False, "false": False}.get(text)
