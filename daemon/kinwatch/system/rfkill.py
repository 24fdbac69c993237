"""The kernel's switch for each Bluetooth adapter. Raspberry Pi OS 13 may start with it off."""

from contextlib import suppress
from pathlib import Path

SWITCHES = Path("/sys/class/rfkill")

_BLOCKS = {
    "soft": ("Bluetooth is blocked by rfkill", "run `sudo rfkill unblock bluetooth`"),
    "hard": ("Bluetooth is blocked by a switch", "turn it on at the machine, or in its firmware's settings"),
}


def bluetooth_block() -> tuple[str, str] | None:
    """The cause and the remedy, if there are adapters and every one is blocked."""
    blocks = [_block(switch) for switch in _bluetooth_switches()]
    return _BLOCKS["soft" if "soft" in blocks else "hard"] if blocks and all(blocks) else None


def unblock_bluetooth() -> bool:
    """Whether it did, which takes root. If one adapter is free, another may be blocked on purpose."""
    if bluetooth_block() is None:
        return False
    for switch in _bluetooth_switches():
        with suppress(OSError):
            (switch / "soft").write_text("0")
    return bluetooth_block() is None


def _bluetooth_switches() -> list[Path]:
    return [switch for switch in SWITCHES.glob("*") if _read(switch / "type") == "bluetooth"]


def _block(switch: Path) -> str | None:
    return next((kind for kind in ("hard", "soft") if _read(switch / kind) == "1"), None)


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:  # it has been unplugged
        return ""
