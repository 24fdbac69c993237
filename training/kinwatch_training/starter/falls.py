"""The starter fall model of each position: what it is fitted on, and how its thresholds are set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from kinwatch.arrays import Floats
from kinwatch.clock import DAY_S
from kinwatch.inference.graph import Graph
from kinwatch.inference.part import Part
from kinwatch.positions import Position
from kinwatch_training.evaluation.datasets import Person, fold
from kinwatch_training.starter.fall_examples import Examples, Source, examples_of
from kinwatch_training.starter.fall_network import export_networks, fit_network

_NETWORKS = 4  # each is fitted without a quarter of the people, who then set the thresholds
# However well the sets separate, life holds more than they do: no threshold goes below these log odds.
_LOWEST_THRESHOLDS = {"low": 1.5, "normal": -0.5, "high": -2.0}


@dataclass(frozen=True)
class Recipe:
    least_impact_g: float
    sources: tuple[Source, ...]
    budget_set: str  # the data set on which false alarms are counted
    budgets_per_day: Mapping[str, float]  # impacts over the threshold, by level of sensitivity


_SHIFTS = Source("nurses", 1.8, copies=1)
_POCKETS = Source("motionsense", 1.4, copies=2, most_per_stretch=20)
RECIPES: dict[Position, Recipe] = {
    "wrist": Recipe(
        1.8,
        (
            Source("weda", 1.8, copies=8, fall_copies=40, most_per_stretch=4, mishaps=100),
            Source("wisdm_watch", 1.8, copies=1, most_per_stretch=40),
            _SHIFTS,
        ),
        "nurses",
        {"low": 0.3, "normal": 1.2, "high": 5.0},
    ),
    "waist": Recipe(
        1.4,
        (Source("sisfall", 1.4, copies=5, fall_copies=10, most_per_stretch=5, mishaps=100), _POCKETS),
        "sisfall",
        # Scripted trials pack more hard sitting and stumbling into an hour than life does into a month.
        {"low": 0.0, "normal": 8.0, "high": 30.0},
    ),
    "pocket": Recipe(
        1.6,
        (
            Source("sisfall", 1.6, copies=5, fall_copies=10, most_per_stretch=5, mishaps=100, thigh=True),
            _POCKETS,
        ),
        "sisfall",
        {"low": 0.0, "normal": 8.0, "high": 30.0},
    ),
}


def fit_starter_falls(people_by_set: Mapping[str, Sequence[Person]], position: Position, seed: int) -> Part:
    """`people_by_set` must have each set that the position's recipe names. Others are not read."""
    with threadpool_limits(1):
        examples = {
            source.name: [examples_of(person, source, seed) for person in people_by_set[source.name]]
            for source in RECIPES[position].sources
        }
    return fit_on_examples(examples, position, seed)


def fit_on_examples(examples_by_set: Mapping[str, Sequence[Examples]], position: Position, seed: int) -> Part:
    """`examples_by_set` has one item for each person."""
    recipe = RECIPES[position]
    networks, held_out_scores = [], []
    for index in range(_NETWORKS):
        fitted = [each for people in examples_by_set.values() for each in fold(people, index, _NETWORKS)[0]]
        features = np.concatenate([each.features for each in fitted])
        is_fall = np.concatenate([each.is_fall for each in fitted])
        with threadpool_limits(1):  # faster at this size, and the same on any number of cores
            networks.append(fit_network(features, is_fall, seed * _NETWORKS + index))
        graph = Graph(export_networks(networks[-1:]))
        held_out = fold(examples_by_set[recipe.budget_set], index, _NETWORKS)[1]
        held_out_scores += [graph.run(each.features[each.original], "log_odds")[:, 0] for each in held_out]
    days = sum(each.duration_s for each in examples_by_set[recipe.budget_set]) / DAY_S
    thresholds = _thresholds(np.concatenate(held_out_scores), days, recipe.budgets_per_day)
    settings = {"least_impact_g": recipe.least_impact_g, "thresholds": thresholds}
    return Part(settings, {"classifier": export_networks(networks)})


def _thresholds(
    everyday_scores: Floats, days: float, budgets_per_day: Mapping[str, float]
) -> dict[str, float]:
    highest_first = np.sort(everyday_scores)[::-1]
    ranks = np.arange(len(highest_first))
    return {
        level: round(max(float(np.interp(budget * days, ranks, highest_first)), _LOWEST_THRESHOLDS[level]), 3)
        for level, budget in budgets_per_day.items()
    }
