import numpy as np
import pytest

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.inputs.wearable import even_samples
from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.simulator.body import Body

WRONG_STAMPS = {
    "milliseconds since boot": lambda elapsed_s: 50_000 + 1000 * elapsed_s,
    "a constant": lambda elapsed_s: 0.0,
    "whole seconds": np.floor,
}


def live(accel_g, batch, stamp, is_lost=lambda index: False):
    """The alarms, with each message arriving as its last sample is taken."""
    resident = Resident(id="ann", wearables=(Wearable(name="pendant", topic="p", position="waist"),))
    engine = Engine(
        Config(residents=(resident,)), {"ann": ModelLibrary().for_resident(resident)}, Now(0, 1.7e9)
    )
    alarms = []
    for index, start in enumerate(range(0, len(accel_g), batch)):
        samples = even_samples(stamp(start / 50), 50, accel_g[start : start + batch])
        now_s = (start + batch) / 50
        readings = [] if is_lost(index) else [Motion("ann", "pendant", samples)]
        alarms += engine.step(readings, Now(now_s, 1.7e9 + now_s))
    return [(alarm.kind, alarm.state) for alarm in alarms if alarm.kind != "abnormal_motion"]


def walk_and_fall():
    body = Body()
    return np.vstack([body.walk(20), body.fall(), body.rest("on the floor", 40)])


@pytest.mark.parametrize("batch", [10, 25, 50])
@pytest.mark.parametrize("stamps", WRONG_STAMPS)
def test_a_fall_is_raised_whatever_the_stamps_say(stamps, batch):
    assert live(walk_and_fall(), batch, WRONG_STAMPS[stamps]) == [("fall", "suspected"), ("fall", "raised")]


def test_stamps_that_recover_are_believed_again():
    def stamp(elapsed_s):
        return 0.0 if elapsed_s < 8 else 1.7e9 + elapsed_s

    assert live(walk_and_fall(), 25, stamp) == [("fall", "suspected"), ("fall", "raised")]


def test_lost_messages_are_not_counted_over_but_raise_a_fault_that_ends_with_them():
    alarms = live(Body().walk(300), 50, float, is_lost=lambda index: index < 120 and index % 2)
    assert alarms == [("monitor_fault", "raised"), ("monitor_fault", "resolved")]


def test_a_lost_message_now_and_then_is_no_fault():
    assert live(Body().walk(300), 50, float, is_lost=lambda index: index % 10 == 9) == []
