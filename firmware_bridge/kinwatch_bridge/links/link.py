"""What the Bluetooth and serial links have in common. Every failure is raised as a `DeviceError`."""

import asyncio
from typing import NamedTuple, Protocol

POLL_S = 0.05


def monotonic_s() -> float:
    """The event loop's clock, so that waits and arrivals are measured alike."""
    return asyncio.get_running_loop().time()


class Arrival(NamedTuple):
    """Some bytes from a device, and when they came."""

    data: bytes
    at_s: float  # by `monotonic_s`


class Link(Protocol):
    """An open connection to one device."""

    async def receive(self) -> list[Arrival]:
        """Waits `POLL_S`, and returns what has come."""

    async def send(self, data: bytes) -> None: ...

    async def battery_percent(self) -> float | None:
        """From the link's own standard service, if there is one."""
