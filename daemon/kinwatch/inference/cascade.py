"""Hu's first two phases, for any emissions: segments to Fisher scores to a one-class SVM's distance."""

from dataclasses import dataclass

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.graph import Graph
from kinwatch.inference.hmm.fisher import fisher_scores
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments
from kinwatch.inference.part import Part

REACH = 3.0  # the SVM sees no point further out than this, where its kernel would round to zero


@dataclass(frozen=True)
class Whitening:
    """Fisher scores to the SVM's few dimensions, where nearly all ordinary segments lie within 1."""

    centre: Floats  # (parameters,)
    scale: Floats  # (parameters,)
    basis: Floats  # (parameters, dimensions - 1), orthonormal

    def apply(self, scores: Floats) -> tuple[Floats, Floats]:
        """The points, and how far each was pulled in to lie within REACH."""
        scaled = np.subtract(scores, self.centre, dtype=self.centre.dtype)
        scaled /= self.scale
        squared = np.vecdot(scaled, scaled)
        within = scaled @ self.basis
        # What is new lies mostly outside the basis, so the length of the rest is the last dimension.
        rest = np.sqrt(np.maximum(squared - np.vecdot(within, within), 0))
        length = np.sqrt(squared) + 1e-12
        # A variance's score grows with the square of a deviation. The root makes the tail a usual one.
        radius = np.sqrt(length)
        points = (
            np.concatenate([within, rest[:, None]], axis=1) * (np.minimum(radius, REACH) / length)[:, None]
        )
        return points, np.maximum(radius - REACH, 0)


class Cascade:
    """Reads the part that `fit_cascade` writes."""

    def __init__(self, part: Part) -> None:
        arrays: dict[str, Floats] = {name: array.astype(np.float64) for name, array in part.arrays.items()}
        self.hmm = Hmm.from_arrays(arrays)
        self._whitening = Whitening(  # in the precision of the SVM that follows
            *(arrays[name].astype(np.float32) for name in ("centre", "scale", "basis"))
        )
        self._svm = Graph(part.graphs["svm"])
        self._gamma, self._offset, self._mass = (
            float(part.settings[key]) for key in ("gamma", "offset", "mass")
        )

    def score(self, segments: Segments) -> Floats:
        """(n,): higher is stranger, without limit."""
        if not len(segments):
            return np.empty(0)
        points, beyond = self._whitening.apply(fisher_scores(self.hmm, segments))
        decisions = self._svm.run(points, "scores").ravel().astype(np.float64)
        # Undo the kernel's exponential, which leaves a distance from the support vectors.
        closeness = np.minimum((decisions + self._offset) / self._mass, 1)
        result: Floats = np.sqrt(-np.log(closeness) / self._gamma) + beyond
        return result
