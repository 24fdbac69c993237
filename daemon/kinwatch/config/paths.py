"""Where the installed service keeps its files."""

import os
from pathlib import Path

INSTALLED_CONFIG = Path("/etc/kinwatch/kinwatch.toml")
INSTALLED_STATE = Path("/var/lib/kinwatch")
INSTALLED_PASSWORD = INSTALLED_CONFIG.with_name("mqtt.password")  # if the installer set up the broker
SERVICE_USER = "kinwatch"


def default_config() -> Path:
    """The service's wherever one is installed, so that a stray file in the working folder misleads nobody."""
    return INSTALLED_CONFIG if INSTALLED_CONFIG.parent.is_dir() else Path(INSTALLED_CONFIG.name)


def is_installed(config_path: Path) -> bool:
    return config_path.absolute().parent.resolve() == INSTALLED_CONFIG.parent.resolve()


def own_broker(config_path: Path) -> dict[str, object]:
    """`[mqtt]` for the broker that the installer set up, or nothing if it set up none."""
    if not (is_installed(config_path) and os.path.exists(INSTALLED_PASSWORD)):  # noqa: PTH110  (never raises)
        return {}
    return {"host": "127.0.0.1", "username": SERVICE_USER, "password": {"file": str(INSTALLED_PASSWORD)}}
