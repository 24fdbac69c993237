"""What a detector of one wearable is shown, and what it must offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from kinwatch.arrays import Floats
from kinwatch.detectors.context import Context
from kinwatch.detectors.findings import Change, Finding
from kinwatch.inference.stream import Silence
from kinwatch.kinds import Kind
from kinwatch.saving import State, Stateful

__all__ = ["ScoredWindow", "Silence", "WearableDetector"]


@dataclass(slots=True)
class ScoredWindow:
    """One window that the detector's model has scored."""

    time_s: float  # the window's end on the stream's clock, which runs on across restarts of the device
    wall_s: float
    scores: list[float]  # the model's row
    accel_g: Floats  # the window itself


class WearableDetector(Stateful[State], ABC):
    """Decides on sample times alone, so that live and replay agree."""

    def __init__(self, wearable: str, state: State) -> None:
        self.wearable = wearable
        self.state = state

    @abstractmethod
    def observe(self, window: ScoredWindow, context: Context) -> Iterable[Finding]: ...

    def wait(self, silence: Silence, context: Context) -> Iterable[Finding]:
        return ()

    def finding(self, change: Change, kind: Kind, wall_s: float, reason: str) -> Finding:
        return Finding(change, kind, self.wearable, wall_s, reason, sensor=self.wearable)
