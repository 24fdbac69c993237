"""What both clocks share."""

from typing import NamedTuple, Protocol

from kinwatch_bridge.decoders.decoder import Sample, Vector


class TimedSamples(NamedTuple):
    time_s: float
    accel_g: Vector


class SampleClock(Protocol):
    @property
    def period_s(self) -> float | None:
        """Between two samples, once that is known."""

    def push(self, samples: list[Sample], arrival_s: float) -> list[TimedSamples]:
        """Those whose times are settled."""

    def release(self, now_s: float) -> list[TimedSamples]:
        """Those that have waited long enough by then."""
