"""How loud a message is, in each service's own terms."""

from enum import IntEnum

from kinwatch.outputs.destination import Delivery


class Loudness(IntEnum):
    """How loudly a phone should announce a message."""

    EMERGENCY = 0
    URGENT = 1
    ORDINARY = 2  # maintenance, and news of who took an alarm or how it ended
    QUIET = 3


_FIVE_STEPS = ("emergency", "high", "normal", "moderate")
_APPLE = ("critical", "timeSensitive", "active", "passive")

# By Apprise's module: the option, and its value for each loudness.
PRIORITIES: dict[str, tuple[str, tuple[str, ...]]] = {
    "bark": ("level", _APPLE),
    "fcm": ("priority", ("max", "high", "normal", "low")),
    "gotify": ("priority", _FIVE_STEPS),
    "growl": ("priority", _FIVE_STEPS),
    "ilert": ("priority", ("high", "high", "low", "low")),
    "join": ("priority", _FIVE_STEPS),
    "ntfy": ("priority", ("max", "high", "default", "low")),
    # Apprise's "low" is P1 here, which is the highest.
    "opsgenie": ("priority", ("1", "2", "3", "5")),
    "pagerduty": ("severity", ("critical", "error", "warning", "info")),
    "pagertree": ("urgency", ("critical", "high", "medium", "low")),
    "prowl": ("priority", _FIVE_STEPS),
    # Only Pushover's highest can be acknowledged, so an urgent alarm has it too, and rings less often.
    "pushover": ("priority", ("emergency", "emergency", "normal", "moderate")),
    "pushsafer": ("priority", ("emergency", "high", "normal", "medium")),
    "pushward": ("level", ("critical", "time-sensitive", "active", "passive")),
}


def loudness_of(delivery: Delivery) -> Loudness:
    if delivery.severity == "notice":
        return Loudness.QUIET
    if delivery.severity == "maintenance" or not delivery.needs_action:
        return Loudness.ORDINARY
    return Loudness.EMERGENCY if delivery.severity == "emergency" else Loudness.URGENT


def priority_options(service: str, loudness: Loudness) -> dict[str, str]:
    if service not in PRIORITIES:
        return {}
    option, values = PRIORITIES[service]
    return {option: values[loudness]}
