"""Which sensor a Home Assistant entity is: by the config, or by its id where that leaves no doubt."""

from collections.abc import Collection, Sequence

from kinwatch.config.devices import Sensor, SensorKind
from kinwatch.inputs.homeassistant import entity_id
from kinwatch_training.readers.home import slug

# What Home Assistant adds to a device's name for each reading.
_ENDINGS: dict[SensorKind, tuple[str, ...]] = {
    "motion": ("occupancy", "motion", "motion_detection"),
    "presence": ("presence", "occupancy"),
    "contact": ("contact", "opening", "door"),
    "exit_door": ("contact", "opening", "door"),
    "bed": ("occupancy", "presence", "contact"),
    "power": ("power",),
    "sos": ("action", "sos"),
    "ok": ("action",),
    "fall": ("fall_status", "fall"),
}
_ROOMS = (
    *("living_room", "dining_room", "sitting_room", "livingroom", "lounge", "kitchen", "bedroom", "bathroom"),
    *("toilet", "hallway", "hall", "landing", "stairs", "study", "office", "utility"),
)
# Taken for the resident, any of these would hide a collapse.
_NOT_THE_RESIDENT = {
    *("battery", "tamper", "tampered", "update", "connectivity", "status", "problem", "enabled", "lock"),
    *("garden", "outdoor", "outside", "driveway", "drive", "porch", "yard", "backyard", "gate", "street"),
    *("camera", "cam", "doorbell", "car", "garage", "cat", "dog", "pet", "phone", "iphone", "mailbox"),
}
_EXITS = {"front", "back", "rear", "side", "main", "entrance", "entry", "exit", "patio"}
_APPLIANCES = {"kettle", "toaster", "microwave", "coffee", "tv", "television"}  # a fridge runs by itself


def match(entities: Collection[str], sensors: Sequence[Sensor]) -> dict[str, Sensor]:
    """Each sensor's one entity: that of its topic, or else the one that is named after it or its device."""
    matched: dict[str, Sensor] = {}
    for sensor in sensors:
        device = sensor.topic.partition("/")[2] if sensor.format == "zigbee2mqtt" else sensor.name
        domains = (
            ("sensor",) if sensor.kind == "power" else ("binary_sensor", "event", "sensor", "input_boolean")
        )
        candidates = [entity_id(sensor.topic), sensor.name.lower()]
        for ending in ("", *(f"_{ending}" for ending in _ENDINGS[sensor.kind])):
            candidates += [
                f"{domain}.{slug(name)}{ending}" for name in (sensor.name, device) for domain in domains
            ]
        if entity := next((each for each in candidates if each in entities and each not in matched), None):
            matched[entity] = sensor
    return matched


def guess(entity: str) -> Sensor | None:
    domain, _, name = entity.partition(".")
    kind = _kind(domain, set(name.replace("bed_room", "bedroom").split("_")))
    if kind is None or not entity.replace(".", "_").isidentifier() or len(entity) > 200:
        return None
    room = next((room.replace("_", " ") for room in _ROOMS if f"_{room}_" in f"_{name}_"), None)
    topic = f"homeassistant/{domain}/{name}/state"
    return Sensor(name=entity, kind=kind, room=room, format="homeassistant", topic=topic)


def _kind(domain: str, words: set[str]) -> SensorKind | None:
    if words & _NOT_THE_RESIDENT:
        return None
    if domain == "sensor" and "power" in words and words & _APPLIANCES:
        return None if words & {"factor", "outage", "apparent", "reactive", "behavior"} else "power"
    if domain in ("binary_sensor", "event") and words & {"sos", "panic"}:
        return "sos"
    if domain != "binary_sensor":
        return None
    if "bed" in words and words & {"occupancy", "occupied", "presence", "pressure", "mat"}:
        return "bed"
    if words & {"motion", "occupancy", "pir"}:
        return "motion"
    if "presence" in words:
        return "presence"
    if words & {"door", "contact", "opening", "window"}:
        return "exit_door" if "door" in words and words & _EXITS else "contact"
    return "fall" if "fall" in words else None
