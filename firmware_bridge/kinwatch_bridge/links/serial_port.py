"""A serial port, through pyserial."""

import asyncio
import errno
import grp
import termios
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from serial import Serial

from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.links.link import POLL_S, Arrival, monotonic_s

_READ_BYTES = 4096  # all that a terminal gives at a time
_MOST_READS = 64


class SerialLink:
    """A `Link` over a serial port."""

    def __init__(self, port: Serial) -> None:
        self._port = port

    async def receive(self) -> list[Arrival]:
        await asyncio.sleep(POLL_S)
        with _unplugged():
            parts = [self._port.read(_READ_BYTES)]
        # A failure from here on comes again at the next call, and must not cost what has been read.
        with suppress(OSError):
            while parts[-1] and len(parts) < _MOST_READS:
                parts.append(self._port.read(_READ_BYTES))
        return [Arrival(b"".join(parts), monotonic_s())] if parts[0] else []

    async def send(self, data: bytes) -> None:
        with _unplugged():
            await asyncio.to_thread(self._port.write, data)

    async def battery_percent(self) -> None:
        return None


@asynccontextmanager
async def open_serial(path: str, baud: int) -> AsyncIterator[SerialLink]:
    try:
        # Exclusive, since two readers would each get half of the bytes.
        port = await asyncio.to_thread(Serial, path, baud, timeout=0, write_timeout=2, exclusive=True)
    except OSError as error:
        raise _explain(path, error) from error
    except (ValueError, termios.error) as error:
        raise DeviceError(f"the port cannot be set to {baud} baud", "correct `baud`") from error
    try:
        yield SerialLink(port)
    finally:
        with suppress(OSError):
            await asyncio.to_thread(port.close)


@contextmanager
def _unplugged() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceError("the adapter was unplugged, or has failed", "plug it in again") from error


def _explain(path: str, error: OSError) -> DeviceError:
    if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return DeviceError(
            "there is no such port", "plug the adapter in, or take its name from `kinwatch bridge --scan`"
        )
    if error.errno in (errno.EACCES, errno.EPERM):
        return DeviceError("this user may not open the port", how_to_permit(path))
    if error.errno in (errno.EAGAIN, errno.EBUSY):
        return DeviceError(
            "another program has the port", "stop it (`sudo fuser -v` and the port's name shows which)"
        )
    return DeviceError(
        f"it does not open as a serial port ({error})", "take `serial` from `kinwatch bridge --scan`"
    )


def how_to_permit(path: str) -> str:
    group = "dialout"
    with suppress(OSError, KeyError):
        if group_id := Path(path).stat().st_gid:  # never advise joining root's group
            group = grp.getgrgid(group_id).gr_name
    return (
        f"run `sudo usermod -aG {group} $USER` and log in again (for a service: SupplementaryGroups={group})"
    )
