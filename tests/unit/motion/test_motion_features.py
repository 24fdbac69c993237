import numpy as np
import pytest
from scipy import signal, stats
from scipy.spatial.transform import Rotation

from kinwatch.detectors.activity.detector import FEATURE_SETS
from kinwatch.detectors.activity.features import paper_features
from kinwatch.detectors.wearer.gait import find_walking, gait_features
from kinwatch.motion.signals import MAX_LAG, autocorrelation, shape
from kinwatch.motion.windows import cut_windows
from kinwatch_training.simulator.body import Body

TIME_S = np.arange(200) / 50


def walking_windows():
    return cut_windows(Body(seed=1).walk(20)).last(300)[1]


def test_shape_agrees_with_scipy():
    values = np.random.default_rng(0).gamma(2, size=200)
    log_spread, skew, half_log_kurtosis, _, _, *quantiles = shape(values[None, None])[0]
    assert log_spread == pytest.approx(np.log(values.std()), abs=1e-4)
    assert skew == pytest.approx(stats.skew(values), rel=1e-3)
    assert np.exp(2 * half_log_kurtosis) == pytest.approx(stats.kurtosis(values, fisher=False), rel=1e-3)
    assert quantiles == pytest.approx(np.quantile(values, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]), rel=0.05)


def test_autocorrelation_agrees_with_scipy():
    signals = np.random.default_rng(0).normal(size=(2, 300))
    expected = sum(signal.correlate(each, each)[299 : 299 + MAX_LAG] for each in signals)
    assert autocorrelation(signals[None], np.ones((1, 2)))[0, 0] == pytest.approx(
        expected / expected[0], abs=1e-4
    )


def test_the_papers_features_of_a_sine_have_their_closed_forms():
    accel_g = np.column_stack([1 + 0.5 * np.sin(2 * np.pi * 2 * TIME_S), 0 * TIME_S, 0 * TIME_S])[None]
    mean, deviation, passed_mean, passed_deviation = paper_features(accel_g)[0].reshape(4, 4)
    passed = np.zeros(61)  # the coefficients from 1 to 16 Hz, of which one is the sine's
    passed[0] = 0.5 * 128 / 2
    assert mean == pytest.approx([1, 0, 0, 1], abs=1e-3)
    assert deviation[0] == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert passed_mean[0] == pytest.approx(passed.mean(), rel=0.02)
    assert passed_deviation[0] == pytest.approx(passed.std(ddof=1), rel=0.01)

    _, _, energy, entropy = paper_features(accel_g, magnitude=False, high_pass=False)[0].reshape(4, 3)
    assert energy[0] == pytest.approx(128 * (1 + 0.5**2 / 2), rel=0.01)  # Parseval
    assert entropy[0] == pytest.approx(stats.entropy([128, 32, 32], base=128), rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_turning_or_mirroring_the_device_changes_neither_gait_nor_the_starters_features(seed):
    accel_g = walking_windows()
    turn = Rotation.random(random_state=seed).as_matrix() * (-1) ** seed
    turned_g = (accel_g @ turn).astype(np.float32)
    any_way_round = FEATURE_SETS["any way round"]
    assert gait_features(turned_g) == pytest.approx(gait_features(accel_g), abs=2e-3)
    assert any_way_round(turned_g[:, :200]) == pytest.approx(any_way_round(accel_g[:, :200]), abs=2e-3)


@pytest.mark.parametrize("value_g", [0.0, 1.0, 400.0])
def test_a_stuck_or_swinging_sensor_gives_finite_features(value_g):
    stuck_g = np.full((300, 3), value_g, np.float32)
    accel_g = np.stack([stuck_g, stuck_g * np.resize(np.float32([1, -1]), (300, 1))])
    assert np.isfinite(gait_features(accel_g)).all()
    for features_of in FEATURE_SETS.values():
        assert np.isfinite(features_of(accel_g[:, :200])).all()


def test_only_windows_full_of_steps_are_walking():
    body = Body()
    noise_g = np.random.default_rng(0).normal([0, -1, 0], 0.3, (1000, 3)).astype(np.float32)
    windows = cut_windows(np.concatenate([body.rest("standing", 20), body.walk(20), noise_g]))
    ends_s = find_walking(windows, min_rhythm=0.35) + 1
    assert set(range(27, 41)) <= set(ends_s) <= set(range(25, 44))
