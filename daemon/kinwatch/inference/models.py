"""Which class runs each part of a bundle."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from kinwatch.inference.abnormal import AbnormalMotionModel
from kinwatch.inference.activity import ActivityModel
from kinwatch.inference.fall import FallModel
from kinwatch.inference.inactivity import InactivityModel
from kinwatch.inference.part import HomeModel, Part, WindowModel
from kinwatch.inference.routine import RoutineModel
from kinwatch.inference.wearer import WearerModel

Models: TypeAlias = dict[str, WindowModel]  # by the name of the part
HomeModels: TypeAlias = dict[str, HomeModel]

# A part that is not named here is data for training, such as the cohort.
WINDOW_MODELS: dict[str, Callable[[Part], WindowModel]] = {
    "fall": FallModel,
    "activity": ActivityModel,
    "abnormal": AbnormalMotionModel,
    "wearer": WearerModel,
}
HOME_MODELS: dict[str, Callable[[Part], HomeModel]] = {
    "inactivity": InactivityModel,
    "routine": RoutineModel,
}


@dataclass(frozen=True)
class ModelSet:
    """The models of one wearable."""

    models: Models
    # Names the files they came from: what a detector remembers under one model means nothing under another.
    digest: str = ""


@dataclass(frozen=True)
class ResidentModels:
    wearables: dict[str, ModelSet] = field(default_factory=dict)  # by name
    home: HomeModels = field(default_factory=dict)
    home_digest: str = ""
