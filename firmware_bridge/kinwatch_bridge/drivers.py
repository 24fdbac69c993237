"""The commands that start each kind of device, keep it going and stop it."""

import asyncio
import logging
import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import ClassVar

from kinwatch.config.bridge import BridgeDevice, DriverName
from kinwatch.errors import PayloadError
from kinwatch.inputs.units import per_g
from kinwatch_bridge.decoders import polar, witmotion
from kinwatch_bridge.decoders.decoder import Decoder
from kinwatch_bridge.decoders.lines import LineDecoder
from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.links.ble import BleLink, Profile
from kinwatch_bridge.links.link import POLL_S, Link

log = logging.getLogger(__name__)

_WITMOTION_PAUSE_S = 0.1  # between two commands, as its maker's own programs wait
_POLAR_ANSWER_S = 5.0


class Driver(ABC):
    """Starts, checks and stops one device, through all its connections."""

    profile: ClassVar[Profile]
    bauds: ClassVar[tuple[int, ...]] = ()  # the likeliest first
    speaks: ClassVar[str]
    speaks_within_s: ClassVar[float] = math.inf  # if it sends anything at all
    how_to_speed_up: ClassVar[str] = "bring it nearer"

    def __init__(self, device: BridgeDevice) -> None:
        self._device = device

    @abstractmethod
    async def start(self, link: Link) -> Decoder: ...

    async def set_up(self, link: Link) -> None:
        """Called once its frames are understood, since a wrong baud rate could garble a command."""
        return

    async def ask_battery(self, link: Link) -> float | None:
        """The level, unless it comes through the decoder."""
        return await link.battery_percent()

    def check(self, link: Link) -> None:
        """Raises `DeviceError` if the device has said that it gives up."""
        return

    async def stop(self, link: Link) -> None:
        return


class Lines(Driver):
    """The driver for a device that sends lines of text."""

    profile = Profile(  # Nordic UART
        service="6e400001-b5a3-f393-e0a9-e50e24dcca9e",
        data="6e400003-b5a3-f393-e0a9-e50e24dcca9e",
        commands="6e400002-b5a3-f393-e0a9-e50e24dcca9e",
    )
    bauds = (115200, 9600, 57600, 230400, 38400, 19200, 460800, 921600)
    speaks = "lines such as 1200,0.01,-0.98,0.05"
    how_to_speed_up = "make it send 25 to 100 lines a second"

    async def start(self, link: Link) -> Decoder:
        return LineDecoder(1 / per_g(self._device.unit))


class WitMotion(Driver):
    """The driver for WitMotion's sensors."""

    profile = Profile(  # these end in 9a34fb, where the standard's end in 9b34fb
        service="0000ffe5-0000-1000-8000-00805f9a34fb",
        data="0000ffe4-0000-1000-8000-00805f9a34fb",
        commands="0000ffe9-0000-1000-8000-00805f9a34fb",
    )
    bauds = (9600, 115200, 230400, 57600, 38400, 19200, 460800, 921600)
    speaks = "WitMotion's frames"
    speaks_within_s = 2.0
    how_to_speed_up = "it has not taken the bridge's settings, so set it to 50 Hz with WitMotion's app"

    _is_saved = False

    async def start(self, link: Link) -> Decoder:
        return witmotion.SerialDecoder() if self._device.serial else witmotion.BleDecoder()

    async def set_up(self, link: Link) -> None:
        content = [witmotion.ONLY_ACCELERATION] if self._device.serial else []
        save = [] if self._is_saved else [witmotion.SAVE]  # each reconnection would wear its flash out
        for command in (witmotion.UNLOCK, *content, witmotion.SET_RATE, witmotion.SET_BANDWIDTH, *save):
            await link.send(command)
            await asyncio.sleep(_WITMOTION_PAUSE_S)
        self._is_saved = True

    async def ask_battery(self, link: Link) -> None:
        if self._device.ble:
            await link.send(witmotion.READ_BATTERY)


