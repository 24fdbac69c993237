"""`[home_assistant]`."""

from kinwatch.config.section import Section, check_topic


class HomeAssistant(Section, frozen=True, kw_only=True):
    discovery: bool = True
    prefix: str = "homeassistant"  # the hub's discovery prefix
    birth_topic: str = "homeassistant/status"  # where the hub says `online`; the prefix does not move it

    def __post_init__(self) -> None:
        check_topic("prefix", self.prefix)
        check_topic("birth_topic", self.birth_topic)
        if self.prefix.endswith("/"):
            raise ValueError("`prefix` must not end with /")
