"""What a resident's detectors know in common."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kinwatch.detectors.findings import Kind

Mode: TypeAlias = Literal["home", "visitor", "away"]


@dataclass(slots=True)
class WearableContext:
    """One wearable as of its latest window. None means that this window was not scored."""

    worn: bool = True
    silent: bool = False
    usable: bool = True  # its samples are in g, with gravity
    battery_percent: float | None = None
    activity: str | None = None
    abnormal_score: float | None = None  # higher is stranger
    wearer_score: float | None = None


@dataclass(slots=True)
class Context:
    wearables: dict[str, WearableContext] = field(default_factory=dict)
    mode: Mode = "home"
    last_activity_wall_s: float | None = None
    # The (kind, source) of each episode whose alarm nobody has ended yet.
    open_episodes: set[tuple[Kind, str]] = field(default_factory=set)

    @property
    def wholly_blind(self) -> bool:
        return all(wearable.silent or not wearable.usable for wearable in self.wearables.values())
