"""What one destination has yet to confirm: emergencies first, and in order for each alarm."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from kinwatch.alarms.recipient import URGENT_OR_WORSE
from kinwatch.outputs.destination import LONGEST_WAIT_S, Delivery, DeliveryError, back_off_s
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

log = logging.getLogger(__name__)

OUTBOX_SCOPE = "outbox/"
MAX_WAITING = 5000  # past this the oldest of the least severe goes, but never an emergency
_RANK = {"emergency": 0, "urgent": 1, "maintenance": 2, "notice": 3}
_SHORT_QUEUE = 32
_LONGEST_PAUSE_S = 60.0
_LONGEST_URGENT_PAUSE_S = 15.0
_SOLE_ATTEMPTS = 4  # of an urgent message; then the rest get their turn, as it may never be accepted
_FIRST_CALL_REFUSALS = 4  # until then a first call passes a hold


@dataclass(eq=False)
class OutboxEntry:
    """A message that waits, and how its attempts have gone."""

    key: str  # in order of arrival
    delivery: Delivery
    attempts: int = 0
    retry_s: float = 0.0  # monotonic; infinite while it is on its way
    refusals: int = 0
    passes_hold: bool = False

    @property
    def subject(self) -> str:
        alarm = self.delivery.alarm
        return alarm.id if alarm else self.delivery.id

    @property
    def is_urgent(self) -> bool:
        """True for an emergency too."""
        return self.delivery.severity in URGENT_OR_WORSE


@dataclass
class _BackOff:
    """One failure slows the other messages too, or a long queue would hammer a service that is down."""

    pause_s: float = 0.0  # monotonic; for those that can wait
    hold_s: float = 0.0  # likewise; for all but a first call, since the service has refused or asked for time
    failures: int = 0  # of those that can wait, since one last left
    refused: set[str] = field(default_factory=set)  # the keys of those refused since then


def _order(entry: OutboxEntry) -> tuple[int, ...]:
    """Of those that can wait, the least tried goes first: one that is always refused must starve no other."""
    rank = _RANK[entry.delivery.severity]
    return (0, rank, entry.attempts) if entry.is_urgent else (1, entry.attempts, rank)


class Outbox:
    """One destination's queue of messages, and when each may be tried. For the engine's thread alone."""

    def __init__(self, name: str, store: Store) -> None:
        self._name = name
        self._scope = OUTBOX_SCOPE + name
        self._entries: dict[str, OutboxEntry] = {}
        self._unsaved: dict[str, bytes | None] = {}  # None for one that has gone
        self._wake_s = 0.0
        # What is left for one bad recipient backs off by itself, so that it slows no other message.
        self._back_off, self._leftover_back_off = _BackOff(), _BackOff()
        saved = store.read(self._scope)
        self._count = max(map(int, saved), default=0)
        for key in sorted(saved):
            try:
                delivery = msgspec.json.decode(saved[key], type=Delivery)
                self._entries[key] = OutboxEntry(key, delivery, passes_hold=delivery.is_first_call)
            except msgspec.DecodeError as error:
                log.error("A message that waited for %s cannot be read (%s)", name, error)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def entries(self) -> list[OutboxEntry]:
        return list(self._entries.values())

    def add(self, delivery: Delivery) -> None:
        self._count += 1
        entry = OutboxEntry(f"{self._count:012d}", delivery, passes_hold=delivery.is_first_call)
        same = [each for each in self._entries.values() if each.subject == entry.subject]
        unsent = [each for each in same if not each.delivery.reached]
        if delivery.purpose == "repeat" and any(each.delivery.needs_action for each in unsent):
            return  # a destination that comes back should get one call, not an hour's worth
        for each in same:
            if (each.delivery.purpose == "repeat" or each.delivery.reached) and each.retry_s != math.inf:
                entry.refusals = each.refusals if each.delivery.reached else 0
                self._forget(each)
        self._entries[entry.key] = entry
        self._unsaved[entry.key] = msgspec.json.encode(delivery)
        self._wake_s = 0.0
        if len(self._entries) > MAX_WAITING:
            self._drop_least_severe()

    def take(self, now_s: float, most: int, *, in_order: bool = False) -> list[OutboxEntry]:
        """Those to send now. Each stays in the outbox, and must be removed, failed or recalled.

        `in_order` is for a destination that answers at once: a short queue keeps each resident's order.
        """
        if now_s < self._wake_s or most <= 0:
            return []
        heads: dict[str, OutboxEntry] = {}
        for entry in self._entries.values():
            heads.setdefault(entry.subject, entry)
        due = [each for each in heads.values() if self._due_s(each) <= now_s]
        if in_order and len(self._entries) <= _SHORT_QUEUE:
            due = self._not_overtaking(due, heads.values())
        else:
            due.sort(key=_order)
        for entry in due[:most]:
            entry.retry_s = math.inf
        self._wake_s = min(map(self._due_s, heads.values()), default=math.inf)
        return due[:most]

    def remove(self, entry: OutboxEntry) -> None:
        self._forget(entry)
        back_off = self._back_off_of(entry)
        back_off.failures, back_off.hold_s, back_off.refused = 0, 0.0, set()

    def failed(self, entry: OutboxEntry, now_s: float, error: DeliveryError | None = None) -> None:
        if error and error.reached:
            if not entry.delivery.reached:
                self._back_off = _BackOff()  # the service works
            entry.delivery = msgspec.structs.replace(entry.delivery, reached=error.reached)
        back_off = self._back_off_of(entry)
        longest_s = _LONGEST_URGENT_PAUSE_S if entry.is_urgent else _LONGEST_PAUSE_S
        entry.retry_s = now_s + back_off_s(1.0, entry.attempts, longest_s)
        if not entry.is_urgent:
            back_off.pause_s = now_s + back_off_s(1.0, back_off.failures, longest_s)
            back_off.failures += 1
        elif entry.attempts < _SOLE_ATTEMPTS:
            back_off.pause_s = entry.retry_s
        if error and error.wait_s:
            self._hold(entry, now_s, error)
        entry.attempts += 1
        self._wake_s = 0.0
        if entry.delivery.reached:
            self._note_progress(entry)

    def save(self, batch: Transaction) -> None:
        """The batch must be committed before the next `take`, so that a crash cannot change the order."""
        for key, value in self._unsaved.items():
            batch.entries[self._scope, key] = value
        self._unsaved.clear()

    def recall(self) -> None:
        """Everything is due again, as after a reconnection."""
        self._wake_s = 0.0
        self._back_off, self._leftover_back_off = _BackOff(), _BackOff()
        for entry in self._entries.values():
            entry.retry_s = 0.0

    def _note_progress(self, entry: OutboxEntry) -> None:
        """It reached only some recipients. A later message about its alarm replaces it, and need not wait."""
        if any(each.subject == entry.subject and each.key > entry.key for each in self._entries.values()):
            self._forget(entry)
        elif entry.key in self._entries:
            self._unsaved[entry.key] = msgspec.json.encode(entry.delivery)

    def _forget(self, entry: OutboxEntry) -> None:
        self._entries.pop(entry.key, None)
        self._unsaved[entry.key] = None
        self._wake_s = 0.0

    def _back_off_of(self, entry: OutboxEntry) -> _BackOff:
        return self._leftover_back_off if entry.delivery.reached else self._back_off

    def _hold(self, entry: OutboxEntry, now_s: float, error: DeliveryError) -> None:
        """A refusal may be of this message alone, so the rest wait longer only as more are refused."""
        back_off = self._back_off_of(entry)
        entry.retry_s = max(entry.retry_s, now_s + error.pause_s(entry.refusals))
        if error.is_refusal:
            entry.refusals += 1
            back_off.refused.add(entry.key)
            # Shorter than one message's longest wait, or that one would take every turn.
            back_off.hold_s = now_s + min(error.pause_s(len(back_off.refused) - 1), LONGEST_WAIT_S / 2)
        else:
            back_off.hold_s = now_s + error.pause_s(0)
        entry.passes_hold &= error.is_refusal and entry.refusals < _FIRST_CALL_REFUSALS

    def _not_overtaking(self, due: list[OutboxEntry], heads: Collection[OutboxEntry]) -> list[OutboxEntry]:
        free, held_up = [], set()
        for entry in self._entries.values():
            resident = entry.delivery.alarms[0].resident
            if entry not in heads:
                held_up.add(resident)
            elif entry in due and resident not in held_up:
                free.append(entry)
        return free

    def _due_s(self, entry: OutboxEntry) -> float:
        back_off = self._back_off_of(entry)
        pause_s = 0.0 if entry.is_urgent else back_off.pause_s
        return max(entry.retry_s, pause_s, 0.0 if entry.passes_hold else back_off.hold_s)

    def _drop_least_severe(self) -> None:
        least = max(self._entries.values(), key=lambda each: _RANK[each.delivery.severity])
        if least.delivery.severity != "emergency":
            log.warning("The outbox of %s is full; dropped the message about %s", self._name, least.subject)
            self._forget(least)


class Sender(ABC):
    """Sends what is in an outbox, to the broker or a destination. For the engine's thread alone."""

    def __init__(self, outbox: Outbox) -> None:
        self.outbox = outbox
        self.has_worked = False  # since the daemon started

    @property
    @abstractmethod
    def fault(self) -> str | None:
        """Why it cannot send now."""

    @abstractmethod
    def send(self) -> None:
        """Starts on what is due, and does not wait for the result."""
