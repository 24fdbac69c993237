"""An HMM with a set number of states, by the same sampler, so that only the learned number differs."""

import numpy as np

from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments
from kinwatch_training.hdp_hmm.beam import count_moves, draw_slices, first_steps
from kinwatch_training.hdp_hmm.chains import Segmentation
from kinwatch_training.hdp_hmm.paths import draw_path
from kinwatch_training.hdp_hmm.priors import EmissionPrior, draw_dirichlet


def sample_finite_hmm(
    segments: Segments, prior: EmissionPrior, states: int, sweeps: int, seed: int = 0
) -> Hmm:
    rng = np.random.default_rng(seed)
    values, begins = segments.values[segments.real], first_steps(segments)
    path = prior.first_path(values, states, rng)
    for _ in range(sweeps):
        rows = draw_dirichlet(count_moves(path, begins, states) + 1.0, rng)
        log_likelihoods = prior.draw(values, path, states, rng).log_likelihoods(values)
        path = draw_path(rows, log_likelihoods, draw_slices(rows, path, begins, rng), begins, rng)
    return Segmentation(segments, path, states, prior).freeze()
