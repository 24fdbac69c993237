"""Messages for the phone blueprint. Escalation times them, as it does for any other phone."""

from typing import Any

from kinwatch.alarms.allowance import HUB_APP_LIMIT, Quota
from kinwatch.alarms.escalation import HUB
from kinwatch.alarms.recipient import URGENT_OR_WORSE
from kinwatch.config.destinations import DestinationTable
from kinwatch.domain.phrases import phrase
from kinwatch.outputs.destination import Delivery
from kinwatch.text.language import ENGLISH, Language
from kinwatch.text.notifications import title_of

SETTINGS = DestinationTable(digest=False)
QUOTA = Quota(HUB, HUB_APP_LIMIT)  # one phone may follow every resident


class Calls:
    """What passes between escalation and the hub's output. It needs no outbox: a hub confirms nothing."""

    def __init__(self) -> None:
        self.may_be_missed = False  # the hub or the broker has been away
        self._waiting: list[dict[str, Any]] = []

    def add(self, delivery: Delivery, language: Language = ENGLISH) -> None:
        alarm = delivery.message
        is_loud = delivery.needs_action and delivery.severity in URGENT_OR_WORSE
        is_new_round = is_loud and alarm["state"] == "acknowledged"
        title = phrase("title.reminder", title=title_of(alarm)) if is_new_round else title_of(alarm)
        place = [phrase("body.place", place=alarm["location"])] if "location" in alarm else []
        text = " ".join(map(language.say, [alarm["reason"], *place]))
        self._waiting.append({**alarm, "title": language.say(title), "text": text, "loud": is_loud})

    def take(self) -> list[dict[str, Any]]:
        waiting, self._waiting = self._waiting, []
        return waiting
