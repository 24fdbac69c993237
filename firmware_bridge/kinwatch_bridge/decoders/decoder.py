"""What every decoder gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple, TypeAlias

Vector: TypeAlias = tuple[float, float, float]


class Sample(NamedTuple):
    """One reading of the accelerometer."""

    accel_g: Vector
    time_s: float | None = None  # on the device's clock, if it has one


class Decoder(ABC):
    """Turns the bytes of one connection into samples."""

    battery_percent: float | None = None
    frames = 0  # how many it has understood, with or without samples in them

    @abstractmethod
    def decode(self, data: bytes) -> list[Sample]:
        """The samples that these bytes complete. What is cut or corrupt is passed over."""
