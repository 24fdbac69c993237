"""What one destination is owed of one alarm, and when.

raised          told after the destination's delay; if pressing, repeated until acknowledged
acknowledged    told if it knew; an emergency that stays unresolved goes round again
ended           told if it knew; a fault that mended by itself must first stay mended
"""

import math
from typing import Literal

import msgspec

from kinwatch.alarms.alarm import Alarm, AlarmState
from kinwatch.clock import HOUR_S, MINUTE_S
from kinwatch.config.delivery import DestinationTable

PRESSING = ("emergency", "urgent")  # never held back, and repeated
ENDED = ("resolved", "cancelled")
_BRISK_REPEATS = 6  # then an urgent alarm goes hourly, or a flat battery at night would teach people to mute


class Word(msgspec.Struct, frozen=True):
    """Something to tell a destination now."""

    purpose: Literal["change", "repeat", "digest"]
    alarms: tuple[Alarm, ...]  # one, as it now is; for a digest, each as it was raised
    raised: Alarm | None = None  # since an ending replaces the reason
    waited_s: float = 0.0  # since its last change


class Case(msgspec.Struct):
    raised: Alarm
    alarm: Alarm
    changed_s: float  # monotonic, like `told_s`
    told: AlarmState | None = None
    told_s: float = -math.inf
    repeats: int = 0

    @property
    def is_pressing(self) -> bool:
        return self.alarm.severity in PRESSING

    @property
    def has_ended(self) -> bool:
        return self.alarm.state in ENDED

    def due_s(self, settings: DestinationTable, delay_s: float) -> float:
        """When the destination is next owed a word of this."""
        state = self.alarm.state
        if self.told is None and state == "raised":
            return self.changed_s + delay_s
        if self.told not in (None, state):
            return self.changed_s + (settings.calm_min * MINUTE_S if self._mended_itself else 0.0)
        if state == "raised" and self.is_pressing and settings.repeat_min:
            is_slow = self.alarm.severity == "urgent" and self.repeats >= _BRISK_REPEATS
            return self.told_s + max(settings.repeat_min * MINUTE_S, HOUR_S if is_slow else 0.0)
        if state == "acknowledged" and self.alarm.severity == "emergency" and settings.resolve_within_min:
            return max(self.changed_s + delay_s, self.told_s) + settings.resolve_within_min * MINUTE_S
        return math.inf

    def tell(self, now_s: float) -> Word:
        state = self.alarm.state
        is_news = state == "raised" if self.told is None else self.told != state
        self.told, self.told_s, self.repeats = state, now_s, 0 if is_news else self.repeats + 1
        return Word("change" if is_news else "repeat", (self.alarm,), self.raised, now_s - self.changed_s)

    def is_resumed_by(self, alarm: Alarm) -> bool:
        """Whether a new alarm is the same fault again, before the destination has heard of its end."""
        old = self.raised
        return (
            self.has_ended
            and old.severity == "maintenance"
            and (old.resident, old.kind, old.sensor) == (alarm.resident, alarm.kind, alarm.sensor)
            and (old.sensor is not None or old.reason == alarm.reason)
        )

    @property
    def _mended_itself(self) -> bool:
        """A detector gives an ending its own reason; a person's word leaves the reason as it was."""
        alarm = self.alarm
        is_detectors = alarm.state == "resolved" and alarm.by is None and alarm.reason != self.raised.reason
        return is_detectors and alarm.severity == "maintenance"
