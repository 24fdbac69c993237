"""The bridge as a service: its devices, its signals, and what it tells systemd."""

import asyncio
import logging
import signal
from collections.abc import Iterable
from pathlib import Path

from kinwatch.config.bridge import BridgeDevice
from kinwatch.config.broker import Mqtt
from kinwatch.errors import InputError
from kinwatch.system.systemd import Notifier
from kinwatch_bridge.links.link import monotonic_s
from kinwatch_bridge.links.radio import Radio
from kinwatch_bridge.relay import Relay
from kinwatch_bridge.settings import Settings, load_settings, usable_settings
from kinwatch_bridge.uplink import Backlog, Uplink

log = logging.getLogger(__name__)

_TICK_S = 0.1
_STUCK_AFTER_S = 120.0  # longer than all the time-outs of one attempt to connect
_STOP_TIMEOUT_S = 8.0  # for a device to be stopped and disconnected
_LAST_SAMPLES_S = 2.0


class _Channel:
    """One device's relay, and the uplink that it publishes through."""

    def __init__(self, device: BridgeDevice, mqtt: Mqtt, radio: Radio, backlog: Backlog) -> None:
        self.device, self.mqtt, self.backlog = device, mqtt, backlog
        self.relay = Relay(device, radio, backlog.add)
        self.uplink = Uplink(mqtt, device.topic, backlog)
        self._task = asyncio.create_task(self.relay.run())

    @property
    def makes_progress(self) -> bool:
        return not self._task.done() and monotonic_s() - self.relay.progress_s < _STUCK_AFTER_S

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task], timeout=_STOP_TIMEOUT_S)
        deadline_s = monotonic_s() + _LAST_SAMPLES_S
        while self.backlog and self.uplink.is_connected and monotonic_s() < deadline_s:
            self.uplink.pump(monotonic_s(), is_online=False)
            await asyncio.sleep(_TICK_S)
        await asyncio.to_thread(self.uplink.stop)


class BridgeService:
    """Runs a relay and an uplink for each configured device."""

    def __init__(self, config_path: Path) -> None:
        self._config_path = config_path
        self._notifier = Notifier()
        self._radio = Radio()
        self._channels: dict[str, _Channel] = {}  # by topic
        self._should_stop = self._should_reload = False

    def stop(self) -> None:
        self._should_stop = True

    def reload(self) -> None:
        self._should_reload = True

    async def run(self) -> None:
        """It is ready once the config is read: a device or a broker that is away is waited for."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self.stop)
        loop.add_signal_handler(signal.SIGINT, self.stop)
        loop.add_signal_handler(signal.SIGHUP, self.reload)
        settings, mistake = usable_settings(self._config_path)
        if mistake:
            log.error("The last config that ran is in force: %s", mistake)
        await self._apply(settings)
        self._notifier.ready(self._status())
        try:
            while not self._should_stop:
                if self._should_reload:
                    await self._reload()
                self._tick()
                await asyncio.sleep(_TICK_S)
        finally:
            self._notifier.stopping()
            await _close(self._channels.values())

    def _tick(self) -> None:
        for channel in self._channels.values():
            channel.uplink.pump(monotonic_s(), is_online=channel.relay.is_streaming)
        self._notifier.status(self._status())
        if all(channel.makes_progress for channel in self._channels.values()):
            self._notifier.feed_watchdog()

    async def _reload(self) -> None:
        self._should_reload = False
        self._notifier.reloading()
        try:
            settings = load_settings(self._config_path)
        except InputError as error:
            log.error("The old config stays in force: %s", error)
        else:
            await self._apply(settings)
            log.info("Reloaded the config")
        self._notifier.ready(self._status())

    async def _apply(self, settings: Settings) -> None:
        """A device whose settings are the same is not interrupted, and no topic loses its backlog."""
        old = self._channels
        kept = {
            topic: channel
            for topic, channel in old.items()
            if channel.device in settings.devices and channel.mqtt == settings.mqtt
        }
        await _close(channel for topic, channel in old.items() if topic not in kept)
        self._channels = kept
        for device in settings.devices:
            backlog = old[device.topic].backlog if device.topic in old else Backlog(settings.buffer_s)
            backlog.limit_s = settings.buffer_s
            if device.topic not in kept:
                self._channels[device.topic] = _Channel(device, settings.mqtt, self._radio, backlog)

    def _status(self) -> str:
        channels = self._channels.values()
        parts = [f"{sum(each.relay.is_streaming for each in channels)} of {len(channels)} devices sending"]
        if not all(each.uplink.is_connected for each in channels):
            parts.append("no broker")
        parts += (failure for each in channels if (failure := each.relay.failure or each.uplink.refusal))
        return "; ".join(parts)


async def _close(channels: Iterable[_Channel]) -> None:
    await asyncio.gather(*(channel.close() for channel in channels))


def run_bridge(config_path: Path) -> None:
    asyncio.run(BridgeService(config_path).run())
