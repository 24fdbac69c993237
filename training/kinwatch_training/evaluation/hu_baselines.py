"""The rows of Hu's table as the paper describes them, for segments of any emissions. None of them ships."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import OneClassSVM

from kinwatch.arrays import Floats
from kinwatch.inference.hmm.adaptation import adapt
from kinwatch.inference.hmm.filtering import log_likelihood
from kinwatch.inference.hmm.fisher import fisher_scores
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments
from kinwatch_training.hdp_hmm.chains import Sampling, sample_hdp_hmm
from kinwatch_training.hdp_hmm.finite import sample_finite_hmm
from kinwatch_training.hdp_hmm.knlr import adapt_by_knlr
from kinwatch_training.hdp_hmm.priors import EmissionPrior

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
        yield f"HMM + RBF + KNLR, {states} states", _second_chance(scores, models, channels, adapt_by_knlr)

    sampling = Sampling(chains=1, sweeps=sweeps, first_states=10)
    models = [sample_hdp_hmm(each.normal, each.prior, sampling, seed).freeze() for each in channels]
    scores = _likelihood_svm(models, channels)
    yield "HDP + RBF + KNLR", _second_chance(scores, models, channels, adapt_by_knlr)
    yield "HDP + RBF + adaptation", _second_chance(scores, models, channels, adapt)
    scores = _fisher_ball(models, channels)
    yield PAPER, _second_chance(scores, models, channels, adapt)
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


def _second_chance(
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
