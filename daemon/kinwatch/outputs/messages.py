"""Alarms and a resident's state as the JSON that docs/mqtt.md describes."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from kinwatch.alarms.alarm import Alarm
from kinwatch.engine import Status


def iso_time(wall_s: float, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(wall_s, UTC).astimezone(zone).isoformat(timespec="milliseconds")


def alarm_message(alarm: Alarm, zone: tzinfo | None) -> dict[str, Any]:
    fields = {
        "id": alarm.id,
        "resident": alarm.resident,
        "kind": alarm.kind,
        "severity": alarm.severity,
        "state": alarm.state,
        "time": iso_time(alarm.wall_s, zone),
        "reason": alarm.reason,
        "name": alarm.name,
        "location": alarm.location,
        "sensor": alarm.sensor,
        "last_activity": None
        if alarm.last_activity_wall_s is None
        else iso_time(alarm.last_activity_wall_s, zone),
        "by": alarm.by,
    }
    return {key: value for key, value in fields.items() if value is not None}


def state_message(status: Status, dropped_messages: int, zone: tzinfo | None) -> dict[str, Any]:
    last_s = status.last_activity_wall_s
    return {
        "activity": status.activity,
        "mode": status.mode,
        "alarms": [alarm_message(alarm, zone) for alarm in status.alarms],
        # To the minute, or someone walking would rewrite this every second.
        "last_activity": None if last_s is None else iso_time(last_s - last_s % 60, zone),
        "last_room": status.last_room,
        "dropped_messages": dropped_messages,
        **status.details,
    }
