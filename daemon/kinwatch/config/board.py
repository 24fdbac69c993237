"""`[board]` for staff, and `[metrics]` for Prometheus."""

import unicodedata
from ipaddress import ip_address
from typing import Annotated

from kinwatch.config.secret import Secret
from kinwatch.config.section import Name, Port, Section, check_unique, within


def _check_address(key: str, value: str) -> None:
    try:
        ip_address(value)
    except ValueError:
        raise ValueError(f"`{key}` must be an IP address, such as 127.0.0.1 for this machine") from None


class Listening(Section, frozen=True, kw_only=True):
    """The address and port on which a web server listens."""

    host: Annotated[str, _check_address] = "127.0.0.1"
    port: Port


class Login(Section, frozen=True, kw_only=True):
    """One `[[board.logins]]` table: a carer who may open the board."""

    name: Name  # which the other carers see when this login answers
    password: Secret


class Board(Listening, frozen=True, kw_only=True):
    """`[board]`: the web page on which staff see and answer alarms."""

    port: Port = 8470
    logins: tuple[Login, ...] = ()
    session_days: Annotated[float, within(0.01, 365)] = 7.0  # from a login to the next
    proxy: Annotated[str | None, _check_address] = None  # a reverse proxy, trusted for X-Forwarded headers

    def check(self) -> None:
        if not self.logins:
            raise ValueError("the board needs a login; add [[board.logins]] with `name` and `password`")
        check_unique("logins are named", (login_key(each.name) for each in self.logins))


class Metrics(Listening, frozen=True, kw_only=True):
    """`[metrics]`: the server that Prometheus reads."""

    port: Port = 9470


def login_key(name: str) -> str:
    """A phone's keyboard adds capitals and spaces of its own."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
