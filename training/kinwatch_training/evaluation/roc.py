"""The curve under which an AUC is the area."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from kinwatch.arrays import Bools, Floats
from kinwatch_training.evaluation.tables import Figure

_POINTS = 201


def with_roc(
    auc: Figure, tests: Sequence[tuple[Bools, Floats]], weights: Sequence[float] | None = None
) -> Figure:
    """Each test is what was sought, and its scores. Their curves are averaged as their AUCs were."""
    false_rates, curves, kept = np.linspace(0, 1, _POINTS), [], []
    for (sought, scores), weight in zip(tests, weights or [1.0] * len(tests), strict=True):
        if sought.any() and not sought.all():
            # By rank, since a trial that was never scored has minus infinity.
            curves.append(np.interp(false_rates, *roc_curve(sought, rankdata(scores))[:2]))
            kept.append(weight)
    return replace(auc, roc=np.average(curves, axis=0, weights=kept).round(4).tolist()) if curves else auc
