"""One model as it is stored, and what every model must offer."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from kinwatch.arrays import Floats
from kinwatch.inference.windows import Windows


@dataclass(frozen=True)
class Part:
    """Plain data, never code: settings that fit in JSON, ONNX graphs and numeric arrays."""

    settings: dict[str, Any] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


class HomeModel(Protocol):
    """What was learned of a home on a workstation. Only its own detector knows how to use it."""

    def score_probe(self) -> Floats:
        """Its scores, in rows, for a fixed input of its own: the bundle's test vector."""


class WindowModel(Protocol):
    """Scores windows with no state, so that those of many residents can share one call."""

    def score(self, windows: Windows) -> Floats:
        """One row for each window, whatever else is in the batch. A row of NaN was not scored."""
