"""Whose alarm a fault is that many residents share. At a site, a hundred alike would bury a call for help.

So there it is raised for as few as it takes to reach every ward, and every destination that would be told.
"""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import TypeAlias

from kinwatch.config import Config
from kinwatch.domain.alarm_kinds import Kind, Severity
from kinwatch.inputs.sensor_formats import side_topics

FEW = 10  # residents, who each get an alarm that concerns them all

Outage: TypeAlias = tuple[str, Severity]  # what is down, and how gravely it is told
_Audience: TypeAlias = set[tuple[str, str | None]]


class FaultGrouping:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._wards = {resident.id: resident.ward for resident in config.residents}
        self._destinations = config.destinations
        self._speakers: dict[Outage, dict[str, _Audience]] = {}

    @property
    def everyone(self) -> Collection[str]:
        return self._wards.keys()

    def choose(self, concerned: Collection[str], severity: Severity | None = None) -> list[str]:
        """For a `monitor_fault`, where all whom it concerns are known at once."""
        if len(concerned) <= FEW:
            return list(concerned)
        chosen: list[str] = []
        told: _Audience = set()
        for resident in concerned:
            audience = self._audience(resident, "monitor_fault", severity or "maintenance")
            if not audience <= told:
                chosen.append(resident)
                told |= audience
        return chosen

    def are_many(self, hub: str | None = None) -> bool:
        """Whether more than a few rely on that hub or, with none, on the broker."""
        return (self._users_of_hub[hub] if hub else len(self._wards)) > FEW

    def is_told(self, resident: str, outage: Outage) -> bool:
        """For blindness, which each finds alone: whether others' alarms reach all that it would."""
        others = (each for speaker, each in self._speakers.get(outage, {}).items() if speaker != resident)
        return not self._audience(resident, "sensor_silent", outage[1]).difference(*others)

    def speak(self, resident: str, outage: Outage) -> None:
        self._speakers.setdefault(outage, {})[resident] = self._audience(resident, "sensor_silent", outage[1])

    def step_down(self, resident: str, outage: Outage) -> None:
        self._speakers.get(outage, {}).pop(resident, None)

    def succeed(self, earlier: "FaultGrouping") -> None:
        """After a reload. Those who have left speak no more."""
        for outage, speakers in earlier._speakers.items():
            for resident in speakers.keys() & self._wards.keys():
                self.speak(resident, outage)

    def _audience(self, resident: str, kind: Kind, severity: Severity) -> _Audience:
        names = (name for name, table in self._destinations if table.wants(resident, kind, severity))
        return {("ward", self._wards[resident]), *(("destination", name) for name in names)}

    @cached_property
    def _users_of_hub(self) -> Counter[str | None]:
        hubs = ({side_topics(sensor).hub for sensor in each.sensors} for each in self._config.residents)
        return Counter(hub for own in hubs for hub in own)
