"""The rows of Hu's table as the paper describes them, with finite HMMs and KNLR (Yin, Yang and Pan, 2008)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import OneClassSVM

from kinwatch.domain.arrays import Floats
from kinwatch.models.hmm.filtering import adapt, fisher_scores, log_likelihood
from kinwatch.models.hmm.model import Hmm, Segments, emissions_from
from kinwatch_training.hdp_hmm.beam import count_moves, draw_slices, first_steps
from kinwatch_training.hdp_hmm.chains import Sampling, Segmentation, sample_hdp_hmm
from kinwatch_training.hdp_hmm.paths import draw_path
from kinwatch_training.hdp_hmm.priors import EmissionPrior, draw_dirichlet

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


PAPER = "HDP + Fisher + adaptation"
STATE_COUNTS = range(2, 9)
_NU = 0.1  # the share of normal segments left outside, so that the SVM misses little
_MAX_TYPES = 16


@dataclass(frozen=True)
class Channel:
    """One feature, which has a model of its own. All channels hold the same segments, row for row."""

    normal: Segments  # to fit on; the SVMs' cost grows with the square of their number
    unseen: Segments  # to score, in order of time
    prior: EmissionPrior


def score_baselines(
    channels: Sequence[Channel],
    *,
    state_counts: Sequence[int] = STATE_COUNTS,
    sweeps: int = 60,
    seed: int = 0,
) -> Iterator[tuple[str, Floats]]:
    """Each row's name, and its score for each unseen segment. Higher is stranger."""
    for states in state_counts:
        models = [sample_finite_hmm(each.normal, each.prior, states, sweeps, seed) for each in channels]
        scores = _likelihood_svm(models, channels)
        yield f"HMM + RBF + KNLR, {states} states", _third_phase(scores, models, channels, adapt_by_knlr)

    sampling = Sampling(chains=1, sweeps=sweeps, first_states=10)
    models = [sample_hdp_hmm(each.normal, each.prior, sampling, seed).freeze() for each in channels]
    scores = _likelihood_svm(models, channels)
    yield "HDP + RBF + KNLR", _third_phase(scores, models, channels, adapt_by_knlr)
    yield "HDP + RBF + adaptation", _third_phase(scores, models, channels, adapt)
    scores = _fisher_ball(models, channels)
    yield PAPER, _third_phase(scores, models, channels, adapt)
    yield "HDP + Fisher, no third phase", scores


def enclosing_centre(points: Floats, nu: float) -> Floats:
    """The centre of the smallest ball round all but `nu` of the points: the dual that Hu prints.

    The weights have a fixed sum, so a one-class SVM whose kernel is minus the squared distance has that dual.
    """
    distances = euclidean_distances(points, squared=True)
    svm = OneClassSVM(kernel="precomputed", nu=nu).fit(-distances / (distances.mean() or 1.0))
    centre: Floats = np.average(points[svm.support_], axis=0, weights=svm.dual_coef_[0])
    return centre


def _likelihood_svm(models: list[Hmm], channels: Sequence[Channel]) -> Floats:
    """An RBF one-class SVM on each model's log-likelihood. Positive is outside its boundary."""
    normal, unseen = _standardised(lambda *pair: log_likelihood(*pair)[:, None], models, channels)
    gamma = 1 / normal.shape[1]
    svm = OneClassSVM(gamma=gamma, nu=_NU).fit(normal)
    # In logs, or all that lies far out would tie.
    exponents = -gamma * euclidean_distances(unseen, svm.support_vectors_, squared=True)
    scores: Floats = np.log(svm.offset_) - logsumexp(exponents, b=svm.dual_coef_, axis=1)
    return scores


def _fisher_ball(models: list[Hmm], channels: Sequence[Channel]) -> Floats:
    """The distance beyond the ball, under the Fisher kernel of all the models together."""
    normal, unseen = _standardised(fisher_scores, models, channels)
    centre = enclosing_centre(normal, _NU)
    radius = np.quantile(np.linalg.norm(normal - centre, axis=1), 1 - _NU)
    scores: Floats = np.linalg.norm(unseen - centre, axis=1) - radius
    return scores


def _standardised(
    describe: Callable[[Hmm, Segments], Floats], models: list[Hmm], channels: Sequence[Channel]
) -> tuple[Floats, Floats]:
    pairs = list(zip(models, channels, strict=True))
    normal = np.hstack([describe(model, channel.normal) for model, channel in pairs])
    unseen = np.hstack([describe(model, channel.unseen) for model, channel in pairs])
    centre, scale = normal.mean(axis=0), np.hypot(normal.std(axis=0), 0.1)
    return (normal - centre) / scale, (unseen - centre) / scale


def _third_phase(
    scores: Floats, models: list[Hmm], channels: Sequence[Channel], adapt_to: Callable[[Hmm, Segments], Hmm]
) -> Floats:
    """Hu's loop over the outliers. One that the general model wins is put back on the SVM's boundary."""
    outliers = np.flatnonzero(scores > 0)
    segments = [channel.unseen[outliers] for channel in channels]
    general = _joint(models, segments)
    # The paper gives no threshold for a known type. This one is as likely as a poor normal segment.
    familiar = np.quantile(_joint(models, [channel.normal for channel in channels]), _NU)
    best_abnormal = np.full(len(outliers), -np.inf)
    scores, types = scores.copy(), 0
    for at, outlier in enumerate(outliers):
        if types and general[at] >= best_abnormal[at]:
            scores[outlier] = 0
        elif best_abnormal[at] < familiar and types < _MAX_TYPES:
            adapted = [
                adapt_to(model, each[at : at + 1]) for model, each in zip(models, segments, strict=True)
            ]
            best_abnormal = np.maximum(best_abnormal, _joint(adapted, segments))
            types += 1
    return scores


def _joint(models: list[Hmm], segments: list[Segments]) -> Floats:
    total: Floats = np.sum([log_likelihood(*pair) for pair in zip(models, segments, strict=True)], axis=0)
    return total
