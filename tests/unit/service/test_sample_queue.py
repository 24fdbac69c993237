"""The queue of samples before the real engine, on a simulated clock: what is given up, and in what order."""

import numpy as np
import pytest

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.engine.wearable import Backpressure
from kinwatch.models.part import ModelSet, ResidentModels
from kinwatch.service.incoming.receipts import Receipt
from kinwatch.service.incoming.samples import BEHIND_S, CALM_S, SampleQueue
from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.simulator.body import Body
from support.motion import START_S

BODY = Body()
REST_G = np.tile(np.float32([0, -1, 0]), (50, 1))
FALL_G = np.concatenate([BODY.walk(10), BODY.fall(), BODY.rest("on the floor", 10), BODY.shake(12)])


@pytest.fixture(scope="module")
def starter():
    return ModelLibrary().starter("waist").bundle.models


def config_of(ids):
    return Config(residents=tuple(Resident(id=id, wearables=(Wearable(name="w", topic=id),)) for id in ids))


def queue_for(ids, lost=None):
    queue = SampleQueue(({} if lost is None else lost).__setitem__)
    queue.follow(config_of(ids), 0.0)
    return queue


def engine_for(ids, models):
    own = dict.fromkeys(ids, ResidentModels({"w": ModelSet(models)}))
    return Engine(config_of(ids), own, Now(0, START_S))


def motion(resident, second, accel_g=REST_G):
    return Motion(resident, "w", Samples(second + np.arange(len(accel_g)) / 50, np.float32(accel_g), 50))


def seconds(accel_g, resident="ann"):
    return [motion(resident, at, accel_g[50 * at : 50 * at + 50]) for at in range(len(accel_g) // 50)]


def crowd(size):
    return [f"r{number}" for number in range(size)]


def test_a_sites_samples_are_gathered_but_not_those_that_decide_a_fall(starter):
    ids = ["ann", *crowd(499)]
    queue, engine, at_once, deciding = queue_for(ids), engine_for(["ann"], starter), [], []
    for second, each in enumerate(seconds(FALL_G[:1000])):
        queue.add(motion("r0", second), second)
        assert len(queue.take(second)) == 1
        queue.add(motion("r1", second), second + 0.01)
        queue.add(each, second + 0.01)
        taken = queue.take(second + 0.01)
        assert taken in ([], [each])
        at_once += [second] * len(taken)
        assert len(queue.take(second + 0.3)) == 2 - len(taken)
        changes = engine.step([each], Now(second, START_S + second))
        deciding += [second for alarm in changes if alarm.state == "suspected"]
        queue.note(changes)
    assert len(deciding) == 1
    assert {8, 9}.isdisjoint(at_once)  # walking
    assert set(range(deciding[0], 20)) <= set(at_once)  # and all that tells whether she gets up


def test_a_flooding_wearable_costs_another_nothing():
    queue = queue_for(["ann", "bob"], lost := {})
    for minute in range(300):
        queue.add(motion("bob", 60 * minute, np.tile(FALL_G[:1000], (3, 1))), 0.0)
    assert lost == {"bob": True}
    for second, each in enumerate(seconds(FALL_G)):
        queue.add(each, second)
        assert any(taken is each for taken in queue.take(second))
        assert not queue.backpressure(second).sheds_notices


def test_a_long_message_is_taken_in_pieces_and_none_is_lost():
    queue, accel_g, steps = queue_for(["ann"]), np.tile(FALL_G, (30, 1)), []
    queue.add(motion("ann", 0, accel_g), 0.0)
    while taken := queue.take(len(steps)):
        steps.append(np.concatenate([each.samples.accel_g for each in taken]))
    assert max(map(len, steps)) <= 50 * 360
    assert np.array_equal(np.concatenate(steps), np.float32(accel_g))


def test_overloaded_it_sheds_notices_then_quiet_samples_and_still_finds_a_fall(starter):
    ids = crowd(1200)
    queue, engine = queue_for(["ann", *ids], lost := {}), engine_for(["ann"], starter)
    falling = seconds(np.concatenate([BODY.walk(20), FALL_G[:1000]]))
    first_s, changes = {}, []
    for second, each in enumerate(falling):
        for one in (*(motion(id, second) for id in ids), each):
            queue.add(one, second)
        own = [one for one in queue.take(second) if one.resident == "ann"]  # a sixth of what is needed
        changes += engine.step(own, Now(second, START_S + second), queue.backpressure(second))
        if queue.backpressure(second).sheds_notices:
            first_s.setdefault("notices", second)
        if lost:
            first_s.setdefault("samples", second)
            assert not any(lost.values())
    assert BEHIND_S < first_s["notices"] < first_s["samples"] < 30
    unhindered = engine_for(["ann"], starter)
    expected = [
        alarm for at, each in enumerate(falling) for alarm in unhindered.step([each], Now(at, START_S + at))
    ]
    assert [(alarm.kind, alarm.state) for alarm in changes] == [("fall", "suspected")]
    suspected = next(alarm for alarm in expected if alarm.kind == "fall")
    assert changes[0].wall_s - suspected.wall_s <= 1  # her own backlog may take a second step

    while queue.take(40.0):
        pass
    assert queue.backpressure(40.0).sheds_notices
    assert not queue.backpressure(40.0 + CALM_S).sheds_notices


def test_without_notices_the_engine_finds_the_same_falls(starter):
    def kinds(backpressure):
        engine = engine_for(["ann"], starter)
        return [
            alarm.kind
            for at, each in enumerate(seconds(FALL_G))
            for alarm in engine.step([each], Now(at, START_S + at), backpressure)
        ], engine.status("ann").activity

    assert kinds(Backpressure())[0] == ["abnormal_motion", "fall"]
    assert kinds(Backpressure(sheds_notices=True)) == (["fall"], None)


@pytest.mark.parametrize("is_waiting", [False, True])
def test_a_wearable_whose_samples_wait_is_not_taken_for_silent(starter, is_waiting):
    engine, backpressure = engine_for(["ann"], starter), Backpressure({("ann", "w")} if is_waiting else ())
    engine.step([motion("ann", 0)], Now(0, START_S))
    changes = engine.step([], Now(7200, START_S + 7200), backpressure)
    assert any(alarm.kind == "sensor_silent" for alarm in changes) != is_waiting


def test_what_waits_for_a_resident_who_has_left_is_dropped():
    queue = queue_for(["ann", "bob"])
    for each in (*seconds(FALL_G, "ann"), motion("bob", 0)):
        queue.add(each, 0.0)
    queue.follow(config_of(["bob"]), 0.0)
    assert [each.resident for each in queue.take(0.0)] == ["bob"]


@pytest.mark.parametrize(
    ("wearables", "minutes", "was_queued", "is_flood"),
    [(1000, 9, False, False), (1000, 11, False, True), (1000, 60, True, False), (2, 120, False, False)],
)
def test_a_site_knows_a_flood_early_but_takes_no_backlog_for_one(wearables, minutes, was_queued, is_flood):
    lost = {}
    queue = queue_for(crowd(wearables), lost)
    for second in range(60 * minutes):
        queue.add(motion("r0", second), 0.0, Receipt("r0", second, None, was_queued=was_queued))
    queue.add(motion("r0", 60 * minutes), 0.0)
    assert lost == ({"r0": True} if is_flood else {})
