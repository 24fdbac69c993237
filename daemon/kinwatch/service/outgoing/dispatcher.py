"""Alarms to the outboxes of the destinations that escalation picks, and from there to their couriers."""

import logging
from collections.abc import Mapping, Sequence
from datetime import tzinfo

from kinwatch.alarms.alarm import Alarm
from kinwatch.alarms.escalation import Escalation
from kinwatch.clock import Now
from kinwatch.config import Config
from kinwatch.outputs.catalogue import BROKER
from kinwatch.outputs.destination import Destination
from kinwatch.outputs.wording import compose
from kinwatch.saving import StateError
from kinwatch.service.incoming.inbox import Inbox
from kinwatch.service.outgoing import outbox
from kinwatch.service.outgoing.courier import Courier
from kinwatch.service.storage.database import Batch
from kinwatch.service.storage.store import Store
from kinwatch.service.troubles import Troubles

log = logging.getLogger(__name__)

ESCALATION = ("service", "escalation")


class Dispatcher:
    def __init__(self, store: Store, inbox: Inbox) -> None:
        self.couriers: dict[str, Courier] = {}
        self._store = store
        self._inbox = inbox
        self._zone: tzinfo | None = None
        self._residents: list[str] = []
        self._escalation = Escalation({}, None)
        self._retired: list[str] = []

    def follow(self, config: Config, destinations: Mapping[str, Destination], now: Now, batch: Batch) -> None:
        """Go on from what was last saved. A destination that keeps its name keeps its outbox and timers."""
        self._zone, self._residents = config.zone, [resident.id for resident in config.residents]
        for name in self.couriers.keys() - destinations.keys():
            self.couriers.pop(name).retire()
            self._retired.append(name)
        for name, destination in destinations.items():
            if name in self.couriers:
                self.couriers[name].redirect(destination)
            else:
                self.couriers[name] = Courier(
                    name, destination, outbox.Outbox(name, self._store), self._inbox
                )
        self._escalation = Escalation(
            {name: each.settings for name, each in destinations.items()}, self._zone
        )
        scope, key = ESCALATION
        try:
            if saved := self._store.read(scope).get(key):
                self._escalation.restore(saved, now)
        except StateError as error:
            log.error("It is not known who has been told what (%s); open alarms are sent again", error)
        watched = [alarm for alarm in self._store.open_alarms if alarm.resident in self._residents]
        self._escalation.align(watched, now)
        self._drop_unwanted(batch)

    def note(self, changes: Sequence[Alarm], now: Now, batch: Batch) -> None:
        """Also called with no changes, for repeats and digests."""
        failing = {name for name, courier in self.couriers.items() if courier.trouble}
        words = self._escalation.step(changes, now, failing)
        for name, word in words:
            self.couriers[name].outbox.add(compose(word, now.wall_s, self._zone), batch)
        if changes or words:
            self.save(now, batch)

    def save(self, now: Now, batch: Batch) -> None:
        batch.entries[ESCALATION] = self._escalation.save(now)

    def report(self, troubles: Troubles) -> None:
        while self._retired:
            troubles.end(f"destination {self._retired.pop()}")
        for name, courier in self.couriers.items():
            residents = list(filter(courier.settings.serves, self._residents))
            if courier.keeps_failing:
                reason = f"kinwatch cannot deliver alarms to {name}, so whoever relies on it is not told."
                troubles.begin(f"destination {name}", reason, residents)
            elif courier.has_worked and not courier.trouble:
                troubles.end(f"destination {name}", residents)

    def _drop_unwanted(self, batch: Batch) -> None:
        """What waits for a destination that the config no longer has, or no longer lets see it."""
        for scope in self._store.scopes():
            name = scope.removeprefix(outbox.SCOPE)
            if name != scope and name != BROKER and name not in self.couriers:
                log.warning("%s is no longer a destination, so what waited for it is dropped", name)
                batch.entries |= {(scope, key): None for key in self._store.read(scope)}
        for courier in self.couriers.values():
            for parcel in courier.outbox.parcels:
                alarms = parcel.delivery.alarms
                if not all(
                    courier.settings.wants(each.resident, each.kind, each.severity) for each in alarms
                ):
                    courier.outbox.remove(parcel, batch)
