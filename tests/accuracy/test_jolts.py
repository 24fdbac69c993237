"""The inbox's guess at which samples decide a fall, against the fall model on real recordings."""

import numpy as np
import pytest

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.inputs.wearable import even_samples
from kinwatch.models.part import ModelSet, ResidentModels
from kinwatch.service.incoming.samples import Jolts
from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.datasets.wearables import load_people
from support.motion import START_S

CONFIG = Config(residents=(Resident(id="ann", wearables=(Wearable(name="w", topic="ann"),)),))


def seconds(accel_g):
    starts = range(len(accel_g) // 50)
    return [Motion("ann", "w", even_samples(at, 50, accel_g[50 * at : 50 * at + 50])) for at in starts]


@pytest.mark.parametrize(("data_set", "position"), [("sisfall", "waist"), ("weda", "wrist")])
def test_the_message_that_decides_a_real_fall_is_nearly_always_hurried(data_dir, data_set, position):
    models, hurried = {"fall": ModelLibrary().starter(position).bundle.models["fall"]}, []
    for trial in load_people(data_dir, data_set)[0].trials:
        engine = Engine(CONFIG, {"ann": ResidentModels({"w": ModelSet(models)})}, Now(0, START_S))
        jolts = Jolts()
        for second, each in enumerate(seconds(trial.recording.accel_g) if trial.label == "fall" else ()):
            is_hurried = jolts.may_decide_a_fall(each.samples)
            if engine.step([each], Now(second, START_S + second)):
                hurried.append(is_hurried)
                break
    assert len(hurried) >= 10
    assert np.mean(hurried) >= 0.95
