"""Adaptation by kernel nonlinear regression (Yin, Yang and Pan, 2008), which Hu compares against."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.adaptation import adapt
from kinwatch.inference.hmm.emissions import emissions_from
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments

_BARELY = 0.1  # a prior this weak yields the segment's own means, and leaves unvisited states alone


def adapt_by_knlr(general: Hmm, segment: Segments, rate: float = 0.5, stiffness: float = 1.0) -> Hmm:
    """Move each state's mean `rate` of the way to the segment's, as far as a smooth mapping allows."""
    arrays, own = general.emissions.arrays(), adapt(general, segment, _BARELY).emissions.arrays()
    key = "means" if "means" in arrays else "probabilities"
    moved = regress(arrays[key], (1 - rate) * arrays[key] + rate * own[key], stiffness)
    if key == "probabilities":  # the mean of a symbol's indicator, which regression can take below zero
        moved = np.maximum(moved, arrays[key] * (1 - rate) / 2 + 1e-12)
        moved /= moved.sum(axis=1, keepdims=True)
    return replace(general, emissions=emissions_from(arrays | {key: moved}))


def regress(means: Floats, targets: Floats, stiffness: float) -> Floats:
    """G W for the W that minimises |G W - targets|² + stiffness |W - W0|², where G W0 = means.

    Rows are states, and G is the RBF Gram matrix of the means. The solution needs no inverse of G,
    which is singular when two states are alike.
    """
    distances = squareform(pdist(means, "sqeuclidean"))
    gram = np.exp(-distances / (distances.mean() or 1.0))
    squared = gram @ gram
    return np.linalg.solve(squared + stiffness * np.eye(len(means)), squared @ targets + stiffness * means)
