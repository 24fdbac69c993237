"""The engine's CPU time for each second of one wearable's data, with every detector on."""

import argparse
import time
from pathlib import Path

from material import START_S, daily_life

from kinwatch.clock import Now
from kinwatch.config import Config, Resident, Wearable
from kinwatch.engine import Engine
from kinwatch.inference.bundle import Bundle
from kinwatch.inference.models import ModelSet, ResidentModels
from kinwatch.inputs.readings import Motion, Samples
from kinwatch.service.model_files import ModelLibrary
from kinwatch_training.train import Trained

_SECONDS = 60
_WARM_UP_S = 6


def cpu_ms(models_of, count, motion):
    ids = [f"r{number}" for number in range(count)]
    config = Config(residents=tuple(Resident(id=id, wearables=(Wearable(name="w", topic=id),)) for id in ids))
    engine = Engine(config, {id: ResidentModels({"w": ModelSet(models_of())}) for id in ids}, Now(0, START_S))
    stride, spent_s = (len(motion.times_s) - 50 * _SECONDS) // count, 0.0
    for second in range(_SECONDS):
        rows = [slice(at, at + 50) for at in range(50 * second, 50 * second + count * stride, stride)]
        readings = [
            Motion(id, "w", Samples(motion.times_s[row], motion.accel_g[row], 50))
            for id, row in zip(ids, rows, strict=True)
        ]
        start_s = time.process_time()
        engine.step(readings, Now(second + 1, START_S + second + 1))
        spent_s += (time.process_time() - start_s) * (second >= _WARM_UP_S)
    return 1000 * spent_s / count / (_SECONDS - _WARM_UP_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    motion = daily_life(parser.parse_args().data_dir, 3600)
    starter = ModelLibrary().starter("pocket").bundle.models
    trained = Trained()
    trained.fit_wearable([motion], "pocket")
    personal = starter | Bundle("pocket", trained.parts).models
    cases = {
        "the starter models": lambda: starter,
        "one trained bundle": lambda: personal,
        "a trained bundle each": lambda: starter | Bundle("pocket", trained.parts).models,
    }
    for name, models_of in cases.items():
        print(f"100 wearables on {name}: {cpu_ms(models_of, 100, motion):.3f} ms")
    print(f"1 wearable on a trained bundle: {cpu_ms(lambda: personal, 1, motion):.3f} ms")


if __name__ == "__main__":
    main()
