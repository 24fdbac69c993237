"""Fisher scores: how each parameter would have to move to explain a segment better."""

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.filtering import smooth
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments


def fisher_scores(hmm: Hmm, segments: Segments) -> Floats:
    """(n, parameters): the gradient of the log-likelihood, by start logits, transition logits, emissions."""
    posterior = smooth(hmm, segments)
    transitions = posterior.moves - hmm.transitions * np.einsum("nij->ni", posterior.moves)[:, :, None]
    return np.concatenate(
        [
            posterior.occupancy[:, 0] - hmm.start,
            transitions.reshape(len(segments), hmm.transitions.size),
            hmm.emissions.fisher_scores(segments.values, posterior.occupancy),
        ],
        axis=1,
    )
