"""Names for array types, and a wearable's samples. Shapes are given where the arrays are used."""

from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[np.str_]


class Samples(msgspec.Struct, frozen=True):
    """At least one sample, in order of time."""

    times_s: Floats  # (n,) float64, on the device's clock, which may have any origin
    accel_g: Floats  # (n, 3) float32, with gravity
    rate_hz: float
