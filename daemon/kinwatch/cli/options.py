"""What several verbs share. Nothing heavy is imported here, so that `--help` is instant."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from kinwatch.errors import InputError
from kinwatch.installed import INSTALLED_CONFIG, default_config

ConfigFile = Annotated[
    Path,
    typer.Option(
        "--config",
        metavar="F",
        envvar="KINWATCH_CONFIG",
        default_factory=default_config,
        readable=False,  # whoever reads it explains that better
        show_default=False,
        help=f"The config file. Default: {INSTALLED_CONFIG} where the service is installed, else ./kinwatch.toml.",
    ),
]


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Round the imports of a verb that the bare install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the `{extra}` extra ({error.name} is missing); "
            f'in a clone of kinwatch, run: pip install ".[{extra}]"'
        ) from error
