"""A destination whose answer never ends, as one that trickles outlasts a socket's timeout."""

import threading

import pytest

from kinwatch.config.destinations import DestinationTable
from kinwatch.service.calls import CallQueue
from kinwatch.service.delivery import worker as courier_module
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.service.delivery.worker import DeliveryWorker
from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store
from support.mosquitto import PATIENCE_S, wait_until
from support.outputs import an_alarm, word_of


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
def inbox():
    return CallQueue()


@pytest.fixture
def make_courier(tmp_path, inbox, monkeypatch):
    monkeypatch.setattr(courier_module, "_SLOW_S", 0.05)
    made = []

    def make(receiver):
        courier = DeliveryWorker("phone", receiver, Outbox("phone", Store(tmp_path / "kinwatch.db")), inbox)
        made.append((courier, receiver))
        return courier

    yield make
    for courier, receiver in made:
        receiver.released.set()
        courier.retire()


def is_done_after_a_turn(courier, inbox):
    inbox.run(0)
    courier.collect(Transaction())
    courier.send()
    return not courier.outbox


def test_it_is_given_up_and_tried_again(make_courier, inbox, monkeypatch):
    monkeypatch.setattr(courier_module, "_GIVE_UP_S", 0)
    courier = make_courier(receiver := Receiver(hangs=1))
    courier.outbox.add(delivery := word_of(an_alarm()), Transaction())
    wait_until(lambda: is_done_after_a_turn(courier, inbox), "an empty outbox")
    assert receiver.calls[:2] == [delivery, delivery]


def test_a_reload_that_mends_the_url_ends_the_wait(make_courier, inbox):
    courier = make_courier(Receiver(hangs=1))
    courier.outbox.add(delivery := word_of(an_alarm()), Transaction())
    courier.send()
    courier.redirect(mended := Receiver())
    wait_until(lambda: is_done_after_a_turn(courier, inbox), "an empty outbox")
    assert mended.calls == [delivery]


def test_those_given_up_do_not_pile_up(make_courier, monkeypatch):
    monkeypatch.setattr(courier_module, "_GIVE_UP_S", 0)
    monkeypatch.setattr(courier_module, "_MAX_GIVEN_UP", 2)
    courier = make_courier(receiver := Receiver(hangs=9))
    causes = {courier.test(word_of(an_alarm())).result(PATIENCE_S) for _ in range(9)}
    wait_until(lambda: len(receiver.calls) >= 2, "two calls")
    assert (causes, len(receiver.calls)) == ({"it does not answer"}, 2)
