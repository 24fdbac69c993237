"""`[residents.inactivity]`."""

from kinwatch.config.section import Section, check_range

_SHORTEST_H = 0.00025  # just under a second, for trying it out
_LONGEST_H = 48.0


class Inactivity(Section, frozen=True, kw_only=True):
    enabled: bool = True
    fixed_limit_h: float | None = None  # always in force, whatever has been learned
    first_limit_h: float = 12.0  # until the routine is known
    min_limit_h: float = 1.0
    max_limit_h: float = 16.0
    false_alarms_per_week: float = 0.4
    prompt_min: float = 5.0  # how long before an alarm the resident is asked; 0 is never

    def __post_init__(self) -> None:
        for key in ("fixed_limit_h", "first_limit_h", "min_limit_h", "max_limit_h"):
            if getattr(self, key) is not None:
                check_range(key, getattr(self, key), _SHORTEST_H, _LONGEST_H)
        check_range("false_alarms_per_week", self.false_alarms_per_week, 0.02, 7)
        check_range("prompt_min", self.prompt_min, 0, 60)
        if self.min_limit_h > self.max_limit_h:
            raise ValueError(
                f"`min_limit_h` is {self.min_limit_h:g} and `max_limit_h` only {self.max_limit_h:g}; "
                "lower the first or raise the second"
            )
