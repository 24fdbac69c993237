"""Lets samples pass only when gravity shows that they are in g."""

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.inputs.units import UnitFault, lengths, unit_fault
from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.timing import TimedSample

_FIRST_LOOK_S = 3.0
_CLOSE_LOOK_S = 11.0  # long enough for `unit_fault` to be sure
_STILL = 0.03  # the spread of each axis, as a share of the pull, or of 1 g if gravity was removed
_AT_REST_G = (0.7, 1.4)  # wide enough for a cheap sensor, but not for a range that is out by a factor of two

_SETTINGS = {
    UnitFault.METRES_PER_S2: ("is in m/s², not g", 'set `unit = "m/s2"`'),
    UnitFault.MILLI_G: ("is in milli-g, not g", 'set `unit = "mg"`'),
    UnitFault.COUNTS: ("is not in g", "set `unit` to what the device reads at rest"),
}


class UnitsGate:
    """Holds a connection's first samples until their unit is checked. Later ones are checked afterwards."""

    def __init__(self, *, has_unit_key: bool) -> None:
        self._has_unit_key = has_unit_key
        self._unjudged: list[TimedSample] = []
        self._is_open = False
        self._was_in_g: bool | None = None  # the last verdict, on whichever connection

    def admit(self, samples: list[TimedSample], period_s: float | None) -> list[TimedSample]:
        self._unjudged += samples
        look_s = _CLOSE_LOOK_S if self._is_open or self._was_in_g is False else _FIRST_LOOK_S
        if period_s is None or len(self._unjudged) * period_s < look_s:
            return samples if self._is_open else []
        judged, self._unjudged = self._unjudged, []
        was_open, self._is_open, self._was_in_g = self._is_open, False, False
        accel = np.array([sample.accel_g for sample in judged])
        if not was_open or _is_still(accel):  # hard exercise can hide gravity for a while
            self._judge(accel, 1 / period_s)
        self._is_open = self._was_in_g = True
        return samples if was_open else judged

    def close(self) -> list[TimedSample]:
        """Called as a connection ends. If it was too short to judge, the last verdict holds for it."""
        held = self._unjudged if self._was_in_g and not self._is_open else []
        self._unjudged, self._is_open = [], False
        return held

    def _judge(self, accel: Floats, rate_hz: float) -> None:
        size = float(np.median(lengths(accel)))
        fault = unit_fault(accel, rate_hz)
        if _is_still(accel) and 0.2 < size < 5 and not _AT_REST_G[0] < size < _AT_REST_G[1]:
            fault = UnitFault.COUNTS
        if fault is None:
            return
        cause, remedy = _SETTINGS.get(fault) or fault.value.split("; ")
        if not self._has_unit_key:
            remedy = "check `driver`, and give the device its factory settings with its maker's app"
        raise DeviceError(f"its acceleration {cause} (gravity reads {size:.3g}), so it is withheld", remedy)


def _is_still(accel: Floats) -> bool:
    return bool(accel.std(axis=0).max() < _STILL * max(float(np.median(lengths(accel))), 1.0))
