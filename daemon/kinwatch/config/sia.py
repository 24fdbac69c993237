"""`[[sia]]`: an alarm centre's receiver, which speaks SIA DC-09."""

import re
from typing import Literal

from msgspec import field

from kinwatch.config.delivery import DestinationTable
from kinwatch.config.section import check_range
from kinwatch.kinds import Kind, Severity
from kinwatch.secret import Secret


class Sia(DestinationTable, frozen=True, kw_only=True):
    host: str
    port: int
    account: str | None = None
    accounts: dict[str, str] = field(default_factory=dict)  # by resident, in place of `account`
    zones: dict[str, int] = field(default_factory=dict)  # by resident; needed by those who share an account
    receiver: str = "0"
    prefix: str = "0"
    key: Secret | None = None
    key_format: Literal["text", "hex"] = "text"
    codes: dict[Kind, tuple[str, str]] = field(default_factory=dict)  # the alarm's and its restore's
    supervise_s: float = 60.0  # between link tests; 0 is never
    severities: tuple[Severity, ...] = ("emergency", "urgent", "maintenance")
    repeat_min: float = 0.0
    resolve_within_min: float = 0.0
    calm_min: float = 0.0
    digest: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(
            r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*", self.host
        ):
            raise ValueError("`host` must be a bare name or address, such as receiver.example.org")
        check_range("port", self.port, 1, 65535)
        if self.supervise_s:
            check_range("supervise_s", self.supervise_s, 1, 86400)
        if self.account is not None:
            _check_hex("account", self.account, 3, 16)
        for resident, account in self.accounts.items():
            _check_hex(f"accounts.{resident}", account, 3, 16)
        for resident, zone in self.zones.items():
            check_range(f"zones.{resident}", zone, 1, 9999)
        _check_hex("receiver", self.receiver, 1, 6)
        _check_hex("prefix", self.prefix, 1, 6)
        for kind, pair in self.codes.items():
            if not all(re.fullmatch("[A-Z]{2}", code) for code in pair):
                raise ValueError(
                    f'`codes.{kind}` must be an alarm code and its restore, such as ["MA", "MH"]'
                )


def _check_hex(key: str, value: str, least: int, most: int) -> None:
    if not re.fullmatch(f"[0-9A-Fa-f]{{{least},{most}}}", value):
        raise ValueError(f"`{key}` must be {least} to {most} of 0-9 and A-F; ask the alarm centre for it")
