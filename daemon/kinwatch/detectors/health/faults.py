"""`monitor_fault`: a part of kinwatch itself has failed, while the rest watches on."""

from collections.abc import Iterator

import msgspec

from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.phrases import phrase
from kinwatch.domain.readings import Fault
from kinwatch.domain.saving import Stateful
from kinwatch.domain.time import MINUTE_S, Now

_ENDS_AFTER_S = 30 * MINUTE_S  # a part that fails now and then is one episode


class _State(msgspec.Struct):
    failed_s: dict[str, float] = {}  # monotonic: when each part last failed


class FaultDetector(Stateful[_State]):
    """Keeps a fault open for as long as it is reported again, so one that a restart has cured ends too."""

    def __init__(self) -> None:
        self.state = _State()

    def report(self, fault: Fault, now: Now) -> Iterator[Finding]:
        if fault.reason is None:
            yield from self._end(fault.part, now)
            return
        if fault.part not in self.state.failed_s:
            yield Finding(Change.RAISE, "monitor_fault", fault.part, now.wall_s, fault.reason, fault.severity)
        self.state.failed_s[fault.part] = now.monotonic_s

    def tick(self, now: Now) -> Iterator[Finding]:
        for part, failed_s in list(self.state.failed_s.items()):
            if now.monotonic_s - failed_s > _ENDS_AFTER_S:
                yield from self._end(part, now)

    def _end(self, part: str, now: Now) -> Iterator[Finding]:
        if self.state.failed_s.pop(part, None) is not None:
            yield Finding(Change.END, "monitor_fault", part, now.wall_s, phrase("fault.ended"))
