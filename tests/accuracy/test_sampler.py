"""Long runs of the sampler on sequences from known models."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from kinwatch.models.hmm.model import Discrete, Gaussian, Hmm, Segments
from kinwatch_training.hdp_hmm.beam import BeamChain
from kinwatch_training.hdp_hmm.chains import Sampling, sample_hdp_hmm
from kinwatch_training.hdp_hmm.concentrations import Hyperpriors
from kinwatch_training.hdp_hmm.priors import DiscretePrior, GaussianPrior
from kinwatch_training.papers.hu import sample_finite_hmm
from support.hmms import draw

EVEN = np.full(4, 0.25)
NEXT = np.roll(np.eye(4), 1, axis=1)
BRANCHING = (NEXT + NEXT @ NEXT) / 2
THREE_OF_EIGHT = np.eye(8)[[[0, 6, 7], [0, 1, 2], [2, 3, 4], [4, 5, 6]]].mean(axis=1)
CYCLIC_SYMBOLS = np.array([[0, 3, 3], [4, 1, 1], [3, 0, 3], [2, 2, 2]]) / 6
FOUR_MEANS = Gaussian(np.array([[-4.0], [2], [-1], [3]]), np.full((4, 1), 0.5**0.5))
STAYING = Hmm(EVEN, 0.96 * np.eye(4) + 0.01, Gaussian(np.array([[-6.0], [-2], [2], [6]]), np.ones((4, 1))))


def prior_for(hmm, values):
    if isinstance(hmm.emissions, Gaussian):
        return GaussianPrior.around(values, np.array([0.01]))
    return DiscretePrior(hmm.emissions.probabilities.shape[1])


def label_error(truth, path):
    shared = np.histogram2d(truth, path, [np.arange(5), np.arange(path.max() + 2)])[0]
    return 1 - shared[linear_sum_assignment(-shared)].sum() / len(truth)


@pytest.mark.parametrize(
    ("hmm", "steps", "hyperpriors", "sweeps", "most_error"),
    [
        (Hmm(EVEN, BRANCHING, Discrete(THREE_OF_EIGHT)), 500, Hyperpriors((4, 2), (3, 6)), 500, 0.25),
        (Hmm(EVEN, BRANCHING, FOUR_MEANS), 1000, Hyperpriors((4, 2), (3, 6)), 400, 0.15),
        (Hmm(EVEN, 0.99 * NEXT + 0.01 * np.eye(4), Discrete(CYCLIC_SYMBOLS)), 800, Hyperpriors(), 600, 0.2),
        (STAYING, 1000, Hyperpriors((10, 1), sticky=(10, 1)), 200, 0.1),
    ],
    ids=["branching", "gaussian", "cyclic", "sticky"],
)
def test_four_known_states_are_recovered_from_twenty(hmm, steps, hyperpriors, sweeps, most_error):
    found = []
    for seed in range(3):
        truth, values = draw(hmm, steps, np.random.default_rng(seed))
        sampling = Sampling(hyperpriors, chains=1, sweeps=sweeps, first_states=20)
        path = sample_hdp_hmm(Segments.whole(values[None]), prior_for(hmm, values), sampling, seed).path
        found.append((np.sum(np.bincount(path) > 0.02 * steps), label_error(truth, path)))
    states, error = np.median(found, axis=0)
    assert 4 <= states <= 6
    assert error < most_error


def test_new_states_are_found_from_one():
    truth, values = draw(STAYING, 600, np.random.default_rng(0))
    sampling = Sampling(sweeps=300, first_states=1)
    sample = sample_hdp_hmm(Segments.whole(values[None]), prior_for(STAYING, values), sampling)
    assert label_error(truth, sample.path) < 0.1


def test_a_finite_model_finds_the_means_and_the_stickiness():
    _, values = draw(STAYING, 1500, np.random.default_rng(0))
    hmm = sample_finite_hmm(Segments.whole(values[None]), prior_for(STAYING, values), 4, sweeps=200)
    assert np.sort(hmm.emissions.means, axis=0) == pytest.approx(STAYING.emissions.means, abs=0.3)
    assert hmm.transitions.diagonal().min() > 0.9


def test_chains_in_threads_give_the_same_sample_for_a_seed():
    _, values = draw(STAYING, 200, np.random.default_rng(0))
    arguments = Segments.whole(values[None]), prior_for(STAYING, values), Sampling(chains=3, sweeps=10)
    first, again, other = (sample_hdp_hmm(*arguments, seed).path.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("sticky", [None, (2.0, 3.0)])
def test_data_that_says_nothing_leaves_the_concentrations_at_their_priors(sticky):
    """With one symbol the posterior is the prior, which a fault in any step of the sweep would shift."""
    segments, hyperpriors = Segments.whole(np.zeros((2, 5), int)), Hyperpriors((4, 2), (3, 3), sticky)
    chain = BeamChain(segments, DiscretePrior(1), hyperpriors, 2, np.random.default_rng(0))
    drawn = []
    for _ in range(2500):
        chain.sweep()
        now = chain.concentrations
        drawn.append((now.alpha + now.kappa, now.gamma, now.kappa / (now.alpha + now.kappa)))
    assert np.mean(drawn, axis=0) == pytest.approx([2, 1, 0.4 if sticky else 0], rel=0.07)
