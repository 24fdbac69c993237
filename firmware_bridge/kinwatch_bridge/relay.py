"""One device, connected again and again for as long as the bridge runs."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

from kinwatch.config.bridge import BridgeDevice
from kinwatch_bridge.decoders.decoder import Decoder
from kinwatch_bridge.drivers import DRIVERS
from kinwatch_bridge.errors import DeviceError, GarbledError
from kinwatch_bridge.feed import Feed, SampleBatch
from kinwatch_bridge.links.ble import open_ble
from kinwatch_bridge.links.link import Link, monotonic_s
from kinwatch_bridge.links.radio import Radio
from kinwatch_bridge.links.serial_port import open_serial
from kinwatch_bridge.units import UnitsGate

log = logging.getLogger(__name__)

_BACK_OFF_S = (0.25, 4.0)  # short, since nobody is watched in the meantime
_BATTERY_EVERY_S = 60.0
_FRAMES_TO_TRUST = 2  # noise sometimes passes for a single frame
_SOME_BYTES = 40  # a line that is plugged in or switched on gives a few


class Relay:
    """Keeps one device connected, and publishes its samples."""

    def __init__(self, device: BridgeDevice, radio: Radio, publish: Callable[[SampleBatch], None]) -> None:
        self.is_streaming = False
        self.failure: str | None = None
        self.progress_s = monotonic_s()
        self._device = device
        self._radio = radio
        self._publish = publish
        self._driver = DRIVERS[device.driver](device)
        self._bauds = deque([device.baud] if device.baud else self._driver.bauds)  # the first is in use
        self._baud_has_worked = False
        self._gate = UnitsGate(has_unit_key=device.driver == "lines")
        self._remedies_told: set[str] = set()
        self._pause_s = _BACK_OFF_S[0]
        # One reading of the wall clock: were it read again, each time that it is set would break the stream.
        self._to_wall_s = time.time() - monotonic_s()

    async def run(self) -> None:
        while True:
            self.progress_s = monotonic_s()
            try:
                await self._attempt()
            except DeviceError as error:
                if isinstance(error, GarbledError):
                    self._try_next_baud()
                self._report(error)
            except Exception as error:  # one device's failure must not stop the others
                self._report(DeviceError(f"the bridge failed ({error!r})", "please report this"), error)
            await asyncio.sleep(self._pause_s)
            self._pause_s = min(2 * self._pause_s, _BACK_OFF_S[1])

    def _open(self) -> AbstractAsyncContextManager[Link]:
        if self._device.serial:
            return open_serial(self._device.serial, self._bauds[0])
        return open_ble(self._radio, self._device.address, self._driver.profile)

    async def _attempt(self) -> None:
        feed = Feed(self._gate, self._driver.how_to_speed_up)
        async with self._open() as link:
            decoder = await self._driver.start(link)
            try:
                await self._stream(link, decoder, feed)
            finally:
                for batch in feed.finish():
                    self._publish(batch)
                self.is_streaming = False
                with suppress(DeviceError):
                    await self._driver.stop(link)

    async def _stream(self, link: Link, decoder: Decoder, feed: Feed) -> None:
        """Ends only with an error."""
        sampled_s, asked_s = monotonic_s(), -math.inf
        unused_bytes, is_set_up, level = 0, False, None
        while True:
            for data, arrival_s in await link.receive():
                unused_bytes += len(data)
                if samples := decoder.decode(data):
                    sampled_s, unused_bytes = arrival_s, 0
                    feed.push(samples, arrival_s + self._to_wall_s)
            now_s = self.progress_s = monotonic_s()
            feed.battery_percent = level if decoder.battery_percent is None else decoder.battery_percent
            self._pass_on(feed.take(now_s + self._to_wall_s))
            self._driver.check(link)
            self._check_silence(now_s - sampled_s, unused_bytes, is_understood=is_set_up)
            if not is_set_up and decoder.frames >= _FRAMES_TO_TRUST:
                await self._driver.set_up(link)
                is_set_up = self._baud_has_worked = True
            if is_set_up and now_s - asked_s >= _BATTERY_EVERY_S:
                asked_s, level = now_s, await self._driver.ask_battery(link)

    def _check_silence(self, silent_s: float, unused_bytes: int, *, is_understood: bool) -> None:
        limit_s = self._device.reconnect_after_s
        garbled_after_s = limit_s if is_understood else min(limit_s, self._driver.speaks_within_s)
        if unused_bytes >= _SOME_BYTES and silent_s >= garbled_after_s:
            raise self._garbled()
        if silent_s < limit_s:
            return
        cause = f"no sample has come for {limit_s:g} s"
        if self._device.ble:
            raise DeviceError(cause, "check that it is on, and in range")
        if self._baud_has_worked:
            raise DeviceError(cause, "check that it is on, and its wires")
        self._try_next_baud()  # at a wrong rate, an adapter may pass nothing on at all
        raise DeviceError(cause, "check that it is on, its wires, and `baud` if that is set")

    def _garbled(self) -> GarbledError:
        cause = f"what it sends is not {self._driver.speaks}"
        if self._device.ble:
            return GarbledError(cause, "check `driver`, and the program on the device")
        if self._device.baud:
            remedy = "correct `baud`, or remove it to have the usual rates tried; else check `driver`"
        else:
            remedy = "the usual rates are being tried; if none works, set `baud`, or check `driver`"
        return GarbledError(f"at {self._bauds[0]} baud, {cause}", remedy)

    def _pass_on(self, batches: list[SampleBatch]) -> None:
        for batch in batches:
            self._publish(batch)
        if batches and not self.is_streaming:
            speed = f" at {self._bauds[0]} baud" if self._device.serial else ""
            log.info("%s is sending%s, to %s", self._device.address, speed, self._device.topic)
            self.is_streaming, self.failure, self._pause_s = True, None, _BACK_OFF_S[0]
            self._remedies_told.clear()

    def _try_next_baud(self) -> None:
        self._bauds.rotate(-1)
        self._baud_has_worked, self._pause_s = False, _BACK_OFF_S[0]

    def _report(self, error: DeviceError, unexpected: Exception | None = None) -> None:
        """Logs each kind of failure once, or a night on the charger would fill the log."""
        self.failure = f"{self._device.address}: {error}"
        if error.remedy not in self._remedies_told:
            self._remedies_told.add(error.remedy)
            log.warning("%s", self.failure, exc_info=unexpected)
