"""What several verbs share. Nothing heavy is imported here, so that `--help` is instant."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from kinwatch.errors import InputError

ConfigFile = Annotated[Path, typer.Option("--config", metavar="F", help="The config file.")]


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
