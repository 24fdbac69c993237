"""How long work says how far it has come, without knowing who listens."""

from collections.abc import Callable
from typing import TypeAlias

# Called with what is being done, and the share of it that is done, from 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]


def quietly(task: str, done: float) -> None:
    """The `Progress` that shows nothing."""