class Polar(Driver):
    """The driver for Polar's sensors, such as the H10 and the Verity Sense."""

    profile = Profile(
        service="fb005c80-02e7-f387-1cad-8acd2d8df0c8",
        data="fb005c82-02e7-f387-1cad-8acd2d8df0c8",
        commands="fb005c81-02e7-f387-1cad-8acd2d8df0c8",
        replies=True,
    )
    speaks = "Polar's frames of acceleration"

    async def start(self, link: Link) -> Decoder:
        assert isinstance(link, BleLink)
        with suppress(DeviceError):  # a model that does not know the command might not answer
            await self._enter_sdk_mode(link)  # first, since it changes what is offered
        try:
            chosen = polar.choose_settings(_settings(await _ask(link, polar.QUERY)))
        except PayloadError as error:
            raise DeviceError(str(error), "use a Verity Sense or an H10") from error
        start = polar.start_command(chosen)
        reply = await _ask(link, start)
        if reply.status == polar.PolarStatus.ALREADY_SO:  # left running, with settings that nobody knows
            reply = await _stop_and_ask(link, start)
        factor = _settings(reply).get(polar.PolarSetting.FACTOR, [1.0])[0]
        link.replies.clear()
        return polar.PolarDecoder(
            chosen[polar.PolarSetting.RATE_HZ], factor if 0 < factor < math.inf else 1.0
        )

    async def _enter_sdk_mode(self, link: BleLink) -> None:
        """Otherwise a Verity Sense switches itself off after ten minutes with no pulse.

        An H10 refuses, and has no need. The mode is never left, so the sensor stays on through a restart.
        """
        reply = await _ask(link, polar.ENTER_SDK_MODE)
        if reply.status == polar.PolarStatus.INVALID_STATE:  # a stream is running
            reply = await _stop_and_ask(link, polar.ENTER_SDK_MODE)
        if reply.status == polar.PolarStatus.INVALID_STATE:  # its samples are still better than none
            log.warning(
                "%s: it refuses SDK mode, so it switches off if it finds no pulse; "
                "end any recording on it, and switch it off and on",
                self._device.address,
            )

    def check(self, link: Link) -> None:
        assert isinstance(link, BleLink)
        while link.replies:
            if polar.says_stopped(link.replies.popleft()):
                raise DeviceError("it has ended its stream", "check its charge, and take it off the charger")

    async def stop(self, link: Link) -> None:
        await link.send(polar.STOP)  # or an H10 stays on until its battery is flat


async def _ask(link: BleLink, command: bytes) -> polar.Reply:
    """The reply, with all its parts."""
    link.replies.clear()
    await link.send(command)
    settings = b""
    for _ in range(round(_POLAR_ANSWER_S / POLL_S)):
        while link.replies:
            if reply := polar.parse_reply(link.replies.popleft(), command):
                settings += reply.settings
                if not reply.has_more:
                    return polar.Reply(reply.status, False, settings)
        await asyncio.sleep(POLL_S)
    raise DeviceError("it does not answer a command", "switch it off and on")


async def _stop_and_ask(link: BleLink, command: bytes) -> polar.Reply:
    await _ask(link, polar.STOP)
    await link.receive()
    return await _ask(link, command)


def _settings(reply: polar.Reply) -> dict[int, list[float]]:
    if reply.status == polar.PolarStatus.IN_CHARGER:
        raise DeviceError("it is in its charger, and sends nothing there", "take it out and put it on")
    if reply.status != polar.PolarStatus.OK:
        raise DeviceError(
            f"it refuses to send acceleration (Polar's status {reply.status})",
            "end any recording on it, and switch it off and on",
        )
    return polar.parse_settings(reply.settings)


DRIVERS: dict[DriverName, type[Driver]] = {"lines": Lines, "witmotion": WitMotion, "polar": Polar}
