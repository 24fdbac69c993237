from dataclasses import replace

import numpy as np
import pytest

from kinwatch.detectors.activity.detector import FEATURE_SETS, ActivityModel
from kinwatch_training.activity.personal import fit_activity, fit_trees
from kinwatch_training.fitting.examples import labelled_windows
from kinwatch_training.fitting.fitted import TooLittleDataError
from kinwatch_training.fitting.stretches import Stretch, stretches_of
from kinwatch_training.papers.jaenicke_activity import conclusions_of, fit_mixture, fit_mixture_classifier
from kinwatch_training.recordings import Labels
from kinwatch_training.simulator.body import Body, ordinary_life

KNOWN, UNKNOWN = stretches_of([ordinary_life(300, 0, seed=1), ordinary_life(300, 1000, seed=2)])


def labelled(name, accel_g, start_s):
    return Stretch(start_s, accel_g, Labels(np.array([start_s]), np.array([name])))


def renamed(stretch, names):
    new_names = np.array([names.get(name, name) for name in stretch.labels.names])
    return replace(stretch, labels=Labels(stretch.labels.starts_s, new_names))


@pytest.fixture(scope="module")
def fitted():
    return fit_activity([KNOWN])


def test_it_recognises_its_own_labels_in_another_recording(fitted):
    model = ActivityModel(fitted.part)
    truth = UNKNOWN.window_labels(200)[3:]
    said = np.array(model.labels)[model.score(UNKNOWN.windows())[3:].argmax(axis=1)]
    assert model.labels == ["lying", "sitting", "standing", "walking"]
    assert np.mean((said == truth)[truth != ""]) > 0.95


# A forest of two classes is exported in another form.
@pytest.mark.parametrize("names", [{}, {"lying": "sitting", "standing": "sitting"}])
def test_the_exported_trees_agree_with_scikit_learn(names):
    stretches = [renamed(KNOWN, names)]
    real, accel_g = UNKNOWN.windows().last(200)
    trees = fit_trees(labelled_windows(stretches, 1000), seed=0)
    scores = ActivityModel(fit_activity(stretches).part).score(UNKNOWN.windows())
    assert scores[real] == pytest.approx(trees.predict_proba(FEATURE_SETS["oriented"](accel_g)), abs=1e-3)


def test_the_exported_mixture_agrees_with_scikit_learn():
    examples = labelled_windows([KNOWN], 1000)
    real, accel_g = UNKNOWN.windows().last(200)
    features = FEATURE_SETS["paper"](examples.accel_g)
    mixture = fit_mixture(features)
    conclusions = conclusions_of(mixture, features, examples.labels)
    expected = mixture.predict_proba(FEATURE_SETS["paper"](accel_g)) @ conclusions
    scores = ActivityModel(fit_mixture_classifier(examples)).score(UNKNOWN.windows())
    assert scores[real] == pytest.approx(expected, abs=1e-3)


def test_a_window_scores_the_same_alone_as_in_a_batch(fitted):
    windows = UNKNOWN.windows(overrun=True)
    for part in (fitted.part, fit_mixture_classifier(labelled_windows([KNOWN], 1000))):
        model = ActivityModel(part)
        alone = np.concatenate([model.score(windows[row : row + 1]) for row in range(len(windows))])
        assert alone == pytest.approx(model.score(windows), abs=1e-3, nan_ok=True)
        assert np.isnan(alone[:3]).all()
        assert model.score(windows[:0]).shape == (0, 4)


def test_the_same_seed_gives_the_same_part(fitted):
    assert fit_activity([KNOWN]).part == fitted.part


def test_what_is_held_out_shares_no_sample_with_the_rest():
    counting = np.repeat(np.arange(len(KNOWN.accel_g), dtype=np.float32)[:, None], 3, axis=1)
    early, late = labelled_windows([replace(KNOWN, accel_g=counting)], 1000).split()
    assert set(early.labels) == set(late.labels) == set(KNOWN.labels.names)
    assert not np.intersect1d(early.accel_g, late.accel_g).size


def test_the_summary_owns_up_to_labels_that_cannot_be_told_apart_or_are_too_rare():
    body = Body()
    first_g, second_g = np.split(body.walk(240), 2)
    walks = [labelled("outward", first_g, 0), labelled("homeward", second_g, 200)]
    _, held_out, left_out = fit_activity([*walks, labelled("dance", body.walk(6), 400)]).summary
    assert float(held_out.split("%")[0].split()[-1]) > 20
    assert "dance" in left_out


@pytest.mark.parametrize(
    ("names", "seconds", "cause"),
    [(["", ""], 60, "no labels"), (["walk", "walk"], 60, "only 'walk'"), (["walk", "run"], 8, "none has")],
)
def test_too_few_labels_are_named_as_the_cause(names, seconds, cause):
    stretches = [labelled(name, Body().walk(seconds), 100.0 * at) for at, name in enumerate(names)]
    with pytest.raises(TooLittleDataError, match=cause):
        fit_activity(stretches)
