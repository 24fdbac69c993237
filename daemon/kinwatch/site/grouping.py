"""Chooses for which residents a shared fault is raised.

At a site, a hundred alike would bury a call for help. So it is raised for as few residents as it takes to
reach every ward, and every destination that would be told.
"""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import TypeAlias

from kinwatch.config import Config
from kinwatch.detectors.health.grouping import FEW, FaultGrouping, Outage
from kinwatch.domain.alarm_kinds import Kind, Severity
from kinwatch.inputs.sensor_formats import side_topics

_Audience: TypeAlias = set[tuple[str, str | None]]


class SiteFaultGrouping(FaultGrouping):
    """Knows which residents' alarms stand for a fault that many share."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._config = config
        self._wards = {resident.id: resident.ward for resident in config.residents}
        self._destinations = config.destinations
        self._claims: dict[Outage, dict[str, _Audience]] = {}

    def choose(self, concerned: Collection[str], severity: Severity | None = None) -> list[str]:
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
        return (self._users_of_hub[hub] if hub else len(self._wards)) > FEW

    def is_told(self, resident: str, outage: Outage) -> bool:
        others = (each for claimant, each in self._claims.get(outage, {}).items() if claimant != resident)
        return not self._audience(resident, "sensor_silent", outage[1]).difference(*others)

    def claim(self, resident: str, outage: Outage) -> None:
        self._claims.setdefault(outage, {})[resident] = self._audience(resident, "sensor_silent", outage[1])

    def release(self, resident: str, outage: Outage) -> None:
        self._claims.get(outage, {}).pop(resident, None)

    def succeed(self, earlier: FaultGrouping) -> None:
        """Residents who have left the config no longer stand for others."""
        for outage, claims in earlier._claims.items() if isinstance(earlier, SiteFaultGrouping) else ():
            for resident in claims.keys() & self._wards.keys():
                self.claim(resident, outage)

    def _audience(self, resident: str, kind: Kind, severity: Severity) -> _Audience:
        names = (name for name, table in self._destinations if table.wants(resident, kind, severity))
        return {("ward", self._wards[resident]), *(("destination", name) for name in names)}

    @cached_property
    def _users_of_hub(self) -> Counter[str | None]:
        hubs = ({side_topics(sensor).hub for sensor in each.sensors} for each in self._config.residents)
        return Counter(hub for own in hubs for hub in own)
