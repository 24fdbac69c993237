"""Takes one destination's outbox to it, on a thread of its own, so that a hanging one holds up no other."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeAlias

from kinwatch.domain.time import MINUTE_S
from kinwatch.outputs.destination import Delivery, DeliveryError, Destination, LeftOut
from kinwatch.service.calls import CallQueue
from kinwatch.service.delivery.outbox import Outbox, OutboxEntry
from kinwatch.storage.database import Transaction
from kinwatch.system.threads import note_failure, supervised

log = logging.getLogger(__name__)

_SLOW_S = 15.0  # an answer that takes longer counts as a failure until it comes
_GIVE_UP_S = 5 * MINUTE_S  # a socket's timeout never ends an answer that trickles
_MAX_GIVEN_UP = 8  # each still holds a thread and a socket
_SILENT = "it does not answer"

_Job: TypeAlias = tuple[Destination, Delivery, Callable[[DeliveryError | None], None]]


class DeliveryWorker:
    """But for `test`, it is used by the engine's thread alone."""

    def __init__(self, name: str, destination: Destination, outbox: Outbox, inbox: CallQueue) -> None:
        self.name = name
        self.settings = destination.settings
        self.outbox = outbox
        self.has_worked = False  # since the daemon started
        self._destination = destination
        self._inbox = inbox
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._confirmed: list[OutboxEntry] = []
        self._partly_sent: list[OutboxEntry] = []
        self._given_up: dict[threading.Thread, Destination] = {}  # attempts; the worker's alone
        self._is_busy = False
        self._sending_s: float | None = None  # monotonic, like `_failing_s`
        self._failing_s: float | None = None
        self._cause: str | None = None
        supervised(f"delivery to {name}", self._work).start()

    def redirect(self, destination: Destination) -> None:
        """What is on its way goes on unless it hangs. What failed is due at once, as this may cure it."""
        if isinstance(self._destination, LeftOut) and not isinstance(destination, LeftOut):
            self.report(None)
        self._destination, self.settings = destination, destination.settings
        self.outbox.recall()

    def retire(self) -> None:
        self._jobs.put(None)

    @property
    def trouble(self) -> str | None:
        sending_s = self._sending_s
        patience_s = min(_SLOW_S, self.settings.fault_after_min * MINUTE_S + 1)
        is_slow = sending_s is not None and time.monotonic() - sending_s > patience_s
        return _SILENT if is_slow else self._cause

    @property
    def keeps_failing(self) -> bool:
        since_s = self._failing_s or self._sending_s
        if since_s is None or self.trouble is None:
            return False
        return time.monotonic() - since_s >= self.settings.fault_after_min * MINUTE_S

    def collect(self, batch: Transaction) -> None:
        """Strike off what has been confirmed. That is committed before the next goes, to keep the order."""
        while self._confirmed:
            self.outbox.remove(self._confirmed.pop(), batch)
        while self._partly_sent:
            self.outbox.save_progress(self._partly_sent.pop(), batch)

    def send(self) -> None:
        for parcel in self.outbox.take(time.monotonic(), 0 if self._is_busy else 1):
            self._is_busy = True
            self._jobs.put((self._destination, parcel.delivery, partial(self._hand_back, parcel)))

    def test(self, delivery: Delivery) -> Future[str | None]:
        """One attempt, outside the outbox. The result is the cause of its failure."""
        result: Future[str | None] = Future()
        self._jobs.put((self._destination, delivery, lambda error: result.set_result(_cause_of(error))))
        return result

    def report(self, cause: str | None) -> None:
        if cause and cause != self._cause:
            log.warning("Cannot deliver to %s: %s; trying again", self.name, cause)
        elif self._cause and not cause:
            log.info("%s works again", self.name)
        self._cause = cause
        self._failing_s = (self._failing_s or time.monotonic()) if cause else None
        self.has_worked |= cause is None

    def _hand_back(self, parcel: OutboxEntry, error: DeliveryError | None) -> None:
        self._inbox.call(partial(self._finish, parcel, error))

    def _finish(self, parcel: OutboxEntry, error: DeliveryError | None) -> None:
        self._is_busy = False
        self.report(_cause_of(error))
        if error is None:
            self._confirmed.append(parcel)
            return
        self.outbox.failed(parcel, time.monotonic(), error)
        if parcel.delivery.reached:
            self._partly_sent.append(parcel)

    def _work(self) -> None:
        for destination, delivery, done in iter(self._jobs.get, None):
            self._sending_s = time.monotonic()
            error: DeliveryError | None = DeliveryError("sending could not begin")
            try:
                error = self._outwait(destination, delivery)
            finally:
                self._sending_s = None
                done(error)

    def _outwait(self, destination: Destination, delivery: Delivery) -> DeliveryError | None:
        """An attempt cannot be interrupted, so it has a thread of its own, which can be left behind."""
        self._given_up = {thread: to for thread, to in self._given_up.items() if thread.is_alive()}
        if sum(to is destination for to in self._given_up.values()) >= _MAX_GIVEN_UP:
            return DeliveryError(_SILENT)
        outcome: Future[DeliveryError | None] = Future()
        thread = threading.Thread(
            target=lambda: outcome.set_result(self._attempt(destination, delivery)),
            name=self.name,
            daemon=True,
        )
        thread.start()
        deadline_s = time.monotonic() + _GIVE_UP_S
        while not wait([outcome], _SLOW_S).done:
            if destination is not self._destination or time.monotonic() >= deadline_s:
                self._given_up[thread] = destination
                return DeliveryError(_SILENT)
        return outcome.result()

    def _attempt(self, destination: Destination, delivery: Delivery) -> DeliveryError | None:
        try:
            destination.send(delivery)
        except DeliveryError as error:
            return error
        except Exception as error:
            note_failure(f"delivery to {self.name}", error)
            return DeliveryError(f"sending failed with {type(error).__name__}")  # its text may hold a secret
        return None


def _cause_of(error: DeliveryError | None) -> str | None:
    return None if error is None else str(error) or "it failed"
