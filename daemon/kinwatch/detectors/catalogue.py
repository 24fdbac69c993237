"""Every detector that the engine runs."""

from collections.abc import Callable
from typing import Any

from kinwatch.config import Wearable
from kinwatch.detectors.abnormal import AbnormalMotionDetector
from kinwatch.detectors.activity import ActivityDetector
from kinwatch.detectors.buttons import ButtonsDetector
from kinwatch.detectors.drift import DriftDetector
from kinwatch.detectors.fall import FallDetector
from kinwatch.detectors.home import HomeDetector
from kinwatch.detectors.inactivity import InactivityDetector
from kinwatch.detectors.modes import ModeDetector
from kinwatch.detectors.routine import RoutineDetector
from kinwatch.detectors.rules import RulesDetector
from kinwatch.detectors.wearable import WearableDetector
from kinwatch.detectors.wearer import WearerDetector
from kinwatch.detectors.whereabouts import WhereaboutsDetector

# By the name of the part, and in the order in which they see each window.
WEARABLE_DETECTORS: dict[str, Callable[[Wearable, Any], WearableDetector[Any]]] = {
    "fall": FallDetector,
    "activity": lambda wearable, model: ActivityDetector(wearable.name, model.labels, model.votes),
    "abnormal": lambda wearable, model: AbnormalMotionDetector(wearable.name, model.second_chance),
    "wearer": lambda wearable, model: WearerDetector(wearable.name, model.test),
}

# By the name under which each is saved, and in the order in which they see each event.
HOME_DETECTORS: dict[str, type[HomeDetector[Any]]] = {
    "whereabouts": WhereaboutsDetector,
    "mode": ModeDetector,
    "buttons": ButtonsDetector,
    "rules": RulesDetector,
    "inactivity": InactivityDetector,
    "routine": RoutineDetector,
    "drift": DriftDetector,
}
