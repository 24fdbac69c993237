"""`kinwatch bridge`."""

from typing import Annotated

import typer

from kinwatch.cli.options import ConfigFile
from kinwatch.errors import needs_extra


def bridge(
    config: ConfigFile,
    only_scan: Annotated[bool, typer.Option("--scan", help="List devices, and draft their config.")] = False,
) -> None:
    """Pass wearables on Bluetooth or a serial port to the broker."""
    with needs_extra("bridge"):
        from kinwatch_bridge.scan import scan
        from kinwatch_bridge.service import run_bridge
    from kinwatch.system.systemd import set_up_logging

    if only_scan:
        raise typer.Exit(0 if scan() else 1)
    set_up_logging("kinwatch-bridge")
    run_bridge(config)
