"""Alarms to the outboxes of the destinations that escalation picks, and from there to their couriers."""

import hashlib
import logging
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from datetime import tzinfo

import msgspec
from msgspec.structs import replace

from kinwatch.alarms.allowance import HasQuota
from kinwatch.alarms.escalation import HUB, Escalation
from kinwatch.config import Config
from kinwatch.config.destinations import DestinationTable
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.saving import StateError
from kinwatch.domain.time import Now
from kinwatch.outputs.destination import Destination
from kinwatch.outputs.home_assistant import calls
from kinwatch.outputs.wording import compose
from kinwatch.service.calls import CallQueue
from kinwatch.service.delivery import outbox
from kinwatch.service.delivery.catalogue import BROKER
from kinwatch.service.delivery.worker import DeliveryWorker
from kinwatch.service.faults import FaultReporter
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

_SCOPE = "addresses"
_ADDRESS_KEYS = ("url", "host", "port", "account")


def find_renamed(tables: Mapping[str, DestinationTable], store: Store, batch: Transaction) -> dict[str, str]:
    """The new name for each old one that differs. Tables that share an address are known by name alone."""
    before, after = store.read(_SCOPE), {name: _checksum(table) for name, table in tables.items()}
    batch.entries |= {(_SCOPE, name): after.get(name) for name in before.keys() | after.keys()}
    old, new = _by_checksum(before), _by_checksum(after)
    return {name: new[key] for key, name in old.items() if new.get(key, name) != name}


def _checksum(table: DestinationTable) -> bytes:
    """Too short to give away a secret in the address."""
    address = msgspec.json.encode([getattr(table, key, None) for key in _ADDRESS_KEYS])
    return hashlib.sha256(address).digest()[:3]


def _by_checksum(checksums: Mapping[str, bytes]) -> dict[bytes, str]:
    uses = Counter(checksums.values())
    return {key: name for name, key in checksums.items() if uses[key] == 1}


log = logging.getLogger(__name__)

ESCALATION = ("service", "escalation")


class Dispatcher:
    def __init__(self, store: Store, inbox: CallQueue) -> None:
        self.couriers: dict[str, DeliveryWorker] = {}
        self.hub_calls = calls.Calls()
        self._store = store
        self._inbox = inbox
        self._zone: tzinfo | None = None
        self._residents: list[str] = []
        self._escalation = Escalation({}, None)
        self._retired: list[str] = []

    def follow(
        self, config: Config, destinations: Mapping[str, Destination], now: Now, batch: Transaction
    ) -> None:
        """Go on from what was last saved. A destination keeps its outbox and timers by address or name."""
        self._zone, self._residents = config.zone, [resident.id for resident in config.residents]
        tables = {name: each.settings for name, each in destinations.items()}
        renamed = find_renamed(tables, self._store, batch)
        for name in self.couriers.keys() - destinations.keys():
            self.couriers.pop(name).retire()
            self._retired.append(name)
        for name, destination in destinations.items():
            if name in self.couriers:
                self.couriers[name].redirect(destination)
            else:
                self.couriers[name] = DeliveryWorker(
                    name, destination, outbox.Outbox(name, self._store), self._inbox
                )
        self._move_outboxes(renamed, batch)
        quotas = {
            name: each.quota
            for name, each in destinations.items()
            if isinstance(each, HasQuota) and each.quota
        }
        if config.home_assistant.discovery:
            tables[HUB] = replace(calls.SETTINGS, daily_limit=config.home_assistant.daily_limit)
            quotas[HUB] = calls.QUOTA
        self._escalation = Escalation(tables, self._zone, quotas)
        scope, key = ESCALATION
        try:
            if saved := self._store.read(scope).get(key):
                self._escalation.restore(saved, now, renamed)
        except StateError as error:
            log.error("It is not known who has been told what (%s); open alarms are sent again", error)
        watched = [alarm for alarm in self._store.open_alarms if alarm.resident in self._residents]
        self._escalation.align(watched, now)
        self._drop_unwanted(renamed, batch)
        self.save(now, batch)  # with the addresses, so that a crash cannot part the two

    def note(self, changes: Sequence[Alarm], now: Now, batch: Transaction) -> None:
        """Also called with no changes, for repeats and digests."""
        failing = {name for name, courier in self.couriers.items() if courier.trouble}
        if self.hub_calls.may_be_missed:
            self.hub_calls.may_be_missed = False
            self._escalation.repeat_unanswered(HUB)
        words = self._escalation.step(changes, now, failing)
        for name, word in words:
            delivery = compose(word, now.wall_s, self._zone)
            if name == HUB:
                self.hub_calls.add(delivery)
            else:
                self.couriers[name].outbox.add(delivery, batch)
        if changes or words:
            self.save(now, batch)

    def save(self, now: Now, batch: Transaction) -> None:
        batch.entries[ESCALATION] = self._escalation.save(now)

    def report(self, troubles: FaultReporter) -> None:
        while self._retired:
            troubles.end(f"destination {self._retired.pop()}")
        for name, courier in self.couriers.items():
            residents = list(filter(courier.settings.serves, self._residents))
            if courier.keeps_failing:
                reason = f"kinwatch cannot deliver alarms to {name}, so whoever relies on it is not told."
                troubles.begin(f"destination {name}", reason, residents)
            elif courier.has_worked and not courier.trouble:
                troubles.end(f"destination {name}", residents)

    def _move_outboxes(self, renamed: Mapping[str, str], batch: Transaction) -> None:
        """All are listed before any is moved, since two may have changed places."""
        for name in set(renamed.values()) - renamed.keys():  # whoever had that name has been removed
            for parcel in self.couriers[name].outbox.parcels:
                self.couriers[name].outbox.remove(parcel, batch)
        moves = []
        for old, new in renamed.items():
            box = self.couriers[old].outbox if old in self.couriers else outbox.Outbox(old, self._store)
            moves += [(parcel, box, self.couriers[new].outbox) for parcel in box.parcels]
        for parcel, old_box, new_box in moves:
            old_box.remove(parcel, batch)
            new_box.add(parcel.delivery, batch)

    def _drop_unwanted(self, renamed: Container[str], batch: Transaction) -> None:
        """What waits for a destination that the config no longer has, or no longer lets see it."""
        for scope in self._store.scopes():
            name = scope.removeprefix(outbox.SCOPE)
            if name != scope and name != BROKER and name not in self.couriers and name not in renamed:
                log.warning("%s is no longer a destination, so what waited for it is dropped", name)
                batch.entries |= {(scope, key): None for key in self._store.read(scope)}
        for courier in self.couriers.values():
            for parcel in courier.outbox.parcels:
                alarms = parcel.delivery.alarms
                if not all(
                    courier.settings.wants(each.resident, each.kind, each.severity) for each in alarms
                ):
                    courier.outbox.remove(parcel, batch)
