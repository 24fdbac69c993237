"""What one destination has yet to confirm: emergencies first, and in order for each alarm."""

import logging
import math
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from kinwatch.alarms.recipient import PRESSING
from kinwatch.outputs.destination import LONGEST_WAIT_S, Delivery, DeliveryError
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

log = logging.getLogger(__name__)

SCOPE = "outbox/"
MAX_WAITING = 5000  # past this the oldest of the least severe goes, but never an emergency
_RANK = {"emergency": 0, "urgent": 1, "maintenance": 2, "notice": 3}
_SHORT = 32
_LONGEST_PAUSE_S = 60.0
_LONGEST_PRESSING_PAUSE_S = 15.0
_SOLE_ATTEMPTS = 4  # of a pressing message; after that the rest get their turn, as it may never be accepted
_FIRST_CALL_REFUSALS = 4  # until then a first call passes a hold


@dataclass(eq=False)
class OutboxEntry:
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
    def is_pressing(self) -> bool:
        return self.delivery.severity in PRESSING


@dataclass
class _Brake:
    """One failure slows the other messages too, or a long queue would hammer a service that is down."""

    pause_s: float = 0.0  # monotonic; for those that can wait
    hold_s: float = 0.0  # likewise; for all but a first call, since the service has refused or asked for time
    failures: int = 0  # of those that can wait, since one last left
    refused: set[str] = field(default_factory=set)  # the keys of those refused since then


def _back_off_s(failures: int, longest_s: float) -> float:
    return min(2.0 ** min(failures, 10), longest_s)


def _turn(parcel: OutboxEntry) -> tuple[int, ...]:
    """Of those that can wait, the least tried goes first: one that is always refused must starve no other."""
    rank = _RANK[parcel.delivery.severity]
    return (0, rank, parcel.attempts) if parcel.is_pressing else (1, parcel.attempts, rank)


