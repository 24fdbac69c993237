"""Whatever is shed is told: to the engine as blind time, to carers as `monitor_fault`, and to the log."""

import logging
from collections.abc import Mapping

from kinwatch.config import Config
from kinwatch.detectors.health.timers import FaultTimer
from kinwatch.domain.readings import Loss
from kinwatch.domain.time import MINUTE_S
from kinwatch.inputs.router import Router
from kinwatch.service.faults import FaultReporter
from kinwatch.service.incoming.triage import Device

log = logging.getLogger(__name__)

OVER_AFTER_S = MINUTE_S  # of calm, and longer after each relapse
_BUSY = ""  # the cause that is no one topic
_BUSY_REASON = (
    "kinwatch gets more than it can handle, so it skips notices and may miss a fall: "
    "move some residents to another gateway."
)


class Overload:
    def __init__(self, troubles: FaultReporter) -> None:
        self._troubles = troubles
        self._episodes: dict[str, FaultTimer] = {}  # by topic that floods, and `_BUSY`
        self._causes: set[str] = set()  # since the last report

    def follow(self, config: Config, router: Router) -> None:
        self._router = router
        known = {_BUSY, *router.routes}
        self._causes &= known
        self._episodes = {cause: episode for cause, episode in self._episodes.items() if cause in known}
        self._topic_of = {(r.id, each.name): each.topic for r in config.residents for each in r.wearables}

    def lose(self, topics: Mapping[str, bool], devices: Mapping[Device, bool]) -> list[Loss]:
        """Each comes with whether its own flood was the cause."""
        wearables = [(self._topic_of.get(device, ""), is_flood) for device, is_flood in devices.items()]
        losses = []
        for topic, is_flood in [*topics.items(), *wearables]:
            self._causes.add(topic if is_flood and topic in self._router.routes else _BUSY)
            losses += [Loss(resident, topic) for resident in self._listeners(topic)]
        return losses

    def report(self, now_s: float, *, sheds_notices: bool) -> None:
        causes, self._causes = self._causes | {_BUSY} if sheds_notices else self._causes, set()
        for cause in causes | self._episodes.keys():
            episode = self._episodes.setdefault(cause, FaultTimer())
            was_open = episode.is_open
            episode.update(cause in causes, now_s, 0.0, OVER_AFTER_S)
            if episode.is_open:
                self._begin(cause, is_new=not was_open)
            elif was_open:
                self._troubles.end(_part(cause), self._listeners(cause))

    def _begin(self, cause: str, *, is_new: bool) -> None:
        reason = _BUSY_REASON
        if cause != _BUSY:
            reason = f"Far too many messages come on {cause}, so some are skipped: check what sends them."
        if is_new:
            log.warning("%s", reason)
        self._troubles.begin(_part(cause), reason, self._listeners(cause))

    def _listeners(self, topic: str) -> dict[str, None]:
        return {route.resident: None for route in self._router.routes.get(topic, ())}


def _part(cause: str) -> str:
    return "overload" if cause == _BUSY else f"flood on {cause}"
