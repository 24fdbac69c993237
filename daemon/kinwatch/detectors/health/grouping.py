"""For which residents a fault is raised that several of them share."""

from collections.abc import Collection
from typing import TypeAlias

from kinwatch.config import Config
from kinwatch.domain.alarm_kinds import Severity

FEW = 10  # up to this many residents each get their own alarm of a shared fault

Outage: TypeAlias = tuple[str, Severity]  # what is down, and the severity of its alarm


class FaultGrouping:
    """Raises a shared fault for everyone whom it concerns, as suits a home with few residents."""

    def __init__(self, config: Config) -> None:
        self.everyone: Collection[str] = dict.fromkeys(each.id for each in config.residents)

    def choose(self, concerned: Collection[str], severity: Severity | None = None) -> list[str]:
        """Choose which of the residents that a `monitor_fault` concerns are to raise it."""
        return list(concerned)

    def are_many(self, hub: str | None = None) -> bool:
        """Whether more than a few rely on that hub or, with none, on the broker."""
        return False

    def is_told(self, resident: str, outage: Outage) -> bool:
        """Whether other residents' alarms of this outage already reach everyone that this one's would."""
        return False

    def claim(self, resident: str, outage: Outage) -> None:
        """Note that this resident's alarm reports the outage for the others too."""

    def release(self, resident: str, outage: Outage) -> None:
        """Note that this resident's alarm no longer reports the outage."""

    def succeed(self, earlier: "FaultGrouping") -> None:
        """Take over the claims from before a reload."""


def grouping_for(config: Config) -> FaultGrouping:
    if len(config.residents) <= FEW:
        return FaultGrouping(config)
    from kinwatch.site.grouping import SiteFaultGrouping

    return SiteFaultGrouping(config)
