"""A real destination behind a real outbox, on a clock that the test turns."""

from kinwatch.outputs.destination import DeliveryError
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.storage.store import Store
from support.outputs import message_of


class Sender:
    def __init__(self, host, table):
        self.destination = host.build(table)
        self.outbox = Outbox("phone", Store(host.folder / "kinwatch.db"))
        self.now_s = 0
        self.attempts_s = []
        self.cause = None  # of the last failure

    def add(self, alarm, purpose="change"):
        self.outbox.add(message_of(alarm, purpose))

    def run(self, seconds):
        for _ in range(seconds):
            while entries := self.outbox.take(self.now_s, 1):
                self._attempt(*entries)
            self.now_s += 1

    def _attempt(self, entry):
        self.attempts_s.append(self.now_s)
        try:
            self.destination.send(entry.delivery)
        except DeliveryError as error:
            self.cause = str(error)
            self.outbox.failed(entry, self.now_s, error)
        else:
            self.outbox.remove(entry)
