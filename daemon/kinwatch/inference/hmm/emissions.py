"""What a state emits: vectors of motion features, or a home's sensor events."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.segments import Observations


class Emissions(Protocol):
    """`occupancy` is the probability of each state at each step, and zero for padding."""

    def log_likelihoods(self, values: Observations) -> Floats:
        """(..., states), for observations in an array of any shape."""

    def fisher_scores(self, values: Observations, occupancy: Floats) -> Floats:
        """(n, parameters): the gradient of each segment's log-likelihood. `occupancy`: (n, steps, states)."""

    def adapted(self, values: Observations, occupancy: Floats, strength: float) -> Self:
        """The MAP estimate from one segment, where each state's present self counts as `strength` steps."""

    def arrays(self) -> dict[str, Floats]:
        """What `emissions_from` needs."""


@dataclass(frozen=True)
class Gaussian:
    """Features that are independent, given the state."""

    means: Floats  # (states, features)
    deviations: Floats

    def log_likelihoods(self, values: Observations) -> Floats:
        weights, constant = self._quadratic
        result: Floats = _with_squares(values) @ weights
        result += constant
        return result

    def fisher_scores(self, values: Observations, occupancy: Floats) -> Floats:
        """With respect to each mean, in units of its deviation, then to each log deviation."""
        steps, first, second = self._moments(values, occupancy)
        scores = np.concatenate([first / self.deviations, second / self.deviations**2 - steps], axis=1)
        return scores.reshape(len(values), 2 * self.means.size)

    def adapted(self, values: Observations, occupancy: Floats, strength: float) -> "Gaussian":
        steps, first, second = self._moments(values, occupancy)
        shift = first / (steps + strength)
        variances = (strength * self.deviations**2 + second) / (steps + strength) - shift**2
        return Gaussian(self.means + shift, np.sqrt(variances))

    def arrays(self) -> dict[str, Floats]:
        return {"means": self.means, "deviations": self.deviations}

    def _moments(self, values: Observations, occupancy: Floats) -> tuple[Floats, Floats, Floats]:
        """The steps spent in each state, and the sums of offsets from its mean and of their squares."""
        steps = occupancy.sum(axis=-2)[..., None]
        raw = occupancy.swapaxes(-1, -2) @ _with_squares(values)
        sums, squares = raw[..., : values.shape[-1]], raw[..., values.shape[-1] :]
        first = sums - steps * self.means
        return steps, first, squares - (sums + first) * self.means

    @cached_property
    def _quadratic(self) -> tuple[Floats, Floats]:
        """The log density as a linear function of the values and their squares."""
        precisions = self.deviations**-2
        constant = -0.5 * (self.means**2 * precisions + np.log(2 * np.pi / precisions)).sum(axis=1)
        return np.vstack([(self.means * precisions).T, -0.5 * precisions.T]), constant


@dataclass(frozen=True)
class Discrete:
    """One symbol a step, numbered from zero."""

    probabilities: Floats  # (states, symbols), none of them zero

    def log_likelihoods(self, values: Observations) -> Floats:
        result: Floats = np.log(self.probabilities).T[values]
        return result

    def fisher_scores(self, values: Observations, occupancy: Floats) -> Floats:
        """With respect to each symbol's logit in each state."""
        counts = self._counts(values, occupancy)
        scores: Floats = counts - self.probabilities * counts.sum(axis=-1, keepdims=True)
        return scores.reshape(len(values), self.probabilities.size)

    def adapted(self, values: Observations, occupancy: Floats, strength: float) -> "Discrete":
        counts = self._counts(values, occupancy) + strength * self.probabilities
        return Discrete(counts / counts.sum(axis=1, keepdims=True))

    def arrays(self) -> dict[str, Floats]:
        return {"probabilities": self.probabilities}

    def _counts(self, values: Observations, occupancy: Floats) -> Floats:
        counts: Floats = occupancy.swapaxes(-1, -2) @ np.eye(self.probabilities.shape[1])[values]
        return counts


def emissions_from(arrays: dict[str, Floats]) -> Emissions:
    if "probabilities" in arrays:
        return Discrete(arrays["probabilities"])
    return Gaussian(arrays["means"], arrays["deviations"])


def _with_squares(values: Observations) -> Floats:
    return np.concatenate([values, np.square(values, dtype=np.float64)], axis=-1)
