import numpy as np
import pytest

from kinwatch.models.hmm.filtering import log_likelihood
from kinwatch_training.papers.hu import adapt_by_knlr, regress
from support.hmms import KINDS, draw_segments, random_hmm

MEANS, TARGETS = np.random.default_rng(0).normal(size=(2, 4, 3))


def test_a_stiff_mapping_keeps_the_means_and_a_slack_one_meets_the_targets():
    assert regress(MEANS, TARGETS, 1e9) == pytest.approx(MEANS, abs=1e-6)
    assert regress(MEANS, TARGETS, 1e-9) == pytest.approx(TARGETS, abs=1e-6)


def test_the_closed_form_is_the_least_squares_solution():
    distances = np.square(MEANS[:, None] - MEANS).sum(axis=2)
    gram = np.exp(-distances / distances.mean())
    stacked = np.vstack([gram, 2 * np.eye(4)]), np.vstack([TARGETS, 2 * np.linalg.solve(gram, MEANS)])
    assert regress(MEANS, TARGETS, 4) == pytest.approx(gram @ np.linalg.lstsq(*stacked)[0])


def test_states_that_are_alike_do_no_harm():
    assert regress(np.ones((3, 2)), np.ones((3, 2)), 1) == pytest.approx(1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_adapted_model_favours_its_segment(kind):
    rng = np.random.default_rng(1)
    general, segment = random_hmm(kind, rng), draw_segments(random_hmm(kind, rng), [30], rng)
    assert log_likelihood(adapt_by_knlr(general, segment), segment) > log_likelihood(general, segment)
