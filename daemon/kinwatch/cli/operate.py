"""The verbs that operate a daemon."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kinwatch.cli.options import AsJson, By, ConfigFile, OneResident, Whose

AlarmId = Annotated[str, typer.Argument(metavar="ID", help="As `kinwatch alarms` lists it.")]


class ModeName(StrEnum):
    HOME = "home"
    VISITOR = "visitor"
    AWAY = "away"


def status(config: ConfigFile, as_json: AsJson = False) -> None:
    """Show whether it is watching, and whom it can reach."""
    from kinwatch.commands.status import show_status

    raise typer.Exit(0 if show_status(config, as_json=as_json) else 1)


def alarms(
    config: ConfigFile,
    ended_too: Annotated[bool, typer.Option("--all", help="Those that have ended too.")] = False,
    resident: Whose = None,
    as_json: AsJson = False,
) -> None:
    """List the open alarms."""
    from kinwatch.commands.status import show_alarms

    show_alarms(config, resident, ended_too=ended_too, as_json=as_json)


def ack(alarm_id: AlarmId, config: ConfigFile, by: By = None) -> None:
    """Take an alarm, which stops its repeats."""
    from kinwatch.commands.answer import act_on_alarm

    act_on_alarm(config, "acknowledge", alarm_id, by)


def resolve(alarm_id: AlarmId, config: ConfigFile, by: By = None) -> None:
    """End an alarm that has been dealt with."""
    from kinwatch.commands.answer import act_on_alarm

    act_on_alarm(config, "resolve", alarm_id, by)


def cancel(alarm_id: AlarmId, config: ConfigFile, by: By = None) -> None:
    """End a false or suspected alarm."""
    from kinwatch.commands.answer import act_on_alarm

    act_on_alarm(config, "cancel", alarm_id, by)


def mode(
    name: Annotated[ModeName, typer.Argument(metavar="MODE", help="home, visitor or away.")],
    config: ConfigFile,
    resident: OneResident = None,
    hours: Annotated[float | None, typer.Option(metavar="N", help="For how long.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="As 2027-03-14 or 2027-03-14T18:00.")
    ] = None,
) -> None:
    """Say that a resident is home, has a visitor or is away."""
    from kinwatch.commands.answer import set_mode

    set_mode(config, name.value, resident, hours, until)


def reload(config: ConfigFile) -> None:
    """Take up a changed config, with no gap in watching."""
    from kinwatch.commands import answer as commanding

    commanding.reload(config)


def try_destinations(config: ConfigFile, as_json: AsJson = False) -> None:
    """Send a test to each destination, and report each result."""
    from kinwatch.commands.status import send_test

    raise typer.Exit(0 if send_test(config, as_json=as_json) else 1)


def export(
    config: ConfigFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")] = Path(
        "kinwatch-export"
    ),
    resident: Whose = None,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="Just the last N days of recordings.")
    ] = None,
) -> None:
    """Write its alarms and recordings, for `train` and `report`."""
    from kinwatch.commands import export as exporting

    exporting.export(config, out, resident, days)


def erase(
    config: ConfigFile,
    resident: Whose = None,
    is_sure: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete what it keeps, here and on the broker."""
    from kinwatch.commands import erase as erasing

    erasing.erase(config, resident, is_sure=is_sure)


def register(app: typer.Typer) -> None:
    for verb in (status, alarms, ack, resolve, cancel, mode, reload):
        app.command()(verb)
    app.command("test-alarm")(try_destinations)
    app.command()(export)
    app.command()(erase)
