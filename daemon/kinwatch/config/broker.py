"""`[mqtt]`."""

import re

from kinwatch.config.section import Section, check_id, check_range


class Mqtt(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: int = 1883
    gateway: str | None = None  # names this daemon on the broker; default: the host name
    username: str | None = None
    password_file: str | None = None

    def __post_init__(self) -> None:
        if not self.host or re.search(r"[\s/]", self.host):
            raise ValueError("`host` must be a bare name or address, such as 127.0.0.1")
        check_range("port", self.port, 1, 65535)
        if self.gateway is not None:
            check_id("gateway", self.gateway)
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs a `username`")
