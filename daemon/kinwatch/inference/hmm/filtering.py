"""The forward filter, and the backward pass that turns it into a posterior."""

from dataclasses import dataclass

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments


class ForwardFilter:
    """Follows `count` streams at once, one observation at a time, in constant memory."""

    def __init__(self, hmm: Hmm, count: int = 1) -> None:
        self._transitions = hmm.transitions
        self.predicted: Floats = np.broadcast_to(hmm.start, (count, hmm.states))  # the next step's state
        self.log_likelihood: Floats = np.zeros(count)  # of all that each stream has shown

    def step(self, log_likelihoods: Floats) -> Floats:
        """From each state's log-likelihood of the new observation to its probability: (count, states)."""
        best = log_likelihoods.max(axis=1, keepdims=True)  # or a wild observation would underflow in all
        joint = self.predicted * np.exp(log_likelihoods - best)
        evidence = joint.sum(axis=1, keepdims=True)
        filtered: Floats = joint / evidence
        self.log_likelihood = self.log_likelihood + (best + np.log(evidence))[:, 0]
        self.predicted = filtered @ self._transitions
        return filtered


@dataclass(frozen=True)
class Posterior:
    log_likelihood: Floats  # (n,)
    occupancy: Floats  # (n, steps, states); zero for padding
    moves: Floats  # (n, from, to): the expected number of each transition


def log_likelihood(hmm: Hmm, segments: Segments) -> Floats:
    """(n,): of each whole segment."""
    forward = ForwardFilter(hmm, len(segments))
    for step in _by_step(hmm, segments):
        forward.step(step)
    return forward.log_likelihood


def smooth(hmm: Hmm, segments: Segments) -> Posterior:
    table = _by_step(hmm, segments)
    forward = ForwardFilter(hmm, len(segments))
    filtered, predicted = np.empty_like(table), np.empty_like(table)
    for step, row in enumerate(table):
        predicted[step] = forward.predicted
        filtered[step] = forward.step(row)

    occupancy = filtered.copy()
    for step in range(len(table) - 1, 0, -1):
        occupancy[step - 1] *= (occupancy[step] / predicted[step]) @ hmm.transitions.T
    occupancy *= segments.real.T[..., None]
    pairs = filtered[:-1].transpose(1, 2, 0) @ (occupancy[1:] / predicted[1:]).transpose(1, 0, 2)
    return Posterior(forward.log_likelihood, occupancy.transpose(1, 0, 2), pairs * hmm.transitions)


def _by_step(hmm: Hmm, segments: Segments) -> Floats:
    """(steps, n, states) log-likelihoods. Padding is equally likely in every state, so it says nothing."""
    return hmm.emissions.log_likelihoods(segments.values.swapaxes(0, 1)) * segments.real.T[..., None]
