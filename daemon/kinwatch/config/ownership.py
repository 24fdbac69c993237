"""Each device has one owner. Otherwise one person's movement would hide another's collapse."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from kinwatch.config.devices import Sensor, Wearable
from kinwatch.config.resident import Resident


def check_wearables(wearables: Sequence[Wearable]) -> None:
    for one, other in pairwise(sorted(wearables, key=_source)):  # if any two overlap, two neighbours do
        if one.overlaps(other):
            raise ValueError(f"2 wearables have the topic {one.topic!r}; give each its own")


def check_sensors(residents: Sequence[Resident]) -> None:
    """Two owners may share a topic, if each reads its own field or its own values."""
    claims = [(part, each.id) for each in residents for sensor in each.sensors for part in _parts(sensor)]
    owners = dict(claims)
    for part, owner in claims:
        for whole in (part[:1], part[:2], part):
            if owners.get(whole, owner) != owner:
                raise ValueError(
                    f"{owner!r} and {owners[whole]!r} both have the sensor on {part[0]!r}, so one would "
                    "pass for the other; give each their own (in a template, put {id} in the topic), "
                    "or move it to [[shared]]"
                )


def _source(wearable: Wearable) -> tuple[str, ...]:
    mapping = wearable.mapping
    path = repr((mapping.samples, mapping.axes)) if mapping else ""
    return wearable.topic, wearable.device_id or "", path, wearable.stream or ""


def _parts(sensor: Sensor) -> Iterator[tuple[str, ...]]:
    """What it reads of its topic, as paths: the shorter, the more."""
    if sensor.on_values and sensor.kind in ("sos", "ok"):
        yield from ((sensor.topic, sensor.field or "action", str(each).lower()) for each in sensor.on_values)
    else:
        yield (sensor.topic, sensor.field) if sensor.field else (sensor.topic,)
