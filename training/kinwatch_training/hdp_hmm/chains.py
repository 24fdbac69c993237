"""Several chains side by side, and the finite model that is frozen from the best."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.models.hmm.filtering import log_likelihood
from kinwatch.models.hmm.model import Hmm, Segments
from kinwatch_training.hdp_hmm.beam import BeamChain, Sweeps, count_moves, first_steps
from kinwatch_training.hdp_hmm.concentrations import Hyperpriors
from kinwatch_training.hdp_hmm.priors import EmissionPrior
from kinwatch_training.progress import Progress, quietly

_MIN_STEPS = 3  # a state with fewer is one that the sampler was only trying out


@dataclass(frozen=True)
class Sampling:
    """The settings of the sampler."""

    hyperpriors: Hyperpriors = Hyperpriors()  # noqa: RUF009  (frozen)
    chains: int = 2
    sweeps: int = 150
    first_states: int = 20  # a chain sheds a state far sooner than it finds a new one
    max_states: int = 24  # of the frozen model, which a Pi must run


@dataclass(frozen=True)
class Segmentation:
    """A state for every step of some segments: the last sample of a chain."""

    segments: Segments
    path: Ints  # the segments' steps, end to end
    states: int
    prior: EmissionPrior
    sweeps: tuple[Sweeps, ...] = ()  # of every chain, also those that lost

    def freeze(self, chosen: Bools | None = None) -> Hmm:
        """The model that the `chosen` segments imply; by default, all of them."""
        chosen = np.ones(len(self.segments), bool) if chosen is None else chosen
        segments, path = self.segments[chosen], self.path[np.repeat(chosen, self.segments.lengths)]
        moves = count_moves(path, first_steps(segments), self.states)
        # Each row borrows one move from the states' popularity, so that no transition is impossible.
        rows = moves + _normalised(moves.sum(axis=0) + 1.0)
        emissions = self.prior.estimate(segments.values[segments.real], path, self.states)
        return Hmm(_normalised(rows[-1]), _normalised(rows[:-1]), emissions)


def sample_hdp_hmm(
    segments: Segments, prior: EmissionPrior, sampling: Sampling, seed: int = 0, progress: Progress = quietly
) -> Segmentation:
    """The likeliest chain's last sample. Samples are not averaged, since their states' numbers permute."""
    chains = [
        BeamChain(segments, prior, sampling.hyperpriors, sampling.first_states, rng)
        for rng in np.random.default_rng(seed).spawn(sampling.chains)
    ]

    def run(chain: BeamChain) -> Segmentation:
        for sweep in range(sampling.sweeps):
            chain.sweep()
            if chain is chains[0]:
                progress("Learning the states", (sweep + 1) / sampling.sweeps)
        return _pruned(Segmentation(segments, chain.path, chain.states, prior), sampling.max_states)

    threads = min(len(chains), cpu_count())
    with threadpool_limits(1):  # BLAS's own threads would only fight the chains for the cores
        samples: list[Segmentation] = Parallel(threads, backend="threading")(map(delayed(run), chains))
    best = max(samples, key=lambda sample: log_likelihood(sample.freeze(), segments).sum())
    return replace(best, sweeps=tuple(chain.sweeps for chain in chains))


def _pruned(sample: Segmentation, max_states: int) -> Segmentation:
    """Keep the most used states, and give each step of the others to the likeliest of those."""
    steps = np.bincount(sample.path)
    kept = np.argsort(-steps, kind="stable")[: np.clip((steps >= _MIN_STEPS).sum(), 1, max_states)]
    values = sample.segments.values[sample.segments.real]
    fits = sample.freeze().emissions.log_likelihoods(values)[:, kept] + np.log(steps[kept])
    fits[sample.path[:, None] == kept] = np.inf
    return Segmentation(sample.segments, fits.argmax(axis=1), len(kept), sample.prior)


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
