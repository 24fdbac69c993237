"""A destination whose answer never ends, as one that trickles outlasts a socket's timeout."""

import queue
import threading

import pytest

from kinwatch.config.destinations import DestinationTable
from kinwatch.service.delivery import worker as worker_module
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.service.delivery.worker import DeliveryWorker
from kinwatch.storage.store import Store
from support.mosquitto import wait_until
from support.outputs import an_alarm, message_of


class Receiver:
    """Never answers its first `hangs` calls."""

    settings = DestinationTable()

    def __init__(self, hangs=0):
        self.calls = []
        self.released = threading.Event()
        self._hangs = hangs

    def send(self, delivery):
        self.calls.append(delivery)
        if len(self.calls) <= self._hangs:
            self.released.wait()


@pytest.fixture
def calls():
    return queue.SimpleQueue()


@pytest.fixture
def make_worker(tmp_path, calls, monkeypatch):
    monkeypatch.setattr(worker_module, "_SLOW_S", 0.05)
    made = []

    def make(receiver):
        worker = DeliveryWorker("phone", receiver, Outbox("phone", Store(tmp_path / "k.db")), calls.put)
        made.append(receiver)
        return worker

    yield make
    for receiver in made:
        receiver.released.set()


def is_done_after_a_turn(worker, calls):
    while not calls.empty():
        calls.get()()
    worker.send()
    return not worker.outbox


def test_it_is_given_up_and_tried_again(make_worker, calls, monkeypatch):
    monkeypatch.setattr(worker_module, "_GIVE_UP_S", 0.05)
    worker = make_worker(receiver := Receiver(hangs=1))
    worker.outbox.add(delivery := message_of(an_alarm()))
    wait_until(lambda: is_done_after_a_turn(worker, calls), "an empty outbox")
    assert receiver.calls[:2] == [delivery, delivery]


def test_a_reload_that_corrects_the_url_ends_the_wait(make_worker, calls):
    worker = make_worker(Receiver(hangs=1))
    worker.outbox.add(delivery := message_of(an_alarm()))
    worker.send()
    worker.redirect(corrected := Receiver())
    wait_until(lambda: is_done_after_a_turn(worker, calls), "an empty outbox")
    assert corrected.calls == [delivery]


def test_those_given_up_do_not_pile_up(make_worker, calls, monkeypatch):
    monkeypatch.setattr(worker_module, "_GIVE_UP_S", 0)
    monkeypatch.setattr(worker_module, "_MAX_GIVEN_UP", 2)
    worker = make_worker(receiver := Receiver(hangs=9))
    results = [worker.test(message_of(an_alarm())) for _ in range(9)]
    wait_until(lambda: is_done_after_a_turn(worker, calls) and results[-1].done(), "every result")
    causes = {each.result() for each in results}
    wait_until(lambda: len(receiver.calls) >= 2, "two calls")
    assert (causes, len(receiver.calls)) == ({"it does not answer"}, 2)


def test_an_idle_worker_has_no_thread(make_worker, calls):
    before = set(threading.enumerate())
    worker = make_worker(Receiver())
    worker.outbox.add(message_of(an_alarm()))
    wait_until(lambda: is_done_after_a_turn(worker, calls), "an empty outbox")
    wait_until(lambda: set(threading.enumerate()) <= before, "the attempt's thread to end")
