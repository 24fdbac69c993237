"""What each mode turns off. Whatever is not named here, falls and SOS above all, is always on."""

from kinwatch.domain.alarm_kinds import Kind
from kinwatch.domain.readings import Mode

_RULES_AND_NOTICES: set[Kind] = {"rule", "wearer_changed", "abnormal_motion", "abnormal_routine"}

# Whether `sensor_silent` can wait until someone is back depends on the device, so its detectors decide.
TURNED_OFF: dict[Mode, set[Kind]] = {
    "home": set(),
    "visitor": _RULES_AND_NOTICES,
    "away": {*_RULES_AND_NOTICES, "inactivity", "not_worn"},
}

# Conditions that last. One that still holds when its kind is on again is raised then.
# A saved book may hold a `sensor_silent` among them.
DEFERRED: set[Kind] = {"not_worn", "sensor_silent", "wearer_changed"}

# Whoever says that the resident is away has explained these.
RESOLVED_BY_GOING_AWAY: set[Kind] = {"inactivity", "rule", "not_worn"}
