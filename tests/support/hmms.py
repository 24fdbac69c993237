"""Small hidden Markov models, and sequences drawn from them."""

import numpy as np

from kinwatch.models.hmm.model import Discrete, Gaussian, Hmm, Segments

KINDS = ("gaussian", "discrete")


def random_hmm(kind, rng, states=3):
    emissions = Discrete(rng.dirichlet(np.ones(4), states))
    if kind == "gaussian":
        emissions = Gaussian(rng.normal(0, 2, (states, 2)), rng.uniform(0.5, 1.5, (states, 2)))
    return Hmm(rng.dirichlet(np.ones(states)), rng.dirichlet(np.ones(states), states), emissions)


def draw(hmm, steps, rng):
    """A path of states, and what it emitted."""
    path = [rng.choice(hmm.states, p=hmm.start)]
    for _ in range(steps - 1):
        path.append(rng.choice(hmm.states, p=hmm.transitions[path[-1]]))
    if isinstance(hmm.emissions, Gaussian):
        return np.array(path), rng.normal(hmm.emissions.means[path], hmm.emissions.deviations[path])
    below = hmm.emissions.probabilities[path].cumsum(axis=1)[:, :-1] < rng.random((steps, 1))
    return np.array(path), below.sum(axis=1)


def draw_segments(hmm, lengths, rng):
    return Segments.padded([draw(hmm, length, rng)[1] for length in lengths])
