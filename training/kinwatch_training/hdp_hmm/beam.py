"""One chain of the beam sampler (Van Gael, Saatci, Teh and Ghahramani, 2008)."""

from typing import TypeAlias

import numpy as np

from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.models.hmm.model import Segments
from kinwatch_training.hdp_hmm.concentrations import Concentrations, Hyperpriors, resample_hierarchy
from kinwatch_training.hdp_hmm.paths import draw_path
from kinwatch_training.hdp_hmm.priors import EmissionPrior, draw_dirichlet

_GROWTH = 12  # states drawn at a time; those that no slice reaches change nothing
_MAX_REPRESENTED = 128  # bounds a sweep's time and memory, whatever the data

# After each sweep: the states in use, and the mean log-likelihood of a step given its state.
Sweeps: TypeAlias = list[tuple[int, float]]


class BeamChain:
    """One chain. A slice under each step's transition leaves only finitely many states within reach."""

    def __init__(
        self,
        segments: Segments,
        prior: EmissionPrior,
        hyperpriors: Hyperpriors,
        first_states: int,
        rng: np.random.Generator,
    ) -> None:
        self.values = segments.values[segments.real]
        self._begins = first_steps(segments)
        self._prior, self._hyperpriors, self._rng = prior, hyperpriors, rng
        self.concentrations = Concentrations.expected(hyperpriors)
        used, path = np.unique(prior.first_path(self.values, first_states, rng), return_inverse=True)
        self.path: Ints = path
        # How popular each state is in all rows. The last entry stands for all the unused states.
        self.weights: Floats = np.full(len(used) + 1, 1 / (len(used) + 1))
        self.sweeps: Sweeps = []

    @property
    def states(self) -> int:
        return len(self.weights) - 1

    def sweep(self) -> None:
        rng = self._rng
        posterior = self.concentrations.row_priors(self.weights, self.states)
        posterior[:, :-1] += count_moves(self.path, self._begins, self.states)
        rows = draw_dirichlet(posterior, rng)
        slices = draw_slices(rows, self.path, self._begins, rng)
        lowest = slices.min()
        while rows[:, -1].max() > lowest and self.states < _MAX_REPRESENTED:
            rows = self._add_states(rows)

        log_likelihoods = self._prior.draw(self.values, self.path, self.states, rng).log_likelihoods(
            self.values
        )
        path = draw_path(np.ascontiguousarray(rows[:, :-1]), log_likelihoods, slices, self._begins, rng)
        is_used = np.bincount(path, minlength=self.states) > 0
        self.path = (np.cumsum(is_used) - 1)[path]
        self.sweeps.append((int(is_used.sum()), float(log_likelihoods[np.arange(len(path)), path].mean())))

        moves = count_moves(self.path, self._begins, int(is_used.sum()))
        self.concentrations, posterior = resample_hierarchy(
            moves, self.weights[:-1][is_used], self.concentrations, self._hyperpriors, rng
        )
        self.weights = draw_dirichlet(posterior, rng)

    def _add_states(self, rows: Floats) -> Floats:
        """Break more states off the unused mass, in the shared weights and in every row."""
        rng, old = self._rng, self.states
        breaks = draw_dirichlet(np.tile([1, self.concentrations.gamma], (_GROWTH, 1)), rng)
        pieces = np.append(breaks[:, 0], 1) * np.append(1, breaks[:, 1].cumprod())
        self.weights = np.append(self.weights[:-1], self.weights[-1] * pieces)
        priors = self.concentrations.row_priors(self.weights, self.states)
        shares = draw_dirichlet(priors[[*range(old), -1], old:], rng)
        rows = np.hstack([rows[:, :-1], rows[:, -1:] * shares])
        return np.vstack([rows[:-1], draw_dirichlet(priors[old:-1], rng), rows[-1]])


def first_steps(segments: Segments) -> Bools:
    """Which of the segments' observations, laid end to end, begin a segment."""
    begins: Bools = np.nonzero(segments.real)[1] == 0
    return begins


def count_moves(path: Ints, begins: Bools, states: int) -> Ints:
    """(states + 1, states) transitions, with starts in the last row."""
    cells = _origins(path, begins) % (states + 1) * states + path
    return np.bincount(cells, minlength=(states + 1) * states).reshape(states + 1, states)


def draw_slices(rows: Floats, path: Ints, begins: Bools, rng: np.random.Generator) -> Floats:
    """For each step, a level under the probability of the transition that the path takes there."""
    slices: Floats = rows[_origins(path, begins), path] * rng.random(len(path))
    return slices


def _origins(path: Ints, begins: Bools) -> Ints:
    return np.where(begins, -1, np.roll(path, 1))
