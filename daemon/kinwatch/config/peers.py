"""`[peers]`: the other gateways on the same broker."""

from kinwatch.config.section import Section, check_range


class Peers(Section, frozen=True, kw_only=True):
    """The limits are those by which the others judge this gateway."""

    enabled: bool = True  # False neither watches the others, nor is watched
    silent_s: float = 60.0  # with no pulse, before they report it
    stopped_min: float = 15.0  # after a clean stop, before they report it

    def __post_init__(self) -> None:
        check_range("silent_s", self.silent_s, 3, 3600)
        check_range("stopped_min", self.stopped_min, 0, 1440)
