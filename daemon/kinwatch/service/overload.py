"""Whatever is shed is told: to the engine as blind time, to carers as `monitor_fault`, and to the log."""

import logging
from collections.abc import Iterable, Mapping

from kinwatch.clock import MINUTE_S
from kinwatch.config import Config
from kinwatch.detectors.sensor_health.timers import Trouble
from kinwatch.inputs.readings import Loss
from kinwatch.inputs.router import Router
from kinwatch.service.triage import Device
from kinwatch.service.troubles import Troubles

log = logging.getLogger(__name__)

OVER_AFTER_S = MINUTE_S  # of calm, and longer after each relapse
_FEW = 10  # residents, who each get an alarm that concerns them all
_BUSY = ""  # the cause that is no one topic
_BUSY_REASON = (
    "kinwatch gets more than it can handle, so it skips notices and may miss a fall: "
    "move some residents to another gateway."
)


class Overload:
    def __init__(self, troubles: Troubles) -> None:
        self._troubles = troubles
        self._episodes: dict[str, Trouble] = {}  # by topic that floods, and `_BUSY`
        self._causes: set[str] = set()  # since the last report

    def follow(self, config: Config, router: Router) -> None:
        self._config, self._router = config, router
        known = {_BUSY, *router.routes}
        self._causes &= known
        self._episodes = {cause: episode for cause, episode in self._episodes.items() if cause in known}
        self._spokespeople = spokespeople(config, [resident.id for resident in config.residents])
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
            episode = self._episodes.setdefault(cause, Trouble())
            was_open = episode.is_open
            episode.update(cause in causes, now_s, 0.0, OVER_AFTER_S)
            if episode.is_open:
                self._begin(cause, is_new=not was_open)
            elif was_open:
                self._troubles.end(_part(cause), self._told_of(cause))

    def _begin(self, cause: str, *, is_new: bool) -> None:
        reason = _BUSY_REASON
        if cause != _BUSY:
            reason = f"Far too many messages come on {cause}, so some are skipped: check what sends them."
        if is_new:
            log.warning("%s", reason)
        self._troubles.begin(_part(cause), reason, self._told_of(cause))

    def _told_of(self, cause: str) -> list[str]:
        return spokespeople(self._config, self._listeners(cause)) or self._spokespeople

    def _listeners(self, topic: str) -> dict[str, None]:
        return {route.resident: None for route in self._router.routes.get(topic, ())}


def spokespeople(config: Config, concerned: Iterable[str]) -> list[str]:
    """Whose alarm a shared fault is. At a site, a thousand alike would bury a call for help.

    So there it is one for each ward, and for each destination that names its residents.
    """
    ids = dict.fromkeys(concerned)
    if len(ids) <= _FEW:
        return list(ids)
    by_ward = {each.ward: each.id for each in reversed(config.residents) if each.id in ids}
    named = (next(filter(table.serves, ids), None) for _, table in config.destinations)
    return sorted({*by_ward.values(), *filter(None, named)})


def _part(cause: str) -> str:
    return "overload" if cause == _BUSY else f"flood on {cause}"
