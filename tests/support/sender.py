"""A real destination behind a real outbox, on a clock that the test turns."""

from kinwatch.outputs.destination import DeliveryError
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store
from support.outputs import word_of


class Sender:
    def __init__(self, host, table):
        self.destination = host.build(table)
        self.outbox = Outbox("phone", Store(host.folder / "kinwatch.db"))
        self.now_s = 0
        self.attempts_s = []
        self.cause = None  # of the last failure

    def add(self, alarm, purpose="change"):
        self.outbox.add(word_of(alarm, purpose), Transaction())

    def run(self, seconds):
        for _ in range(seconds):
            while parcels := self.outbox.take(self.now_s, 1):
                self._attempt(*parcels)
            self.now_s += 1

    def _attempt(self, parcel):
        self.attempts_s.append(self.now_s)
        try:
            self.destination.send(parcel.delivery)
        except DeliveryError as error:
            self.cause = str(error)
            self.outbox.failed(parcel, self.now_s, error)
            if error.reached:
                self.outbox.save_progress(parcel, Transaction())
        else:
            self.outbox.remove(parcel, Transaction())
