"""What comes of a real fall when other motion is joined on after it, and of a device that is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from kinwatch.domain.arrays import Floats
from kinwatch.models.part import Models
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.datasets.wearables import Trial
from kinwatch_training.evaluation.falls_trials import Count, count, times_of
from kinwatch_training.fall.examples import hardest_impact
from kinwatch_training.fall.simulation import Mishap, simulate_mishap
from kinwatch_training.fitting.augment import random_device
from kinwatch_training.recordings import WearableRecording
from kinwatch_training.replay import replay_wearable

_LENGTH = 60 * RATE_HZ
_SETTLED = RATE_HZ // 5  # samples that give a posture
_SENSOR_NOISE_G = 0.005


@dataclass(frozen=True)
class Aftermath:
    """The motion that is joined on after a recorded fall, and when it begins."""

    motion: Literal["stillness", "perfect stillness", "turning over", "walking", "no data"]
    after_s: float | None = None  # from the impact; None is when the trial ends

    @property
    def name(self) -> str:
        return self.motion if self.after_s is None else f"{self.motion} from {self.after_s:g} s"


AFTERMATHS = (
    Aftermath("stillness"),
    Aftermath("turning over"),
    Aftermath("walking"),
    Aftermath("perfect stillness", 1),
    Aftermath("turning over", 1),
    Aftermath("walking", 2),
    Aftermath("no data", 1),
    Aftermath("no data", 0.3),
)


@dataclass(frozen=True)
class LaterMotion:
    """Recorded walking and turning over, at RATE_HZ, to join on after a fall."""

    walking_g: Floats
    turning_g: Floats


@dataclass(frozen=True)
class AlarmCounts:
    """How many cases were suspected as falls, and how many of those became alarms."""

    suspected: Count
    raised: Count  # of those suspected


def count_aftermath(
    falls: Sequence[Trial], aftermath: Aftermath, later: LaterMotion, models: Models, rng: np.random.Generator
) -> AlarmCounts:
    cases = [follow(fall.recording.accel_g, aftermath, later, rng) for fall in falls]
    return _count_alarms(cases, models)


def count_mishaps(
    everyday: Sequence[Trial], mishap: Mishap, models: Models, rng: np.random.Generator
) -> AlarmCounts:
    """One mishap after the first seconds of each trial, each on another device."""
    carried = [trial.recording.accel_g[: 3 * RATE_HZ] for trial in everyday]
    cases = [simulate_mishap(mishap, carried_g, random_device(rng), rng, rest_s=40) for carried_g in carried]
    return _count_alarms(cases, models)


def follow(
    fall_g: Floats, aftermath: Aftermath, later: LaterMotion, rng: np.random.Generator
) -> WearableRecording:
    """A fall at RATE_HZ, then a minute of its aftermath."""
    if aftermath.after_s is not None:
        fall_g = fall_g[: hardest_impact(fall_g) + round(aftermath.after_s * RATE_HZ)]
    lying_g = fall_g[-_SETTLED:].mean(axis=0)
    match aftermath.motion:
        case "stillness":
            later_g = lying_g + rng.normal(0, _SENSOR_NOISE_G, (_LENGTH, 3))
        case "perfect stillness":
            later_g = np.tile(lying_g / np.linalg.norm(lying_g), (_LENGTH, 1))
        case "turning over":
            turn, _ = Rotation.align_vectors(lying_g, later.turning_g[:_SETTLED].mean(axis=0))
            later_g = _to_and_fro(later.turning_g) @ turn.as_matrix().T
        case "walking":
            later_g = _to_and_fro(later.walking_g)
        case "no data":
            later_g = np.empty((0, 3))
    accel_g = np.concatenate([fall_g, later_g], dtype=np.float32)
    return WearableRecording(np.arange(len(accel_g)) / RATE_HZ, accel_g)


def _to_and_fro(accel_g: Floats) -> Floats:
    """Played forwards and backwards in turn, so that the joins make no jolt."""
    return np.pad(accel_g, ((0, _LENGTH), (0, 0)), mode="reflect")[:_LENGTH]


def _count_alarms(cases: Sequence[WearableRecording], models: Models) -> AlarmCounts:
    replays = [replay_wearable(case, models).alarms for case in cases]
    suspected = [alarms for alarms in replays if len(times_of(alarms, "suspected"))]
    raised = [len(times_of(alarms, "raised")) > 0 for alarms in suspected]
    return AlarmCounts((len(suspected), len(replays)), count(raised))
