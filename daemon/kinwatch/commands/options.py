"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from kinwatch.config.paths import INSTALLED_CONFIG, default_config

ConfigFile = Annotated[
    Path,
    typer.Option(
        "--config",
        metavar="F",
        envvar="KINWATCH_CONFIG",
        default_factory=default_config,
        readable=False,  # `load_config` explains an unreadable file better
        show_default=False,
        help=f"The config file. Default: {INSTALLED_CONFIG} once installed, else ./kinwatch.toml.",
    ),
]
By = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who; the others are told. Default: your login.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Whose = Annotated[str | None, typer.Option(metavar="ID", help="Just this resident.")]
OneResident = Annotated[str | None, typer.Option(metavar="ID", help="Whose, if there are several.")]
