"""Who is told what, and when. Changes of alarms and the time go in; words for destinations come out."""

from collections.abc import Collection, Container, Iterable, Mapping
from datetime import tzinfo
from functools import partial

import msgspec

from kinwatch.alarms.alarm import Alarm
from kinwatch.alarms.escalation_cases import ENDED, Word
from kinwatch.alarms.escalation_recipient import Owed, Recipient
from kinwatch.clock import MINUTE_S, Now
from kinwatch.config.delivery import DestinationTable
from kinwatch.saving import decode, encode


class _Snapshot(msgspec.Struct):
    at: Now
    owed: dict[str, Owed]


class Escalation:
    def __init__(self, destinations: Mapping[str, DestinationTable], zone: tzinfo | None) -> None:
        self._recipients = {name: Recipient(settings, zone) for name, settings in destinations.items()}

    def step(
        self, changes: Iterable[Alarm], now: Now, failing: Container[str] = ()
    ) -> list[tuple[str, Word]]:
        """What is due, by destination and in order. `failing` are those that cannot be reached now."""
        words: list[tuple[str, Word]] = []
        is_unsaid = False
        for alarm in changes:
            if is_unsaid and alarm.state != "raised":  # or one that begins and ends in a step is never told
                words += self._due(now, failing)
            for recipient in self._recipients.values():
                recipient.note(alarm, now)
            is_unsaid = alarm.state not in ENDED
        return words + self._due(now, failing)

    def save(self, now: Now) -> bytes:
        return encode(_Snapshot(now, {name: each.owed for name, each in self._recipients.items()}))

    def restore(self, data: bytes, now: Now) -> None:
        """Time spent down counts, as far as the wall clock shows it: someone was waiting for help."""
        snapshot = decode(data, _Snapshot)
        down_s = max(now.wall_s - snapshot.at.wall_s, 0.0)
        for name, owed in snapshot.owed.items():
            if name in self._recipients:
                owed.shift(now.monotonic_s - down_s - snapshot.at.monotonic_s)
                self._recipients[name].owed = owed

    def align(self, open_alarms: Collection[Alarm], now: Now) -> None:
        for recipient in self._recipients.values():
            recipient.align(open_alarms, now)

    def _due(self, now: Now, failing: Container[str]) -> list[tuple[str, Word]]:
        return [
            (name, word)
            for name, recipient in self._recipients.items()
            for word in recipient.due(now, partial(self._delay_s, recipient, failing))
        ]

    def _delay_s(self, recipient: Recipient, failing: Container[str], alarm: Alarm) -> float:
        """A tier does not wait for earlier ones if none of them can be reached."""
        delay_min = recipient.settings.delay_min
        if delay_min and failing:
            earlier = [
                name
                for name, each in self._recipients.items()
                if each.settings.delay_min < delay_min and each.wants(alarm)
            ]
            if earlier and all(name in failing for name in earlier):
                return 0.0
        return delay_min * MINUTE_S


def without_resident(data: bytes, resident: str) -> bytes:
    """What `Escalation.save` gave, with nothing of this resident."""
    snapshot = decode(data, _Snapshot)
    for owed in snapshot.owed.values():
        owed.keep_only(lambda alarm: alarm.resident != resident)
    return encode(snapshot)
