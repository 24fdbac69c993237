"""`[mqtt]`, and the tables for others on the same broker: `[home_assistant]` and `[peers]`."""

import re

from kinwatch.config.secret import Secret, SecretFile
from kinwatch.config.section import Section, check_id, check_name, check_range, check_topic

FILE_KEYS = ("ca_file", "cert_file", "key_file")
_TLS_PORT = 8883
_NEEDS = {
    "password": "username",
    "key_file": "cert_file",
    "key_password": "cert_file",
}


class Mqtt(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: int = 1883
    gateway: str | None = None  # names this daemon on the broker; default: the host name
    username: str | None = None
    password: Secret | None = None
    tls: bool | None = None  # default: on port 8883, or with any of the files below
    ca_file: SecretFile | None = None  # the only authority to trust; default: the system's
    verify_host: bool = True  # false takes any certificate that `ca_file` has signed
    cert_file: SecretFile | None = None  # kinwatch's own, for a broker that asks for one
    key_file: SecretFile | None = None  # default: in `cert_file`
    key_password: Secret | None = None

    def __post_init__(self) -> None:
        if not self.host or re.search(r"[\s/@]", self.host):
            raise ValueError("`host` must be a bare name or address, such as 127.0.0.1")
        check_range("port", self.port, 1, 65535)
        if self.gateway is not None:
            check_id("gateway", self.gateway)
        if self.username is not None:
            check_name("username", self.username)
        for key, needed in _NEEDS.items():
            if getattr(self, key) is not None and getattr(self, needed) is None:
                raise ValueError(f"`{key}` needs `{needed}` too; add it")
        for key in FILE_KEYS:
            if getattr(self, key) == "":
                raise ValueError(f"`{key}` is empty; give a path, or leave the key out")
            if getattr(self, key) and self.tls is False:
                raise ValueError(f"`{key}` would go unused with `tls = false`; remove one of them")
        if not self.verify_host and not self.ca_file:
            raise ValueError("`verify_host = false` needs `ca_file`, or anyone's certificate would pass")

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        return self.port == _TLS_PORT or any(getattr(self, key) for key in FILE_KEYS)


class HomeAssistant(Section, frozen=True, kw_only=True):
    discovery: bool = True
    prefix: str = "homeassistant"  # the hub's discovery prefix
    birth_topic: str = "homeassistant/status"  # where the hub says `online`; the prefix does not move it
    daily_limit: int | None = None  # as a destination's, for the phones behind the hub

    def __post_init__(self) -> None:
        check_topic("prefix", self.prefix)
        check_topic("birth_topic", self.birth_topic)
        check_range("daily_limit", self.daily_limit or 0, 0, 1_000_000)
        if self.prefix.endswith("/"):
            raise ValueError("`prefix` must not end with /")


class Peers(Section, frozen=True, kw_only=True):
    """The limits are those by which the others judge this gateway."""

    enabled: bool = True  # False neither watches the others, nor is watched
    silent_s: float = 60.0  # with no pulse, before they report it
    stopped_min: float = 15.0  # after a clean stop, before they report it

    def __post_init__(self) -> None:
        check_range("silent_s", self.silent_s, 3, 3600)
        check_range("stopped_min", self.stopped_min, 0, 1440)
