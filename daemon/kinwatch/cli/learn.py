"""The verbs that change what a daemon takes to be normal."""

from pathlib import Path
from typing import Annotated

import typer

from kinwatch.cli.options import AsJson, By, ConfigFile, OneResident, Whose

model = typer.Typer(help="Install a trained bundle, or go back to the one before.", no_args_is_help=True)
normal = typer.Typer(help="Mark a type of abnormal activity as normal, or undo that.", no_args_is_help=True)

TypeName = Annotated[
    str,
    typer.Argument(metavar="TYPE", help="Its number in `kinwatch normal list`, or one of its alarms' ids."),
]


@model.command()
def install(
    bundle: Annotated[
        Path, typer.Argument(metavar="BUNDLE", help="As `kinwatch train` wrote it.", readable=False)
    ],
    config: ConfigFile,
    resident: OneResident = None,
) -> None:
    """Check a bundle and put it in force, with no gap in watching."""
    from kinwatch.commands import model as installing

    installing.install(config, bundle, resident)


@model.command()
def rollback(config: ConfigFile, resident: OneResident = None) -> None:
    """Take back the last install."""
    from kinwatch.commands.model import roll_back

    roll_back(config, resident)


@model.command("list")
def list_models(config: ConfigFile, resident: Whose = None, as_json: AsJson = False) -> None:
    """Show the bundle in force, and those before it."""
    from kinwatch.commands.model import show_models

    show_models(config, resident, as_json=as_json)


@normal.command("list")
def list_types(config: ConfigFile, resident: Whose = None, as_json: AsJson = False) -> None:
    """Show the types that have been seen."""
    from kinwatch.commands.answer import show_types

    show_types(config, resident, as_json=as_json)


@normal.command()
def mark(name: TypeName, config: ConfigFile, resident: OneResident = None, by: By = None) -> None:
    """Give no more notices of this type."""
    from kinwatch.commands import answer as marking

    marking.mark(config, name, resident, by, is_normal=True)


@normal.command()
def undo(name: TypeName, config: ConfigFile, resident: OneResident = None) -> None:
    """Give notices of this type again."""
    from kinwatch.commands import answer as marking

    marking.mark(config, name, resident, None, is_normal=False)


def register(app: typer.Typer) -> None:
    app.add_typer(model, name="model")
    app.add_typer(normal, name="normal")
