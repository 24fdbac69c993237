"""`[home_assistant]`."""

from kinwatch.config.section import Section, check_range, check_topic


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
