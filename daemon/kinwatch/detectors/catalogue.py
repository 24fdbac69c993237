"""Which detector reads each model's scores."""

from collections.abc import Callable
from typing import Any

from kinwatch.config import Wearable
from kinwatch.detectors.wearable import WearableDetector

# By the name of the part, and in the order in which they see each window.
WEARABLE_DETECTORS: dict[str, Callable[[Wearable, Any], WearableDetector[Any]]] = {}
