"""The entities, one message for each: the form that Home Assistant and openHAB both read.

The templates are constants that only pick a field out of the panel. A name is never part of one.
"""

import re
from dataclasses import dataclass, field
from typing import Any, get_args

from kinwatch import __version__
from kinwatch.config import Resident
from kinwatch.domain.readings import Mode
from kinwatch.domain.topics import hub_command_topic, hub_topic, status_topic

# A panel that is not renewed goes unavailable, so that a resident who has left the config never looks safe.
EXPIRY_S = 300
_DIAGNOSTIC = {"entity_category": "diagnostic"}


@dataclass(frozen=True)
class Entity:
    """One sensor, button or selector of a resident's device."""

    platform: str
    key: str  # of its value in the panel; a button's is its command
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    has_attributes: bool = False
    shows_activity: bool = False

    def topic(self, prefix: str, resident: str) -> str:
        """No key has a hyphen, so no two residents can meet in one topic."""
        return f"{prefix}/{self.platform}/kinwatch/{resident}-{self.key}/config"


ENTITIES = (
    Entity("binary_sensor", "safety", "Safety", {"device_class": "safety"}),
    Entity("sensor", "alarm", "Alarm", {"icon": "mdi:alarm-light"}, has_attributes=True),
    Entity("sensor", "open_alarms", "Open alarms", {"icon": "mdi:counter"}, has_attributes=True),
    Entity("button", "acknowledge", "Acknowledge", {"icon": "mdi:account-check"}),
    Entity("button", "resolve", "Resolve", {"icon": "mdi:check-circle"}),
    Entity("select", "mode", "Mode", {"icon": "mdi:home-account", "options": get_args(Mode)}),
    Entity("sensor", "activity", "Activity", {"icon": "mdi:walk"}, shows_activity=True),
    Entity("sensor", "last_activity", "Last activity", {"device_class": "timestamp"}, shows_activity=True),
    Entity("sensor", "last_room", "Last room", {"icon": "mdi:floor-plan"}, shows_activity=True),
    Entity("binary_sensor", "connected", "Connected", {"device_class": "connectivity", **_DIAGNOSTIC}),
    Entity("binary_sensor", "fault", "Fault", {"device_class": "problem", **_DIAGNOSTIC}),
    Entity("sensor", "dropped_messages", "Dropped messages", _DIAGNOSTIC),
    Entity("sensor", "days_learned", "Days learned", _DIAGNOSTIC, shows_activity=True),
    Entity(
        "sensor",
        "inactivity_limit",
        "Inactivity limit",
        {"device_class": "duration", "unit_of_measurement": "h", **_DIAGNOSTIC},
        shows_activity=True,
    ),
)


def entities_of(resident: Resident) -> list[Entity]:
    return [each for each in ENTITIES if not (resident.private and each.shows_activity)]


def retained_topics(prefix: str, resident: str) -> list[str]:
    return [hub_topic(resident), *(entity.topic(prefix, resident) for entity in ENTITIES)]


def announcement(entity: Entity, resident: Resident, gateway: str) -> dict[str, Any]:
    slug = re.sub(r"[-_]+", "_", f"kinwatch_{resident.id}_{entity.key}").lower()
    return {
        "name": entity.name,
        "unique_id": f"kinwatch-{resident.id}-{entity.key}",
        "default_entity_id": f"{entity.platform}.{slug}",
        "device": {
            "identifiers": [f"kinwatch-{resident.id}"],
            "name": resident.name or resident.id,
            "manufacturer": "kinwatch",
            "sw_version": __version__,
        },
        "origin": {"name": "kinwatch", "sw_version": __version__},
        **entity.options,
        **_topic_options(entity, resident.id, status_topic(gateway)),
    }


def _topic_options(entity: Entity, resident: str, status: str) -> dict[str, Any]:
    if entity.key == "connected":  # the one that stays available, to say why the others are not
        return {"state_topic": status, "payload_on": "online", "payload_off": "offline"}
    panel = hub_topic(resident)
    options: dict[str, Any] = {"availability_topic": status}
    if entity.key == "resolve":
        applies = {"topic": panel, "value_template": _pick("resolve", "offline")}
        options = {"availability": [{"topic": status}, applies], "availability_mode": "all"}
    if entity.platform in ("button", "select"):
        # At QoS 0, the default, so that no hub keeps a press and sends it late.
        options["command_topic"] = hub_command_topic(resident)
    else:
        options["expire_after"] = EXPIRY_S
    if entity.platform == "button":
        return {**options, "payload_press": entity.key}
    options |= {"state_topic": panel, "value_template": _pick(entity.key, "None")}
    if entity.has_attributes:
        options["json_attributes_topic"] = panel
        options["json_attributes_template"] = _pick(f"{entity.key}_attributes | tojson", "{}")
    return options


def _pick(expression: str, when_removed: str) -> str:
    """The panel's removal may reach an entity before its own does."""
    return f"{{{{ value_json.{expression} if value_json is defined else '{when_removed}' }}}}"
