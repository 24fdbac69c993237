"""The silences that have been learned, and the limits that follow from them."""

import zlib

import msgspec
import numpy as np

from kinwatch.config.inactivity import Inactivity
from kinwatch.inference.inactivity import InactivityModel, Limits, Terms, learn_limits
from kinwatch.inference.inactivity_silences import MOST_SILENCES, Silences, days_covered, join, no_silences


class LearnedSilences(msgspec.Struct):
    """The Pi's own silences are kept apart from a bundle's, so that they outlive it."""

    silences: np.ndarray = msgspec.field(default_factory=no_silences)
    fresh: np.ndarray = msgspec.field(default_factory=no_silences)
    limits: Limits | None = None
    fitted_to: int | None = None  # a checksum of the bundle's part and the terms


class LearnedLimits:
    def __init__(self, learned: LearnedSilences, model: InactivityModel, config: Inactivity) -> None:
        self._learned, self._model = learned, model
        self._terms = Terms(config.false_alarms_per_week, config.min_limit_h, config.max_limit_h)
        given = model.silences.tobytes() + model.prior.tobytes() + msgspec.msgpack.encode(self._terms)
        self._checksum = zlib.crc32(given)
        self._trusted = len(learned.fresh)
        self._count_days()

    @property
    def limits(self) -> Limits | None:
        learned = self._learned
        if learned.fitted_to != self._checksum:
            # Marked first: should the fit fail, the limits from before stay in force.
            learned.fitted_to = self._checksum
            silences = join(self._model.silences, learned.silences)
            learned.limits = learn_limits(silences, self._model.prior, self._terms)
        return learned.limits

    def add(self, silence: Silences) -> None:
        """The limits follow once a day at first, and every fifth day once there is little to add."""
        learned = self._learned
        learned.fresh = np.concatenate([learned.fresh, silence])
        if days_covered(learned.fresh) >= min(max(self.days / 5, 1), 5):
            learned.silences = np.concatenate([learned.silences, learned.fresh])[-MOST_SILENCES:]
            learned.fresh, learned.fitted_to, self._trusted = no_silences(), None, 0
        self._count_days()

    def doubt_hours(self) -> None:
        """The clock has been set, so what was added since the start has the wrong hours."""
        self._learned.fresh = self._learned.fresh[: self._trusted]
        self._count_days()

    def _count_days(self) -> None:
        own = np.concatenate([self._learned.silences, self._learned.fresh])
        self.days = days_covered(join(self._model.silences, own))
