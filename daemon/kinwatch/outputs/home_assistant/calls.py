"""Messages for the phone blueprint. Escalation times them, as it does for any other phone."""

from typing import Any

from kinwatch.alarms.allowance import HUB_APP_LIMIT, Quota
from kinwatch.alarms.escalation import HUB
from kinwatch.alarms.recipient import PRESSING
from kinwatch.config.destinations import DestinationTable
from kinwatch.outputs.destination import Delivery
from kinwatch.outputs.wording import title_of

SETTINGS = DestinationTable(digest=False)
QUOTA = Quota(HUB, HUB_APP_LIMIT)  # one phone may follow every resident


class Calls:
    """What passes between escalation and the hub's output. It needs no outbox: a hub confirms nothing."""

    def __init__(self) -> None:
        self.may_be_missed = False  # the hub or the broker has been away
        self._waiting: list[dict[str, Any]] = []

    def add(self, delivery: Delivery) -> None:
        alarm = delivery.message
        is_loud = delivery.needs_action and delivery.severity in PRESSING
        is_new_round = is_loud and alarm["state"] == "acknowledged"
        title = title_of(alarm) + (", and it is not resolved" if is_new_round else "")
        place = f" Place: {alarm['location']}." if "location" in alarm else ""
        self._waiting.append({**alarm, "title": title, "text": alarm["reason"] + place, "loud": is_loud})

    def take(self) -> list[dict[str, Any]]:
        waiting, self._waiting = self._waiting, []
        return waiting
