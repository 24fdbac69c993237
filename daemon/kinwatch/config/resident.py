"""`[[residents]]`."""

from kinwatch.config.devices import Sensor, Wearable
from kinwatch.config.inactivity import Inactivity
from kinwatch.config.section import Section, check_id, check_name, check_unique


class Resident(Section, frozen=True, kw_only=True):
    id: str
    name: str | None = None
    model: str | None = None
    pets: bool = False
    wearables: tuple[Wearable, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    inactivity: Inactivity = Inactivity()

    def __post_init__(self) -> None:
        check_id("id", self.id)
        if self.id == "gateway":
            raise ValueError("`id` cannot be 'gateway', which kinwatch's own topics use; choose another")
        if self.name is not None:
            check_name("name", self.name)
        if not self.wearables and not self.sensors:
            raise ValueError(f"resident {self.id!r} has no device; add a wearable or a sensor")
        check_unique(
            "devices are named", [each.name for each in self.wearables] + [each.name for each in self.sensors]
        )
