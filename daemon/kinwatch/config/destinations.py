"""The tables that say who is told: `[[notify]]`, `[[sia]]`, `[[webhook]]` and `[heartbeat]`."""

import re
from collections.abc import Iterable
from datetime import time
from typing import Literal, TypeVar, get_args

from msgspec import field

from kinwatch.config.secret import Secret
from kinwatch.config.section import Section, check_name, check_range
from kinwatch.domain.alarm_kinds import Kind, Severity

_HOUR = r"([01]?\d|2[0-3]):([0-5]\d)"
_Table = TypeVar("_Table", bound="DestinationTable")


class DestinationTable(Section, frozen=True, kw_only=True):
    """The base of `[[notify]]` and its kin. A subclass's `__post_init__` must call this one.

    One for a machine sets other defaults: `repeat_min = 0`, `calm_min = 0`, no digest.
    """

    name: str | None = None  # default: the table and its number, as in "notify-1"
    residents: frozenset[str] | None = None  # with no `wards` either: all
    wards: frozenset[str] | None = None  # their residents are added to `residents` as the file is read
    kinds: tuple[Kind, ...] = get_args(Kind)
    severities: tuple[Severity, ...] = get_args(Severity)
    delay_min: float = 0.0  # its tier: told only if nobody has acknowledged by then
    repeat_min: float = 5.0  # until acknowledged; 0 is never
    resolve_within_min: float = 30.0  # before an acknowledged emergency starts a new round; 0 is never
    daily_limit: int | None = None  # messages; by default the service's own, if it is known; 0 is no limit
    calm_min: float = 120.0  # how long a maintenance fault must stay mended to count as over
    digest: bool = True  # False sends each notice as it comes
    digest_at: str = "09:00"
    quiet_hours: str | None = None  # as "22:00-07:00"
    fault_after_min: float = 2.0  # of failing, before `monitor_fault`

    def __post_init__(self) -> None:
        if self.name is not None:
            check_name("name", self.name)
        for key in ("residents", "wards", "kinds", "severities"):
            if getattr(self, key) in ((), frozenset()):
                raise ValueError(f"`{key}` is empty, so nothing would be sent; leave it out to send all")
        for key in ("delay_min", "repeat_min", "resolve_within_min", "calm_min", "fault_after_min"):
            check_range(key, getattr(self, key), 0, 1440)
        check_range("daily_limit", self.daily_limit or 0, 0, 1_000_000)
        if not re.fullmatch(_HOUR, self.digest_at):
            raise ValueError('`digest_at` must be a time of day, such as "09:00"')
        if self.quiet_hours is not None:
            if not re.fullmatch(f"{_HOUR} *- *{_HOUR}", self.quiet_hours):
                raise ValueError('`quiet_hours` must be two times of day, such as "22:00-07:00"')
            if len({_time_of_day(each) for each in self.quiet_hours.split("-")}) == 1:
                raise ValueError("`quiet_hours` starts and ends at the same time; give two different times")

    @property
    def digest_time(self) -> time:
        return _time_of_day(self.digest_at)

    def wants(self, resident: str, kind: str, severity: str) -> bool:
        return self.serves(resident) and kind in self.kinds and severity in self.severities

    def serves(self, resident: str) -> bool:
        return self.residents is None or resident in self.residents

    def is_quiet(self, at: time) -> bool:
        if self.quiet_hours is None:
            return False
        start, end = map(_time_of_day, self.quiet_hours.split("-"))
        return start <= at < end if start < end else not end <= at < start


def _time_of_day(text: str) -> time:
    hour, minute = text.split(":")
    return time(int(hour), int(minute))


def named(key: str, tables: Iterable[_Table]) -> list[tuple[str, _Table]]:
    """Each `[[key]]` table with its name, under which its outbox is kept."""
    return [(table.name or f"{key}-{number}", table) for number, table in enumerate(tables, 1)]


class Notify(DestinationTable, frozen=True, kw_only=True):
    url: Secret
    acknowledge: bool = True  # from the notification, where the service can: ntfy and Pushover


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


class Webhook(DestinationTable, frozen=True, kw_only=True):
    url: Secret
    secret: Secret  # the signing key: "whsec_" and base64
    repeat_min: float = 0.0
    calm_min: float = 0.0
    digest: bool = False


class Heartbeat(Section, frozen=True, kw_only=True):
    url: Secret
    interval_s: float = 60.0

    def __post_init__(self) -> None:
        check_range("interval_s", self.interval_s, 1, 86400)
