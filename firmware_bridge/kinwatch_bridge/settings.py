"""The bridge's part of the config. Of the secrets that the config names, it reads only the broker's."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config
from kinwatch.config.bridge import BridgeDevice
from kinwatch.config.broker import Mqtt
from kinwatch.config.file import load_config
from kinwatch.errors import InputError
from kinwatch.storage.last_config import LastConfig
from kinwatch.system.mqtt.client import make_client

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What the bridge needs from the config."""

    mqtt: Mqtt
    devices: tuple[BridgeDevice, ...]
    buffer_s: float


def usable_settings(path: Path) -> tuple[Settings, InputError | None]:
    """For a broken file, the last that ran and the mistake, since a typo must not silence a wearable."""
    try:
        return load_settings(path), None
    except InputError as mistake:
        if (last := _last_config(path)) and (config := last.recall()):
            return _settings_of(config, path), mistake
        raise


def load_settings(path: Path) -> Settings:
    config = load_config(path, needs_residents=False)
    settings = _settings_of(config, path)
    if last := _last_config(path):
        try:
            last.prepare(Config(mqtt=config.mqtt, bridge=config.bridge), {})
            last.commit()
        except OSError as error:
            log.warning("No copy of the config could be kept (%s); check the disk", error.strerror)
    return settings


def _last_config(path: Path) -> LastConfig | None:
    """In the folder that systemd gives the service, since it may not read the daemon's."""
    folder = os.environ.get("STATE_DIRECTORY")
    return LastConfig(Path(folder), path) if folder else None


def _settings_of(config: Config, path: Path) -> Settings:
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
