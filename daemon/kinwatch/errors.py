"""Errors, divided by who can mend them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A wrong call, config or file. The message is one line with the cause and the remedy."""


class PayloadError(Exception):
    """A message that cannot be used. It is counted and dropped."""


def refuse(error: InputError) -> None:
    raise error


@contextmanager
def passing_to(handle: Callable[[InputError], None]) -> Iterator[None]:
    """Round a part that the rest can do without, unless `handle` is `refuse`."""
    try:
        yield
    except InputError as error:
        handle(error)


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
