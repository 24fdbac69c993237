"""One resident's messages for the phone blueprint. An unanswered one is repeated, as the hub may miss it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kinwatch.alarms.escalation_cases import PRESSING
from kinwatch.clock import HOUR_S, MINUTE_S
from kinwatch.outputs.wording import title_of

_REPEAT_S = 5 * MINUTE_S
_URGENT_REPEATS = 6  # and from then on hourly
_NEW_ROUND_S = 30 * MINUTE_S


@dataclass
class _Called:
    at_s: float
    repeats: int = 0


class Calls:
    def __init__(self) -> None:
        self._called: dict[str, _Called] = {}  # by alarm id: those that are open, and past suspicion

    def changed(self, alarm: dict[str, Any], now_s: float) -> dict[str, Any] | None:
        """None for a suspected fall and for its end, of which no carer hears."""
        if alarm["state"] in ("raised", "acknowledged"):
            self._called[alarm["id"]] = _Called(now_s)
        elif self._called.pop(alarm["id"], None) is None and alarm["state"] != "resolved":
            return None
        return _call(alarm, is_loud=alarm["state"] == "raised" and alarm["severity"] in PRESSING)

    def due(self, open_alarms: Sequence[dict[str, Any]], now_s: float) -> Iterator[dict[str, Any]]:
        for alarm in open_alarms:
            called = self._called.setdefault(alarm["id"], _Called(now_s))
            if now_s - called.at_s >= _pause_s(alarm, called.repeats):
                called.at_s, called.repeats = now_s, called.repeats + 1
                yield _call(alarm, is_loud=True)


def unanswered(open_alarms: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a hub that has just come back."""
    waiting = (each for each in open_alarms if each["state"] == "raised" and each["severity"] in PRESSING)
    return [_call(alarm, is_loud=True) for alarm in waiting]


def _pause_s(alarm: dict[str, Any], repeats: int) -> float:
    match alarm["severity"], alarm["state"]:
        case "emergency", "acknowledged":
            return _NEW_ROUND_S
        case "emergency", "raised":
            return _REPEAT_S
        case "urgent", "raised":
            return _REPEAT_S if repeats < _URGENT_REPEATS else HOUR_S
    return math.inf


def _call(alarm: dict[str, Any], *, is_loud: bool) -> dict[str, Any]:
    is_new_round = is_loud and alarm["state"] == "acknowledged"
    title = title_of(alarm) + (", and it is not resolved" if is_new_round else "")
    place = f" Place: {alarm['location']}." if "location" in alarm else ""
    return {**alarm, "title": title, "text": alarm["reason"] + place, "loud": is_loud}
