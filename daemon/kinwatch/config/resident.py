"""`[[residents]]`."""

from typing import ClassVar

from kinwatch.config.devices import Sensor, Wearable
from kinwatch.config.inactivity import Inactivity
from kinwatch.config.rules import AnyRule, rules_in_force
from kinwatch.config.section import Section, check_id, check_name, check_unique

_MAX_RULES = 100  # each is checked against every sensor


class Resident(Section, frozen=True, kw_only=True):
    is_person: ClassVar[bool] = True  # False for a shared area

    id: str
    name: str | None = None
    ward: str | None = None
    address: str | None = None  # such as "Room 12"
    model: str | None = None
    pets: bool = False
    private: bool = False  # publish their alarms, but not what they do or where they are
    record_events: bool | None = None  # default: unless private
    record_motion: bool = False  # every sample of their wearables
    wearables: tuple[Wearable, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    rules: tuple[AnyRule, ...] = ()
    inactivity: Inactivity = Inactivity()

    def __post_init__(self) -> None:
        check_id("id", self.id)
        if self.id == "gateway":
            raise ValueError("`id` cannot be 'gateway', which kinwatch's own topics use; choose another")
        for key in ("name", "ward", "address"):
            if getattr(self, key) is not None:
                check_name(key, getattr(self, key))
        if not self.wearables and not self.sensors:
            raise ValueError(f"resident {self.id!r} has no device; add a wearable or a sensor")
        check_unique(
            "devices are named", [each.name for each in self.wearables] + [each.name for each in self.sensors]
        )
        if len(self.rules) > _MAX_RULES:
            raise ValueError(f"there are {len(self.rules):,} rules; keep at most {_MAX_RULES}")
        self.rules_in_force()

    @property
    def records_events(self) -> bool:
        return not self.private if self.record_events is None else self.record_events

    def locate(self, room: str | None) -> str | None:
        """Where a carer should go."""
        return ", ".join(filter(None, (room, self.address, self.ward))) or None

    def rules_in_force(self) -> list[AnyRule]:
        return rules_in_force(self.rules, self.sensors, pets=self.pets, wearable=bool(self.wearables))
