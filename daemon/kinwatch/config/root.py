"""The top of the config."""

from itertools import combinations
from zoneinfo import ZoneInfo, available_timezones

from kinwatch.config.bridge import Bridge
from kinwatch.config.broker import Mqtt
from kinwatch.config.home_assistant import HomeAssistant
from kinwatch.config.notify import Notify
from kinwatch.config.resident import Resident
from kinwatch.config.section import Section, check_range, check_unique
from kinwatch.config.sia import Sia
from kinwatch.config.webhook import Heartbeat, Webhook


class Config(Section, frozen=True, kw_only=True):
    residents: tuple[Resident, ...] = ()
    state_dir: str = "state"
    history_days: float = 400.0  # for which an ended alarm is kept
    timezone: str | None = None
    mqtt: Mqtt = Mqtt()
    home_assistant: HomeAssistant = HomeAssistant()
    notify: tuple[Notify, ...] = ()
    sia: tuple[Sia, ...] = ()
    webhook: tuple[Webhook, ...] = ()
    heartbeat: Heartbeat | None = None
    bridge: Bridge = Bridge()

    def __post_init__(self) -> None:
        if not self.residents:
            raise ValueError("there is nobody to watch; add a [[residents]] table")
        if self.timezone is not None and self.timezone not in available_timezones():
            raise ValueError(f"`timezone` {self.timezone!r} is unknown; use a name such as Europe/London")
        check_range("history_days", self.history_days, 1, 36500)
        check_unique("residents have the id", (resident.id for resident in self.residents))
        wearables = [wearable for resident in self.residents for wearable in resident.wearables]
        for one, other in combinations(wearables, 2):
            if one.overlaps(other):
                raise ValueError(f"2 wearables have the topic {one.topic!r}; give each its own")

    @property
    def zone(self) -> ZoneInfo | None:
        """None is the system's, as everywhere in `datetime`."""
        return ZoneInfo(self.timezone) if self.timezone else None
