"""An engine with many residents, each at another place in one recording, on a simulated clock."""

import time

import numpy as np
from material import START_S

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.models.part import ModelSet, ResidentModels

WARM_UP_S = 6  # until windows are full

_SECOND_S = np.arange(50) / 50


class Ward:
    def __init__(self, models, accel_g):
        """`models` has those of each resident's one wearable."""
        self.ids = [f"r{number}" for number in range(len(models))]
        residents = tuple(Resident(id=id, wearables=(Wearable(name="w", topic=id),)) for id in self.ids)
        own = {id: ResidentModels({"w": ModelSet(each)}) for id, each in zip(self.ids, models, strict=True)}
        self.engine = Engine(Config(residents=residents), own, Now(0, START_S))
        self.elapsed_s = 0
        self._seconds_g = accel_g.reshape(-1, 50, 3)

    def place(self, number, second):
        """Which second of the recording a resident sends."""
        return (number * len(self._seconds_g) // len(self.ids) + second) % len(self._seconds_g)

    def live(self, seconds, steps_hz=1):
        """The engine's CPU time for each wearable-second, in ms. Messages are spread over the steps."""
        spent_s = 0.0
        for second in range(self.elapsed_s, self.elapsed_s + seconds):
            times_s = START_S + second + _SECOND_S
            readings = [
                Motion(
                    id, "w", Samples(times_s.copy(), self._seconds_g[self.place(number, second)].copy(), 50)
                )
                for number, id in enumerate(self.ids)
            ]
            start_s = time.process_time()
            for step in range(steps_hz):
                now_s = second + 1 + step / steps_hz
                self.engine.step(readings[step::steps_hz], Now(now_s, START_S + now_s))
            spent_s += time.process_time() - start_s
        self.elapsed_s += seconds
        return 1000 * spent_s / seconds / len(self.ids)