class Outbox:
    """Used by the engine's thread alone. Each method notes in `batch` what must be committed."""

    def __init__(self, name: str, store: Store) -> None:
        self._name = name
        self._scope = SCOPE + name
        self._parcels: dict[str, OutboxEntry] = {}
        self._wake_s = 0.0
        # What is left for one bad recipient has a brake of its own, so that it slows nobody else's messages.
        self._brake, self._leftover_brake = _Brake(), _Brake()
        saved = store.read(self._scope)
        self._count = max(map(int, saved), default=0)
        for key in sorted(saved):
            try:
                delivery = msgspec.json.decode(saved[key], type=Delivery)
                self._parcels[key] = OutboxEntry(key, delivery, passes_hold=delivery.is_first_call)
            except msgspec.DecodeError as error:
                log.error("A message that waited for %s cannot be read (%s)", name, error)

    def __len__(self) -> int:
        return len(self._parcels)

    @property
    def parcels(self) -> list[OutboxEntry]:
        return list(self._parcels.values())

    def add(self, delivery: Delivery, batch: Transaction) -> None:
        self._count += 1
        parcel = OutboxEntry(f"{self._count:012d}", delivery, passes_hold=delivery.is_first_call)
        same = [each for each in self._parcels.values() if each.subject == parcel.subject]
        unsent = [each for each in same if not each.delivery.reached]
        if delivery.purpose == "repeat" and any(each.delivery.needs_action for each in unsent):
            return  # a destination that comes back should get one call, not an hour's worth
        for each in same:
            if (each.delivery.purpose == "repeat" or each.delivery.reached) and each.retry_s != math.inf:
                parcel.refusals = each.refusals if each.delivery.reached else 0
                self._forget(each, batch)
        self._parcels[parcel.key] = parcel
        batch.entries[self._scope, parcel.key] = msgspec.json.encode(delivery)
        self._wake_s = 0.0
        if len(self._parcels) > MAX_WAITING:
            self._shed(batch)

    def take(self, now_s: float, most: int, *, in_order: bool = False) -> list[OutboxEntry]:
        """Those to send now. Each stays in the outbox, and must be removed, failed or recalled.

        `in_order` is for a destination that answers at once: a short queue keeps each resident's order.
        """
        if now_s < self._wake_s or most <= 0:
            return []
        heads: dict[str, OutboxEntry] = {}
        for parcel in self._parcels.values():
            heads.setdefault(parcel.subject, parcel)
        due = [each for each in heads.values() if self._due_s(each) <= now_s]
        if in_order and len(self._parcels) <= _SHORT:
            due = self._not_overtaking(due, heads.values())
        else:
            due.sort(key=_turn)
        for parcel in due[:most]:
            parcel.retry_s = math.inf
        self._wake_s = min(map(self._due_s, heads.values()), default=math.inf)
        return due[:most]

    def remove(self, parcel: OutboxEntry, batch: Transaction) -> None:
        self._forget(parcel, batch)
        brake = self._brake_of(parcel)
        brake.failures, brake.hold_s, brake.refused = 0, 0.0, set()

    def failed(self, parcel: OutboxEntry, now_s: float, error: DeliveryError | None = None) -> None:
        """If some of it arrived, `save_progress` must follow."""
        if error and error.reached:
            if not parcel.delivery.reached:
                self._brake = _Brake()  # the service works
            parcel.delivery = msgspec.structs.replace(parcel.delivery, reached=error.reached)
        brake = self._brake_of(parcel)
        longest_s = _LONGEST_PRESSING_PAUSE_S if parcel.is_pressing else _LONGEST_PAUSE_S
        parcel.retry_s = now_s + _back_off_s(parcel.attempts, longest_s)
        if not parcel.is_pressing:
            brake.pause_s = now_s + _back_off_s(brake.failures, longest_s)
            brake.failures += 1
        elif parcel.attempts < _SOLE_ATTEMPTS:
            brake.pause_s = parcel.retry_s
        if error and error.wait_s:
            self._hold(parcel, now_s, error)
        parcel.attempts += 1
        self._wake_s = 0.0

    def save_progress(self, parcel: OutboxEntry, batch: Transaction) -> None:
        """Of one that reached only some. Later word of its alarm takes its place, and so waits for nobody."""
        if any(each.subject == parcel.subject and each.key > parcel.key for each in self._parcels.values()):
            self._forget(parcel, batch)
        elif parcel.key in self._parcels:
            batch.entries[self._scope, parcel.key] = msgspec.json.encode(parcel.delivery)

    def recall(self) -> None:
        """Everything is due again, as after a reconnection."""
        self._wake_s = 0.0
        self._brake, self._leftover_brake = _Brake(), _Brake()
        for parcel in self._parcels.values():
            parcel.retry_s = 0.0

    def _forget(self, parcel: OutboxEntry, batch: Transaction) -> None:
        self._parcels.pop(parcel.key, None)
        batch.entries[self._scope, parcel.key] = None
        self._wake_s = 0.0

    def _brake_of(self, parcel: OutboxEntry) -> _Brake:
        return self._leftover_brake if parcel.delivery.reached else self._brake

    def _hold(self, parcel: OutboxEntry, now_s: float, error: DeliveryError) -> None:
        """A refusal may be of this message alone, so the rest wait longer only as more are refused."""
        brake = self._brake_of(parcel)
        parcel.retry_s = max(parcel.retry_s, now_s + error.pause_s(parcel.refusals))
        if error.is_refusal:
            parcel.refusals += 1
            brake.refused.add(parcel.key)
            # Shorter than one message's longest wait, or that one would take every turn.
            brake.hold_s = now_s + min(error.pause_s(len(brake.refused) - 1), LONGEST_WAIT_S / 2)
        else:
            brake.hold_s = now_s + error.pause_s(0)
        parcel.passes_hold &= error.is_refusal and parcel.refusals < _FIRST_CALL_REFUSALS

    def _not_overtaking(self, due: list[OutboxEntry], heads: Collection[OutboxEntry]) -> list[OutboxEntry]:
        free, held_up = [], set()
        for parcel in self._parcels.values():
            resident = parcel.delivery.alarms[0].resident
            if parcel not in heads:
                held_up.add(resident)
            elif parcel in due and resident not in held_up:
                free.append(parcel)
        return free

    def _due_s(self, parcel: OutboxEntry) -> float:
        brake = self._brake_of(parcel)
        pause_s = 0.0 if parcel.is_pressing else brake.pause_s
        return max(parcel.retry_s, pause_s, 0.0 if parcel.passes_hold else brake.hold_s)

    def _shed(self, batch: Transaction) -> None:
        least = max(self._parcels.values(), key=lambda each: _RANK[each.delivery.severity])
        if least.delivery.severity != "emergency":
            log.warning("The outbox of %s is full; dropped the message about %s", self._name, least.subject)
            self._forget(least, batch)
