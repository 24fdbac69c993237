"""What a resident's detectors know in common."""

from dataclasses import dataclass, field

from kinwatch.detectors.findings import Kind


@dataclass(slots=True)
class WearableContext:
    """One wearable as of its latest window. None means that this window was not scored."""

    worn: bool = True
    activity: str | None = None
    abnormal_score: float | None = None  # higher is stranger
    wearer_score: float | None = None


@dataclass(slots=True)
class Context:
    wearables: dict[str, WearableContext] = field(default_factory=dict)
    # The (kind, source) of each episode whose alarm nobody has ended yet.
    open_episodes: set[tuple[Kind, str]] = field(default_factory=set)
