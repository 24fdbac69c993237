"""The bridge's part of the config. Of the secrets that the config names, it reads only the broker's."""

import logging
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config
from kinwatch.config.bridge import BridgeDevice
from kinwatch.config.broker import Mqtt
from kinwatch.errors import InputError
from kinwatch.service.config_file import load_config
from kinwatch.service.mqtt.client import make_client

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    mqtt: Mqtt
    devices: tuple[BridgeDevice, ...]
    buffer_s: float


def load_settings(path: Path) -> Settings:
    config = load_config(path, needs_residents=False)
    if not config.bridge.devices:
        raise InputError(f"{path}: it has no [[bridge.devices]]; `kinwatch bridge --scan` drafts them")
    make_client(config.mqtt)  # so that a password or certificate that cannot be read is said at once
    _warn_of_unheard(config)
    folder = path.absolute().parent
    devices = (
        replace(device, serial=str(folder / device.serial)) if device.serial else device
        for device in config.bridge.devices
    )
    return Settings(config.mqtt, tuple(devices), 60 * config.bridge.buffer_min)


def _warn_of_unheard(config: Config) -> None:
    """Only a warning, since the device's daemon may be another, with a config of its own."""
    heard = {wearable.topic for wearable in config.wearables if wearable.format == "kinwatch"}
    for device in config.bridge.devices:
        if config.residents and device.topic not in heard:
            log.warning(
                "Nobody in this config is watched on %s; give a resident a wearable with that topic "
                "and the default format",
                device.topic,
            )
