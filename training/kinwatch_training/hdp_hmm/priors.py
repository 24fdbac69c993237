"""Conjugate priors over emissions. `values` holds one observation a row, and `path` the state of each."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.cluster import kmeans_plusplus

from kinwatch.domain.arrays import Floats, Ints
from kinwatch.models.hmm.model import Discrete, Emissions, Gaussian, Observations

_TINY = 1e-300  # a Gamma draw of small shape can underflow to zero


class EmissionPrior(Protocol):
    """A prior over each state's emissions. A state that `path` never visits gets the prior itself."""

    def first_path(self, values: Observations, states: int, rng: np.random.Generator) -> Ints:
        """Somewhere for a chain to start."""

    def draw(self, values: Observations, path: Ints, states: int, rng: np.random.Generator) -> Emissions:
        """A sample from the posterior."""

    def estimate(self, values: Observations, path: Ints, states: int) -> Emissions:
        """The centre of the posterior."""


@dataclass(frozen=True)
class GaussianPrior:
    """A normal-inverse-gamma prior for each feature."""

    centre: Floats  # (features,)
    spread: Floats  # of all the data
    resolution: Floats  # no state is narrower, or a constant signal would collapse its variance
    mean_steps: float = 0.25  # how many observations the prior is worth, for a mean
    variance_steps: float = 4.0

    @staticmethod
    def around(values: Observations, resolution: Floats) -> "GaussianPrior":
        return GaussianPrior(values.mean(axis=0), np.hypot(values.std(axis=0), resolution), resolution)

    def first_path(self, values: Observations, states: int, rng: np.random.Generator) -> Ints:
        """The nearest of some scattered observations: from random labels, all states would begin alike."""
        count, seed = min(states, len(values)), rng.integers(2**32)
        seeds = values[kmeans_plusplus(values / self.spread, count, random_state=seed)[1]]
        around_seeds = Gaussian(seeds, np.broadcast_to(self.spread, seeds.shape))
        path: Ints = around_seeds.log_likelihoods(values).argmax(axis=1)
        return path

    def draw(self, values: Observations, path: Ints, states: int, rng: np.random.Generator) -> Gaussian:
        steps, means, scatter = self._posterior(values, path, states)
        deviations = np.sqrt(scatter / rng.chisquare(steps + self.variance_steps, scatter.shape))
        return Gaussian(rng.normal(means, deviations / np.sqrt(steps + self.mean_steps)), deviations)

    def estimate(self, values: Observations, path: Ints, states: int) -> Gaussian:
        steps, means, scatter = self._posterior(values, path, states)
        return Gaussian(means, np.sqrt(scatter / (steps + self.variance_steps)))

    def _posterior(self, values: Observations, path: Ints, states: int) -> tuple[Floats, Floats, Floats]:
        steps = np.bincount(path, minlength=states)[:, None].astype(float)
        offsets = (values - self.centre).T
        sums = np.column_stack([np.bincount(path, feature, states) for feature in offsets])
        squares = np.column_stack([np.bincount(path, feature**2, states) for feature in offsets])
        shifts = sums / (steps + self.mean_steps)
        # With this much prior scatter, the means of new states are spread as the data is.
        prior_scatter = self.variance_steps * self.mean_steps * self.spread**2
        scatter = prior_scatter + squares - sums * shifts + (steps + self.variance_steps) * self.resolution**2
        return steps, self.centre + shifts, scatter


@dataclass(frozen=True)
class DiscretePrior:
    """A symmetric Dirichlet prior over symbols."""

    symbols: int
    concentration: float = 0.3

    def first_path(self, values: Observations, states: int, rng: np.random.Generator) -> Ints:
        return rng.integers(states, size=len(values))

    def draw(self, values: Observations, path: Ints, states: int, rng: np.random.Generator) -> Discrete:
        return Discrete(draw_dirichlet(self._posterior(values, path, states), rng))

    def estimate(self, values: Observations, path: Ints, states: int) -> Discrete:
        counts = self._posterior(values, path, states)
        return Discrete(counts / counts.sum(axis=1, keepdims=True))

    def _posterior(self, values: Observations, path: Ints, states: int) -> Floats:
        counts = np.bincount(path * self.symbols + values, minlength=states * self.symbols)
        return counts.reshape(states, self.symbols) + self.concentration


def draw_dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """One draw for each row, in log space, since the weights of unused states are minute."""
    weights = np.maximum(weights, _TINY)
    logs = np.log(rng.gamma(weights + 1)) - rng.exponential(size=weights.shape) / weights
    shares = np.maximum(np.exp(logs - logs.max(axis=-1, keepdims=True)), _TINY)
    result: Floats = shares / shares.sum(axis=-1, keepdims=True)
    return result
