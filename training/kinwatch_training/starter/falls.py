"""The starter fall model of each position: what it is fitted on, and how its thresholds are set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from kinwatch.arrays import Floats
from kinwatch.clock import DAY_S
from kinwatch.inference.graph import Graph
from kinwatch.inference.part import Part
from kinwatch.positions import Position
from kinwatch_training.evaluation.datasets import Person, fold
from kinwatch_training.starter.fall_examples import ImpactExamples, Source, examples_of
from kinwatch_training.starter.fall_network import export_networks, fit_network

_NETWORKS = 4  # each is fitted without a quarter of the people, who then set the thresholds

_WAIST_TRIALS = Source("sisfall", 1.5, copies=3, fall_copies=8, most_per_stretch=5, simulated=60)
_THIGH_TRIALS = Source("sisfall", 1.5, copies=1, most_per_stretch=2, thigh=True)
_WRIST_TRIALS = Source("weda", 1.8, copies=6, fall_copies=36, most_per_stretch=4, simulated=60)
_CHORES = Source("wisdm_watch", 1.8, copies=0.5, most_per_stretch=40)
_POCKETS = Source("motionsense", 1.5, copies=1, most_per_stretch=20)
_SHIFTS = Source("nurses", 1.8, copies=0.2)


@dataclass(frozen=True)
class Recipe:
    least_impact_g: float
    # Every position learns from all the falls that there are, or it knows just one floor and one troupe.
    weights: Mapping[Source, float]
    # By level of sensitivity: how many impacts a day may pass on the nurses' wrists, the only free living.
    budgets_per_day: Mapping[str, float]


RECIPES: dict[Position, Recipe] = {
    "wrist": Recipe(
        1.8,
        {_WRIST_TRIALS: 1, _WAIST_TRIALS: 0.2, _CHORES: 1, _SHIFTS: 1},
        {"low": 0.3, "normal": 1.0, "high": 4.0},
    ),
    # A trunk or a thigh is knocked and shaken far less than a nurse's wrist, so their budgets are larger.
    "waist": Recipe(
        1.5,
        {_WAIST_TRIALS: 1, _WRIST_TRIALS: 0.2, _POCKETS: 0.5, _SHIFTS: 0.5},
        {"low": 2.0, "normal": 10.0, "high": 30.0},
    ),
    "pocket": Recipe(
        1.5,
        {_WAIST_TRIALS: 1, _THIGH_TRIALS: 2, _WRIST_TRIALS: 0.5, _POCKETS: 2, _SHIFTS: 1},
        {"low": 1.0, "normal": 4.0, "high": 15.0},
    ),
}


def fit_starter_falls(people_by_set: Mapping[str, Sequence[Person]], position: Position, seed: int) -> Part:
    """`people_by_set` must have each set that the position's recipe names. Others are not read."""
    sources = RECIPES[position].weights
    examples = {source: _examples(tuple(people_by_set[source.name]), source, seed) for source in sources}
    return fit_on_examples(examples, position, seed)


def fit_on_examples(
    examples: Mapping[Source, Sequence[ImpactExamples]], position: Position, seed: int
) -> Part:
    """`examples` has one item for each person of each source."""
    recipe = RECIPES[position]
    networks, held_out_scores = [], []
    for index in range(_NETWORKS):
        fitted = [
            (person, weight)
            for source, weight in recipe.weights.items()
            for person in fold(examples[source], index, _NETWORKS)[0]
        ]
        features = np.concatenate([person.features for person, _ in fitted])
        is_fall = np.concatenate([person.is_fall for person, _ in fitted])
        weights = np.concatenate([np.full(len(person.is_fall), float(weight)) for person, weight in fitted])
        with threadpool_limits(1):  # faster at this size, and the same on any number of cores
            networks.append(fit_network(features, is_fall, weights, seed * _NETWORKS + index))
        graph = Graph(export_networks(networks[-1:]))
        held_out = fold(examples[_SHIFTS], index, _NETWORKS)[1]
        held_out_scores += [graph.run(each.features[each.original], "log_odds")[:, 0] for each in held_out]
    days = sum(each.duration_s for each in examples[_SHIFTS]) / DAY_S
    scores = np.concatenate(held_out_scores)
    thresholds = {
        level: _passed_by(budget * days, scores) for level, budget in recipe.budgets_per_day.items()
    }
    settings = {"least_impact_g": recipe.least_impact_g, "thresholds": thresholds}
    return Part(settings, {"classifier": export_networks(networks)})


@lru_cache(maxsize=6)  # the positions share their sources, and making examples is most of a fit
def _examples(people: tuple[Person, ...], source: Source, seed: int) -> list[ImpactExamples]:
    return [examples_of(person, source, seed) for person in people]


def _passed_by(count: float, scores: Floats) -> float:
    """The threshold that about `count` of the scores pass."""
    return round(float(np.quantile(scores, 1 - count / len(scores))), 3)
