"""What both links offer. Whatever fails on one is a `DeviceError` with the remedy."""

from typing import NamedTuple, Protocol

POLL_S = 0.05


class Arrival(NamedTuple):
    data: bytes
    at_s: float  # monotonic


class Link(Protocol):
    async def receive(self) -> list[Arrival]:
        """Waits `POLL_S`, and returns what has come."""

    async def send(self, data: bytes) -> None: ...

    async def battery_percent(self) -> float | None:
        """From the link's own standard service, if there is one."""
