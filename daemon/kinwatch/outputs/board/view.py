"""What the page is told: the open alarms in the order to attend to them, and nothing of anyone's activity."""

from datetime import datetime
from typing import Any, get_args

from kinwatch.alarms.escalation_cases import PRESSING
from kinwatch.config import Config, Resident
from kinwatch.kinds import Severity
from kinwatch.outputs.wording import what_happened


class View:
    def __init__(self, config: Config) -> None:
        self._residents = {each.id: each for each in config.residents}
        self._wards = sorted({each.ward for each in config.residents if each.ward})

    def of(self, overview: dict[str, Any], wall_s: float) -> dict[str, Any]:
        alarms = [
            _card(alarm, self._residents.get(resident), wall_s)
            for resident, state in overview["residents"].items()
            for alarm in state["alarms"]
            if alarm["state"] != "suspected"  # only the resident is asked about that
        ]
        return {"connected": overview["connected"], "wards": self._wards, "alarms": sorted(alarms, key=_turn)}


def _card(alarm: dict[str, Any], resident: Resident | None, wall_s: float) -> dict[str, Any]:
    return {
        **{
            key: alarm.get(key) for key in ("id", "resident", "severity", "state", "reason", "location", "by")
        },
        "title": what_happened(alarm),
        "ward": resident and resident.ward,
        "is_pressing": alarm["severity"] in PRESSING,
        # By this machine's clock, since a screen's may be wrong.
        "age_s": max(wall_s - datetime.fromisoformat(alarm["time"]).timestamp(), 0.0),
    }


def _turn(card: dict[str, Any]) -> tuple[bool, bool, int, float]:
    rank = get_args(Severity).index(card["severity"])
    return not card["is_pressing"], card["state"] != "raised", rank, -card["age_s"]
