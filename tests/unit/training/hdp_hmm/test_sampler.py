from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from kinwatch_training.hdp_hmm.beam import count_moves, draw_slices
from kinwatch_training.hdp_hmm.concentrations import draw_concentration, draw_tables
from kinwatch_training.hdp_hmm.paths import draw_path


def test_slices_and_paths_leave_the_exact_posterior_unchanged():
    rng = np.random.default_rng(0)
    rows, likelihoods = rng.dirichlet([3, 3], 3), rng.uniform(0.2, 1, (4, 2))
    begins = np.array([True, False, True, False])
    exact = {
        (a, b, c, d): rows[[2, a, 2, c], [a, b, c, d]].prod() * likelihoods[range(4), [a, b, c, d]].prod()
        for a, b, c, d in product(range(2), repeat=4)
    }
    path, seen = np.zeros(4, int), Counter()
    for _ in range(15_000):
        path = draw_path(rows, np.log(likelihoods), draw_slices(rows, path, begins, rng), begins, rng)
        seen[tuple(path)] += 1 / 15_000
    for each, weight in exact.items():
        assert seen[each] == pytest.approx(weight / sum(exact.values()), abs=0.015)


def test_moves_are_never_counted_across_sequences():
    moves = count_moves(np.array([0, 1, 1, 0, 0]), np.array([True, False, False, True, False]), 2)
    assert moves.tolist() == [[1, 1], [0, 1], [2, 0]]


def test_table_counts_have_their_known_mean():
    customers, concentrations = np.tile([0, 1, 30], (3000, 1)), np.tile([1.0, 1e-200, 2.5], (3000, 1))
    tables = draw_tables(customers, concentrations, np.random.default_rng(0))
    assert tables.mean(axis=0) == pytest.approx([0, 1, np.sum(2.5 / (2.5 + np.arange(30)))], rel=0.02)


def test_a_concentration_has_the_mean_of_its_posterior_by_quadrature():
    customers, tables, (shape, rate) = np.array([40, 0, 7]), 12, (2.0, 1.0)
    grid = np.linspace(0.01, 20, 4000)
    logs = (shape - 1 + tables) * np.log(grid) - rate * grid
    logs += sum(gammaln(grid) - gammaln(grid + count) for count in customers)
    rng, drawn = np.random.default_rng(0), [1.0]
    for _ in range(1000):
        drawn.append(draw_concentration(drawn[-1], customers, tables, (shape, rate), rng))
    assert np.mean(drawn) == pytest.approx(np.average(grid, weights=np.exp(logs - logs.max())), rel=0.04)
