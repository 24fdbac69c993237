"""One line of `kinwatch check`."""

from functools import partial
from typing import Literal, NamedTuple

_MOST_NAMED = 5


class Verdict(NamedTuple):
    """What one check found."""

    level: Literal["ok", "warning", "fault"]
    subject: str
    text: str  # of a warning or fault: the cause, then the remedy


ok = partial(Verdict, "ok")
warning = partial(Verdict, "warning")
fault = partial(Verdict, "fault")


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
