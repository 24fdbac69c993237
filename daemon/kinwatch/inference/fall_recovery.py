"""Signs that a person who fell is on their feet again. Only looked for after a fall, one window at a time."""

import math

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.fall_impacts import length
from kinwatch.inference.windows import RATE_HZ

STEPS_SPAN = 3 * RATE_HZ  # samples
_FFT_LENGTH = 256
_PACE_HZ = np.fft.rfftfreq(_FFT_LENGTH, 1 / RATE_HZ)
_STEPPING = (_PACE_HZ > 1.1) & (_PACE_HZ < 3.5)
_BODILY = _PACE_HZ < 5
_LAGS = np.arange(round(0.28 * RATE_HZ), round(1.32 * RATE_HZ))  # from a quick step to a slow stride

_MIN_BOUNCE_G = 0.04
_MIN_SHARE_AT_PACE = 0.25
_MIN_REGULARITY = 0.45
_MAX_SWAY_DEG = 25.0


def shows_steps(accel_g: Floats) -> bool:
    """Whether STEPS_SPAN samples bounce evenly at a walker's pace, in a steady posture.

    Turning over and straining to get up are uneven, and change the posture.
    """
    size_g = length(accel_g)
    power = np.abs(np.fft.rfft(size_g - size_g.mean(), _FFT_LENGTH)) ** 2
    at_pace = power[_STEPPING].sum()
    bounce_g = math.sqrt(2 * at_pace / (_FFT_LENGTH * STEPS_SPAN))
    if bounce_g < _MIN_BOUNCE_G or at_pace < _MIN_SHARE_AT_PACE * power.sum():
        return False
    echo = np.fft.irfft(power * _BODILY)
    regularity = (echo[_LAGS] / (1 - _LAGS / STEPS_SPAN)).max() / echo[0]
    early_g, late_g = accel_g.reshape(2, -1, 3).mean(axis=1)
    return bool(regularity > _MIN_REGULARITY) and angle_deg(early_g, late_g) < _MAX_SWAY_DEG


def angle_deg(first: Floats, second: Floats) -> float:
    return math.degrees(math.atan2(length(np.cross(first, second)), first @ second))
