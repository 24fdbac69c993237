import numpy as np
import pytest

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import BrokerLink, Motion
from kinwatch.domain.time import HOUR_S, Now
from kinwatch.engine import Engine
from kinwatch.models.part import ModelSet, ResidentModels
from kinwatch.storage.model_library import ModelLibrary
from kinwatch.text.language import ENGLISH
from kinwatch_training.replay import replay_wearable
from kinwatch_training.simulator.body import Body
from support.motion import START_S, recorded


def alarms_of(kind, *pieces_g, models=None):
    recording = recorded(*pieces_g)
    return [alarm for alarm in replay_wearable(recording, models or {}).alarms if kind in (None, alarm.kind)]


def flat(hours, gravity_g=(0, 0, 1), noise_g=0.008, seed=0):
    noisy_g = np.random.default_rng(seed).normal(gravity_g, noise_g, (int(hours * HOUR_S * 50), 3))
    return np.round(noisy_g * 64) / 64


@pytest.mark.parametrize("noise_g", [0, 0.012])
def test_a_wearable_on_a_table_is_not_worn_until_it_moves_again(noise_g):
    knock_g = np.tile([[0, 0, 1.5], [0, 0, 0.5]], (5, 1))
    table_g = [flat(3.2, noise_g=noise_g), knock_g, flat(0.2, noise_g=noise_g)]
    raised, resolved = alarms_of("not_worn", Body().walk(30), *table_g, Body().walk(30))
    assert (raised.state, raised.severity, resolved.state) == ("raised", "maintenance", "resolved")
    assert (raised.wall_s - START_S) / HOUR_S == pytest.approx(3, abs=0.02)
    assert (resolved.wall_s - START_S) / HOUR_S == pytest.approx(3.41, abs=0.01)


def test_a_sleeper_who_only_turns_over_is_wearing_it():
    assert alarms_of("not_worn", flat(2.5), flat(2.5, (0, 0.7, 0.7))) == []


def test_a_sleeper_who_only_breathes_is_wearing_it():
    assert alarms_of("not_worn", Body().rest("lying", 3.5 * HOUR_S)) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda accel_g: accel_g * 9.81, "m/s²"),
        (lambda accel_g: accel_g * 256, "raw counts"),
        (lambda accel_g: accel_g - accel_g.mean(axis=0), "gravity removed"),
    ],
)
def test_other_units_are_named_and_raise_nothing_else(spoil, cause):
    models = ModelLibrary().starter("waist").bundle.models
    raised, resolved = alarms_of(None, spoil(Body().walk(40)), Body().walk(60), models=models)
    assert (raised.kind, raised.severity, resolved.state) == ("monitor_fault", "urgent", "resolved")
    assert cause in ENGLISH.say(raised.reason)


class Wearing:
    def __init__(self, *names):
        wearables = tuple(Wearable(name=name, topic=name) for name in names)
        models = ResidentModels({name: ModelSet({}) for name in names})
        self.engine = Engine(
            Config(residents=(Resident(id="r", wearables=wearables),)), {"r": models}, Now(0, 0)
        )
        self.walk_g = Body().walk(3)[50:100]

    def step(self, at_s, *names, battery=None):
        samples = Samples(at_s + np.arange(50) / 50, self.walk_g, 50)
        alarms = self.engine.step([Motion("r", name, samples, battery) for name in names], Now(at_s, at_s))
        return [(alarm.kind, alarm.state, alarm.severity) for alarm in alarms]


def test_a_wearable_that_never_sent_is_silent_and_that_is_urgent_when_it_is_all_there_is():
    wearing = Wearing("pendant")
    assert wearing.step(0) + wearing.step(1199) == []
    assert wearing.step(1201) + wearing.step(2000) == [("sensor_silent", "raised", "urgent")]
    assert wearing.step(2001, "pendant") == [("sensor_silent", "resolved", "urgent")]


def test_a_lost_broker_is_one_alarm_however_long_the_wearable_is_silent():
    wearing = Wearing("pendant")
    wearing.engine.step([BrokerLink("r", up=False)], Now(0, 0))
    alarms = [alarm for at_s in range(10, 3000, 10) for alarm in wearing.step(at_s)]
    assert alarms == [("sensor_silent", "raised", "urgent")]


def test_one_silent_wearable_of_two_is_maintenance():
    wearing = Wearing("pendant", "watch")
    alarms = [alarm for at_s in range(1300) for alarm in wearing.step(at_s, "watch")]
    assert alarms == [("sensor_silent", "raised", "maintenance")]


def test_a_wavering_battery_gives_one_alarm_that_ends_when_it_is_charged():
    wearing = Wearing("pendant")
    levels = [40, 16, 15, 17, 14, None, 19, 13, 60]
    states = [
        [state for _, state, _ in wearing.step(at_s, "pendant", battery=level)]
        for at_s, level in enumerate(levels)
    ]
    assert states == [[], [], ["raised"], [], [], [], [], [], ["resolved"]]
