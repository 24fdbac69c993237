"""Jänicke's classifier: a variational Gaussian mixture whose components each conclude on the labels."""

import warnings
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kinwatch.detectors.activity.detector import FEATURE_SETS
from kinwatch.domain.arrays import Floats, Strings
from kinwatch.models.part import Part
from kinwatch_training.fitting.examples import LabelledWindows
from kinwatch_training.fitting.export import export_graph

COMPONENTS = 50


@dataclass(frozen=True)
class Prior:
    """The mixture's prior, in Bishop's names. The defaults are the middle of the paper's ranges."""

    alpha: float = 0.3  # concentration of the weights
    beta: float = 0.5  # precision of the means
    w: float = 0.5  # scale of the precisions


DEFAULT_PRIOR = Prior()
GRID = [
    DEFAULT_PRIOR,
    *(Prior(alpha, beta, w) for (alpha, beta), w in product([(0.1, 0.1), (0.5, 1)], [0.1, 1])),
]


def fit_mixture(features: Floats, prior: Prior = DEFAULT_PRIOR, seed: int = 0) -> Any:
    """A pipeline of a scaler and a mixture, fitted with no labels."""
    mixture = BayesianGaussianMixture(
        n_components=min(COMPONENTS, len(features)),
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=prior.alpha,
        mean_precision_prior=prior.beta,
        covariance_prior=np.eye(features.shape[1]) / prior.w,
        init_params="k-means++",
        tol=0.01,
        random_state=seed,
    )
    with warnings.catch_warnings():
        # The bound is a sum over windows, so it may still creep by the tolerance when the fit has settled.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return make_pipeline(StandardScaler(), mixture).fit(features)


def conclusions_of(mixture: Any, features: Floats, labels: Strings) -> Floats:
    """(components, labels in sorted order): each label's share of what a component is responsible for."""
    mass = mixture.predict_proba(features).T @ (labels[:, None] == np.unique(labels)) + 1e-9
    shares: Floats = mass / mass.sum(axis=1, keepdims=True)
    return shares


def search_prior(examples: LabelledWindows, seed: int = 0) -> Prior:
    """The point of GRID that errs least on examples held out."""
    early, late = examples.split()
    early_features, late_features = (FEATURE_SETS["paper"](some.accel_g) for some in (early, late))

    def error(prior: Prior) -> float:
        mixture = fit_mixture(early_features, prior, seed)
        shares = mixture.predict_proba(late_features) @ conclusions_of(mixture, early_features, early.labels)
        return float(np.mean(np.unique(early.labels)[shares.argmax(axis=1)] != late.labels))

    return min(GRID, key=error)


def fit_mixture_classifier(
    examples: LabelledWindows, feature_set: str = "paper", prior: Prior = DEFAULT_PRIOR, seed: int = 0
) -> Part:
    """An activity part with no vote."""
    features = FEATURE_SETS[feature_set](examples.accel_g)
    mixture = fit_mixture(features, prior, seed)
    return Part(
        {"features": feature_set, "labels": np.unique(examples.labels).tolist(), "votes": 1},
        {"classifier": export_graph(mixture, features.shape[1])},
        {"conclusions": conclusions_of(mixture, features, examples.labels)},
    )
