"""`[[webhook]]` for a care platform, and `[heartbeat]` for whoever watches kinwatch itself."""

from kinwatch.config.delivery import DestinationTable
from kinwatch.config.section import Section, check_range
from kinwatch.secret import Secret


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
