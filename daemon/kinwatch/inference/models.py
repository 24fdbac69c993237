"""Which class runs each part of a bundle."""

from collections.abc import Callable
from typing import TypeAlias

from kinwatch.inference.part import Part, WindowModel

Models: TypeAlias = dict[str, WindowModel]  # by the name of the part

# A part that is not named here is data for training, such as the cohort.
WINDOW_MODELS: dict[str, Callable[[Part], WindowModel]] = {}
