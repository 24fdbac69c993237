"""The kinds and severities of alarms, below both the config and the detectors."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "fall",
    "sos",
    "inactivity",
    "rule",
    "wearer_changed",
    "abnormal_motion",
    "abnormal_routine",
    "sensor_silent",
    "not_worn",
    "battery_low",
    "monitor_fault",
]
Severity: TypeAlias = Literal["emergency", "urgent", "notice", "maintenance"]
