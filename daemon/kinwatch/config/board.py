"""`[board]` for staff, and `[metrics]` for Prometheus."""

import unicodedata
from ipaddress import ip_address

from kinwatch.config.secret import Secret
from kinwatch.config.section import Section, check_name, check_range, check_unique


class Listening(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: int

    def __post_init__(self) -> None:
        _check_address("host", self.host)
        check_range("port", self.port, 1, 65535)


class Login(Section, frozen=True, kw_only=True):
    name: str  # which the other carers see when this login answers
    password: Secret

    def __post_init__(self) -> None:
        check_name("name", self.name)


class Board(Listening, frozen=True, kw_only=True):
    port: int = 8470
    logins: tuple[Login, ...] = ()
    session_days: float = 7.0  # from a login to the next
    proxy: str | None = None  # the address of a reverse proxy, whose X-Forwarded headers are believed

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.logins:
            raise ValueError("the board needs a login; add [[board.logins]] with `name` and `password`")
        check_unique("logins are named", (login_key(each.name) for each in self.logins))
        check_range("session_days", self.session_days, 0.01, 365)
        if self.proxy is not None:
            _check_address("proxy", self.proxy)


class Metrics(Listening, frozen=True, kw_only=True):
    port: int = 9470


def login_key(name: str) -> str:
    """A phone's keyboard adds capitals and spaces of its own."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _check_address(key: str, value: str) -> None:
    try:
        ip_address(value)
    except ValueError:
        raise ValueError(f"`{key}` must be an IP address, such as 127.0.0.1 for this machine") from None
