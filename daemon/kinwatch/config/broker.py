"""`[mqtt]`, and the tables for others on the same broker: `[home_assistant]` and `[peers]`."""

import re
from typing import Annotated

from kinwatch.config.secret import Secret, SecretFile
from kinwatch.config.section import Id, Name, Port, Section, Topic, within

FILE_KEYS = ("ca_file", "cert_file", "key_file")
_TLS_PORT = 8883
_NEEDS = {"password": "username", "key_file": "cert_file", "key_password": "cert_file"}


class Mqtt(Section, frozen=True, kw_only=True):
    """`[mqtt]`: where the broker is, and how to log in to it."""

    host: str = "127.0.0.1"
    port: Port = 1883
    gateway: Id | None = None  # names this daemon on the broker; default: the host name
    username: Name | None = None
    password: Secret | None = None
    tls: bool | None = None  # default: on port 8883, or with any of the files below
    ca_file: SecretFile | None = None  # the only authority to trust; default: the system's
    verify_host: bool = True  # false takes any certificate that `ca_file` has signed
    cert_file: SecretFile | None = None  # kinwatch's own, for a broker that asks for one
    key_file: SecretFile | None = None  # default: in `cert_file`
    key_password: Secret | None = None

    def check(self) -> None:
        if not self.host or re.search(r"[\s/@]", self.host):
            raise ValueError("`host` must be a bare name or address, such as 127.0.0.1")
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
    """`[home_assistant]`: how kinwatch announces its entities to the hub."""

    discovery: bool = True
    prefix: Topic = "homeassistant"  # the hub's discovery prefix
    birth_topic: Topic = "homeassistant/status"  # where the hub says `online`; the prefix does not move it
    daily_limit: Annotated[int | None, within(0, 1_000_000)] = None  # for the phones behind the hub

    def check(self) -> None:
        if self.prefix.endswith("/"):
            raise ValueError("`prefix` must not end with /")


class Peers(Section, frozen=True, kw_only=True):
    """`[peers]`: how soon other gateways on the same broker report that this one has gone."""

    enabled: bool = True  # False neither watches the others, nor is watched
    silent_s: Annotated[float, within(3, 3600)] = 60.0  # with no pulse, before they report it
    stopped_min: Annotated[float, within(0, 1440)] = 15.0  # after a clean stop, before they report it
