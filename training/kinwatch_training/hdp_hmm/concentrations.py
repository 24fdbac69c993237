"""The hierarchy above the transition rows: table counts and concentrations (Teh 2006, Fox 2011)."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from kinwatch.domain.arrays import Floats, Ints

GammaPrior: TypeAlias = tuple[float, float]  # shape and rate
_ROUNDS = 5  # of the auxiliary-variable update, which mixes quickly


@dataclass(frozen=True)
class Hyperpriors:
    """The priors over the concentrations."""

    row: GammaPrior = (1.0, 1.0)  # alpha + kappa: how closely each row follows the shared weights
    top: GammaPrior = (2.0, 1.0)  # gamma: how readily there are more states
    # Beta prior on kappa / (alpha + kappa), the extra chance of staying. None is Hu's model.
    sticky: tuple[float, float] | None = None


@dataclass(frozen=True)
class Concentrations:
    """The HDP's concentrations: `alpha` of each row, `kappa` of staying, `gamma` of the shared weights."""

    alpha: float
    kappa: float
    gamma: float

    @staticmethod
    def expected(priors: Hyperpriors) -> "Concentrations":
        row = priors.row[0] / priors.row[1]
        stay = priors.sticky[0] / sum(priors.sticky) if priors.sticky else 0.0
        return Concentrations(row * (1 - stay), row * stay, priors.top[0] / priors.top[1])

    def row_priors(self, weights: Floats, states: int) -> Floats:
        """(states + 1, len(weights)) Dirichlet weights. The last row starts a sequence and is not sticky."""
        priors = np.tile(self.alpha * weights, (states + 1, 1))
        priors[range(states), range(states)] += self.kappa
        priors[-1] = (self.alpha + self.kappa) * weights
        return priors


def resample_hierarchy(
    moves: Ints, weights: Floats, old: Concentrations, priors: Hyperpriors, rng: np.random.Generator
) -> tuple[Concentrations, Floats]:
    """New concentrations, and the Dirichlet posterior of the shared weights with the unused mass last.

    `moves` counts transitions, (states + 1, states), with the start row last.
    """
    states = len(weights)
    tables = draw_tables(moves, old.row_priors(weights, states), rng)
    # Tables that are owed to stickiness say nothing about the shared weights.
    overrides = rng.binomial(tables.diagonal(), old.kappa / (old.kappa + old.alpha * weights))
    dishes = np.maximum(tables.sum(axis=0) - overrides, 1)

    row = draw_concentration(old.alpha + old.kappa, moves.sum(axis=1), tables.sum(), priors.row, rng)
    gamma = draw_concentration(old.gamma, dishes.sum(keepdims=True), states, priors.top, rng)
    stay = 0.0
    if priors.sticky:
        stayed = overrides.sum()
        stay = rng.beta(priors.sticky[0] + stayed, priors.sticky[1] + tables[:-1].sum() - stayed)
    return Concentrations(row * (1 - stay), row * stay, gamma), np.append(dishes, gamma)


def draw_tables(customers: Ints, concentrations: Floats, rng: np.random.Generator) -> Ints:
    """For each cell, how many tables its customers fill in a Chinese restaurant."""
    counts = customers.ravel()
    cells = np.repeat(np.arange(len(counts)), counts)
    already_seated = np.arange(len(cells)) - (np.cumsum(counts) - counts)[cells]
    weights = concentrations.ravel()[cells]
    opens_table = rng.random(len(cells)) * (weights + already_seated) <= weights
    return np.bincount(cells[opens_table], minlength=len(counts)).reshape(customers.shape)


def draw_concentration(
    value: float, customers: Ints, tables: int, prior: GammaPrior, rng: np.random.Generator
) -> float:
    """The concentration that restaurants with these `customers`, and `tables` in all, have in common."""
    customers = customers[customers > 0]
    for _ in range(_ROUNDS):
        fractions = rng.beta(value + 1, customers)
        flips = rng.random(len(customers)) < customers / (customers + value)
        value = rng.gamma(prior[0] + tables - flips.sum(), 1 / (prior[1] - np.log(fractions).sum()))
    return value
