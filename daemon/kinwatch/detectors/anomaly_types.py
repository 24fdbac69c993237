"""The types of abnormal activity that a resident has shown, and which of them a carer has marked as normal.

A type is kept as an example that no model has touched, so a mark outlasts a change of bundle.
"""

from collections.abc import Iterable

import msgspec
import numpy as np

from kinwatch.domain.alarm_kinds import Kind
from kinwatch.domain.phrases import Reason
from kinwatch.domain.saving import Stateful

_MOST_UNMARKED = 16
_MOST_ALARMS = 50  # of one type


class AnomalyType(msgspec.Struct):
    """One type of abnormal activity, with an example of it and whether a carer has marked it as normal."""

    kind: Kind
    subject: str  # the wearable, or the sensor or place that was busy
    what: Reason  # its description for a carer
    example: np.ndarray  # a segment's features; for the routine, the hour of the day
    number: int = 0
    count: int = 0
    last_wall_s: float = 0.0
    alarm_ids: list[str] = []  # the latest
    is_normal: bool = False
    by: str | None = None  # who marked it


class _State(msgspec.Struct):
    types: list[AnomalyType] = []
    numbered: int = 0


class AnomalyTypes(Stateful[_State]):
    """One resident's types of abnormal activity."""

    def __init__(self) -> None:
        self.state = _State()

    def of(self, kind: Kind, subject: str) -> list[AnomalyType]:
        return [each for each in self.state.types if (each.kind, each.subject) == (kind, subject)]

    def find(self, name: str) -> AnomalyType | None:
        """Find a type by its number, or by the id of one of its alarms."""
        return next((each for each in self.state.types if name in (str(each.number), *each.alarm_ids)), None)

    def record(self, anomaly_type: AnomalyType, wall_s: float) -> int:
        """Count one occurrence, and return the type's number. A new type gets a number never used before."""
        state = self.state
        if not anomaly_type.number:
            unmarked = [each for each in state.types if not each.is_normal]
            kept = sorted(unmarked, key=lambda each: each.last_wall_s)[1 - _MOST_UNMARKED :]
            numbers = {each.number for each in kept}
            anomaly_type.number = state.numbered = state.numbered + 1
            state.types = [
                *(each for each in state.types if each.is_normal or each.number in numbers),
                anomaly_type,
            ]
        anomaly_type.count, anomaly_type.last_wall_s = anomaly_type.count + 1, wall_s
        return anomaly_type.number

    def raised(self, number: int, alarm_ids: Iterable[str]) -> None:
        if anomaly_type := self.find(str(number)):
            anomaly_type.alarm_ids = [*anomaly_type.alarm_ids, *alarm_ids][-_MOST_ALARMS:]
