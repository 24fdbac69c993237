"""Silences as they are remembered: one row of small whole numbers for each, so that weeks fit in 50 kB."""

from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinwatch.arrays import Floats

Silences: TypeAlias = NDArray[np.uint16]  # (n, len(Column)), oldest first

STEP_MIN = 30  # limits are multiples of this, and one shorter silence is kept for each such span of them
LONGEST_MIN = 24 * 60  # a longer silence is a trip or a fault, and no part of anyone's day
MOST_SILENCES = 2000  # about two months
TEMPO_SCALE = 1000


class Column(IntEnum):
    DAY = 0  # local days since 1970
    MINUTE = 1  # of the local day, when it began
    LENGTH_MIN = 2
    ENDED = 3  # 0 if it was cut short by an alarm or a prompt: it would have lasted at least this long
    PLACE = 4  # a hash of the room's name
    DOOR = 5  # 1 if an exit door was used just before the last activity, 2 if it was the last activity
    IN_BED = 6
    WORN = 7
    # How busy the home had been, in thousandths, with a memory of this long.
    BUSY_10_MIN = 8
    BUSY_HOUR = 9
    BUSY_4_HOURS = 10
    BUSY_DAY = 11
    RESTED = 12  # how much of the last half day or so went in silences of over an hour


def no_silences() -> Silences:
    return np.empty((0, len(Column)), np.uint16)


def days_covered(silences: Silences) -> float:
    return float(np.maximum(silences[:, Column.LENGTH_MIN], STEP_MIN).sum()) / (24 * 60)


def active_hours(silences: Silences) -> Floats:
    """How much active time each stands for, and so how likely an emergency is to begin as it began."""
    return np.clip(silences[:, Column.LENGTH_MIN], STEP_MIN, 60) / 60


def join(history: Silences, own: Silences) -> Silences:
    """The newest of both. A day that both have seen counts once."""
    earlier = history[~np.isin(history[:, Column.DAY], own[:, Column.DAY])]
    return np.concatenate([earlier, own])[-MOST_SILENCES:]
