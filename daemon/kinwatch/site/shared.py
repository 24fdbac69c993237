"""`[[shared]]`: a part of the site that several people use, such as a corridor or a bathroom.

Nobody knows who set one of its sensors off, so none counts for any resident. The area raises its own alarms.
"""

from typing import ClassVar

from kinwatch.config.devices import Sensor
from kinwatch.config.resident import Inactivity, Resident
from kinwatch.config.rules import AnyRule, DoorAtNight
from kinwatch.config.section import Section


class Everybody(Resident, frozen=True, kw_only=True):
    """A shared area as the daemon watches it: with topics, alarms and a mode like any resident's."""

    is_person: ClassVar[bool] = False

    def rules_in_force(self) -> list[AnyRule]:
        return [rule for rule in super().rules_in_force() if isinstance(rule, DoorAtNight)]


class SharedArea(Section, frozen=True, kw_only=True):
    """One `[[shared]]` table."""

    id: str
    name: str | None = None
    ward: str | None = None
    sensors: tuple[Sensor, ...]
    rules: tuple[AnyRule, ...] = ()

    def __post_init__(self) -> None:
        for sensor in self.sensors:
            if sensor.traits.is_personal:
                raise ValueError(f"a sensor of kind {sensor.kind} tells of one person; give it to a resident")
        for rule in self.rules:
            if not isinstance(rule, DoorAtNight):
                raise ValueError(
                    f"the rule {rule.kind} follows one person, but here anyone would end it; remove it"
                )
        if not self.sensors:
            raise ValueError("`sensors` is empty; add one, or remove the table")
        self.as_resident()

    def as_resident(self) -> Everybody:
        return Everybody(
            id=self.id,
            name=self.name,
            ward=self.ward,
            sensors=self.sensors,
            rules=self.rules,
            inactivity=Inactivity(enabled=False),
        )
