"""The topics that tell of a sensor besides its own."""

import msgspec

HOME_ASSISTANT_STATUS = "homeassistant/status"


class SideTopics(msgspec.Struct, frozen=True):
    hub: str | None = None
    availability: str | None = None
    battery: str | None = None
    echo: str | None = None  # half a minute after `online` here, the hub repeats what it has cached
    event_type: str | None = None  # says, just after each press, what type of press it was
