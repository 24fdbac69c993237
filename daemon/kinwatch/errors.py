"""Errors, divided by who can mend them."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A wrong call, config or file. The message is one line with the cause and the remedy."""


class PayloadError(Exception):
    """A message that cannot be used. It is counted and dropped."""


@contextmanager
def needs_extra(extra: str, what: str = "this") -> Iterator[None]:
    """Round imports that the bare install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{what} needs the `{extra}` extra ({error.name} is missing); "
            f'in a clone of kinwatch, run: pip install ".[{extra}]"'
        ) from error
