"""A mark silences its own type of abnormal activity, and nothing else."""

import numpy as np
import pytest

from kinwatch.config import Resident, Wearable
from kinwatch.detectors.anomaly_types import AnomalyType, AnomalyTypes
from kinwatch.detectors.routine.model import RoutineModel
from kinwatch.domain.readings import MarkCommand
from kinwatch.models.part import ResidentModels
from kinwatch.storage.model_library import ModelLibrary
from kinwatch.text.language import ENGLISH
from kinwatch_training.routine.personal import fit_routine
from kinwatch_training.simulator.body import Body
from support.lived_home import LONDON, PENDANT, LivedHome
from support.routines import NAMES, notices, ordinary_days, recorded


def test_what_follows_on_shaking_that_is_marked_as_normal_is_still_noticed():
    models = ModelLibrary().for_resident(Resident(id="ann", wearables=(Wearable(**PENDANT),)))
    home, body = LivedHome(models=models, wearables=[PENDANT]), Body()
    home.wear(body.shake(15))
    home.step(MarkCommand("ann", "1", True))
    home.wait(6)
    home.wear(body.shake(30))
    assert len(home.alarms("abnormal_motion")) == 1
    home.wear(np.random.default_rng(0).normal([0, -1, 0], 2, (500, 3)))
    assert "hard movement" in ENGLISH.say(home.alarms("abnormal_motion")[1].reason)
    for accel_g in (body.shake(30), body.fall(), body.rest("on the floor", 45)):
        home.wear(accel_g)
    assert home.alarms("fall")


@pytest.fixture(scope="module")
def routine():
    return ResidentModels(
        home={"routine": RoutineModel(fit_routine(recorded(ordinary_days(range(7))), LONDON).part)}
    )


@pytest.mark.parametrize(
    ("is_marked", "sensor", "at", "count"),
    [
        (True, "kitchen", "02:30", 1),
        (False, "kitchen", "02:30", 2),
        (True, "hall", "02:00", 2),
        (True, "kitchen", "04:00", 2),
    ],
)
def test_a_mark_on_the_routine_covers_one_place_at_about_one_time(routine, is_marked, sensor, at, count):
    home = LivedHome("2026-03-20 02:00", routine, sensors=NAMES)
    home.potter(30, every_min=1)
    home.wait(30)
    (first,) = notices(home.changes)
    home.step(MarkCommand("ann", first.id, is_marked))
    home.wait_until(f"2026-03-21 {at}")
    home.potter(55, every_min=0.25, sensor=sensor)
    home.wait(30)
    assert len(notices(home.changes)) == count


def test_old_types_make_room_but_a_marked_one_never_does():
    anomaly_types = AnomalyTypes()
    for wall_s in range(100):
        anomaly_types.record(
            AnomalyType("abnormal_motion", "pendant", "", None, is_normal=wall_s == 0), wall_s
        )
    assert [each.number for each in anomaly_types.state.types] == [1, *range(85, 101)]
