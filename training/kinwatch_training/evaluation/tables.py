"""Figures with their counts and 95% intervals, by bootstrap over people, and ROC curves."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from kinwatch.domain.arrays import Bools, Floats

_RESAMPLES = 1000
_Person = TypeVar("_Person")

Unit: TypeAlias = Literal["%", "AUC", "s", "h", "per day", "per week", "states"]


class Figure(msgspec.Struct, frozen=True, omit_defaults=True):
    """One measured value with its 95% interval."""

    value: float  # NaN where there was nothing to count
    low: float
    high: float
    unit: Unit
    count: str  # what it rests on, such as "412 of 420"
    roc: list[float] = []  # of an AUC: the true positive rate at even steps of the false one, from 0 to 1


class Row(msgspec.Struct, frozen=True):
    """One row of a table of results."""

    name: str
    figures: dict[str, Figure]  # by column


class Curve(msgspec.Struct, frozen=True):
    """One quantity of the sampler, sweep by sweep."""

    fit: str
    quantity: str
    chains: list[list[float]]


class Table(msgspec.Struct, frozen=True, omit_defaults=True):
    """One table of results, as it is printed and published."""

    title: str
    rows: list[Row]
    note: str = ""
    traces: list[Curve] = []

    def value(self, row: str, column: str) -> float:
        return next(each.figures[column].value for each in self.rows if each.name == row)


def bootstrap(
    people: Sequence[_Person], statistic: Callable[[Sequence[_Person]], float], unit: Unit, count: str
) -> Figure:
    """A statistic of everyone's results, and its spread when people are drawn again with replacement."""
    draws = np.random.default_rng(0).integers(max(len(people), 1), size=(_RESAMPLES, len(people)))
    values = np.array([statistic([people[index] for index in draw]) for draw in draws])
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, [2.5, 97.5]) if len(values) else (np.nan, np.nan)
    return Figure(float(statistic(people)), float(low), float(high), unit, count)


def ratio(pairs: Sequence[tuple[float, float]], unit: Unit, count: str, scale: float = 1.0) -> Figure:
    """Everyone's numerators over everyone's denominators."""

    def pooled(drawn: Sequence[tuple[float, float]]) -> float:
        whole = sum(denominator for _, denominator in drawn)
        return scale * sum(numerator for numerator, _ in drawn) / whole if whole else np.nan

    return bootstrap(pairs, pooled, unit, count)


def share(pairs: Sequence[tuple[int, int]]) -> Figure:
    """A percentage, from each person's (hits, trials)."""
    hits, trials = sum(hit for hit, _ in pairs), sum(tried for _, tried in pairs)
    return ratio(pairs, "%", f"{hits:,} of {trials:,}", scale=100)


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
