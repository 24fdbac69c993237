"""Where the installed service keeps its files."""

from pathlib import Path

INSTALLED_CONFIG = Path("/etc/kinwatch/kinwatch.toml")
INSTALLED_STATE = Path("/var/lib/kinwatch")
SERVICE_USER = "kinwatch"


def default_config() -> Path:
    """The service's wherever one is installed, so that a stray file in the working folder misleads nobody."""
    return INSTALLED_CONFIG if INSTALLED_CONFIG.parent.is_dir() else Path(INSTALLED_CONFIG.name)


def is_installed(config_path: Path) -> bool:
    return config_path.absolute().parent.resolve() == INSTALLED_CONFIG.parent.resolve()
