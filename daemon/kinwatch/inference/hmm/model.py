"""The model itself."""

from dataclasses import dataclass

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.emissions import Emissions, emissions_from


@dataclass(frozen=True)
class Hmm:
    """No start or transition has probability zero, so no observation is impossible."""

    start: Floats  # (states,)
    transitions: Floats  # (from, to)
    emissions: Emissions

    @property
    def states(self) -> int:
        return len(self.start)

    def arrays(self) -> dict[str, Floats]:
        return {"start": self.start, "transitions": self.transitions, **self.emissions.arrays()}

    @staticmethod
    def from_arrays(arrays: dict[str, Floats]) -> "Hmm":
        return Hmm(arrays["start"], arrays["transitions"], emissions_from(arrays))
