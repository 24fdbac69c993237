"""The starter fall model of each position: small networks, what they are fitted on, and their thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from kinwatch.domain.arrays import Bools, Floats
from kinwatch.domain.positions import Position
from kinwatch.domain.time import DAY_S
from kinwatch.models.part import Graph, Part
from kinwatch_training.datasets.wearables import Person, fold
from kinwatch_training.fall.examples import ImpactExamples, Source, examples_of
from kinwatch_training.fitting.export import OPSETS

_HIDDEN = (48, 24)
_ROUNDS = 12
_ROUNDS_AVERAGED = 6
_ROUND_SIZE = 24_000  # examples, drawn afresh, so that the time of a fit does not grow with the data
_FALL_SHARE = 0.15
_DROPOUT = 0.15
_MINING_ROUNDS = (2, 6)
_MINING = 20  # how much more often an impact that passes for a fall is drawn


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them, from raw features to the log odds of a fall."""

    weights: list[Floats]
    biases: list[Floats]


def fit_network(features: Floats, is_fall: Bools, weights: Floats, seed: int) -> Network:
    """`weights` say how often each example is drawn, among those of its class."""
    rng = np.random.default_rng(seed)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.01
    chance = _chances(is_fall, weights)
    learner = MLPClassifier(
        _HIDDEN, alpha=0.02, batch_size=256, learning_rate_init=2e-3, shuffle=False, random_state=seed
    )
    history = []
    for number in range(_ROUNDS):
        if number in _MINING_ROUNDS:  # nearly all everyday impacts are easy, and teach nothing more
            doubt = learner.predict_proba((features - mean) / spread)[:, 1]
            chance = _chances(is_fall, weights * np.where(is_fall, 1, 1 + _MINING * np.sqrt(doubt)))
        drawn = rng.choice(len(features), min(len(features), _ROUND_SIZE), p=chance)
        rows = (features[drawn] - mean) / spread
        # With few actors to learn from, no single feature may be leaned on.
        rows *= (rng.random(rows.shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
        learner.partial_fit(rows, is_fall[drawn], classes=[False, True])
        history.append([values.copy() for values in (*learner.coefs_, *learner.intercepts_)])
    # The mean of the last rounds is steadier than any one of them.
    averaged = [np.mean(values, axis=0) for values in zip(*history[-_ROUNDS_AVERAGED:], strict=True)]
    network = Network(averaged[: len(_HIDDEN) + 1], averaged[len(_HIDDEN) + 1 :])
    network.weights[0] /= spread[:, None]
    network.biases[0] -= mean @ network.weights[0]
    return network


def _chances(is_fall: Bools, weights: Floats) -> Floats:
    of_falls, of_others = _FALL_SHARE / weights[is_fall].sum(), (1 - _FALL_SHARE) / weights[~is_fall].sum()
    chances: Floats = weights * np.where(is_fall, of_falls, of_others)
    return chances


def export_networks(networks: Sequence[Network]) -> bytes:
    """A graph of their mean log odds. Each layer is one product over all the networks."""
    nodes, constants, flowing = [], [], "rows"
    for layer in range(len(_HIDDEN) + 1):
        weights = np.stack([network.weights[layer] for network in networks])
        biases = np.stack([network.biases[layer][None] for network in networks])
        constants += [
            numpy_helper.from_array(weights.astype(np.float32), f"weights{layer}"),
            numpy_helper.from_array(biases.astype(np.float32), f"biases{layer}"),
        ]
        nodes += [
            helper.make_node("MatMul", [flowing, f"weights{layer}"], [f"product{layer}"]),
            helper.make_node("Add", [f"product{layer}", f"biases{layer}"], [f"sum{layer}"]),
        ]
        flowing = f"sum{layer}"
        if layer < len(_HIDDEN):
            nodes.append(helper.make_node("Relu", [flowing], [flowing := f"active{layer}"]))
    nodes.append(helper.make_node("ReduceMean", [flowing], ["log_odds"], axes=[0], keepdims=0))
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, len(networks[0].weights[0])])
    log_odds = helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, [None, 1])
    graph = helper.make_graph(nodes, "kinwatch", [rows], [log_odds], constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSETS[""])])
    return bytes(model.SerializeToString())


_NETWORKS = 4  # each is fitted without a quarter of the people, who then set the thresholds

_WAIST_TRIALS = Source("sisfall", 1.5, copies=3, fall_copies=8, most_per_stretch=5, simulated=60)
_THIGH_TRIALS = Source("sisfall", 1.5, copies=1, most_per_stretch=2, thigh=True)
_WRIST_TRIALS = Source("weda", 1.8, copies=6, fall_copies=36, most_per_stretch=4, simulated=60)
_CHORES = Source("wisdm_watch", 1.8, copies=0.5, most_per_stretch=40)
_POCKETS = Source("motionsense", 1.5, copies=1, most_per_stretch=20)
_SHIFTS = Source("nurses", 1.8, copies=0.2)


@dataclass(frozen=True)
class Recipe:
    """The data sets and budgets of false alarms from which one position's fall model is made."""

    least_impact_g: float
    # Every position learns from all the falls that there are, or it would know only one study's actors.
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
