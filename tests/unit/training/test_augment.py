import numpy as np
import pytest

from kinwatch_training.fitting.augment import SimulatedDevice, copy_recording, copy_stretch, random_turn
from kinwatch_training.fitting.stretches import Stretch, stretches_of
from kinwatch_training.recordings import WearableRecording


def wave(times_s):
    return np.column_stack([3 * np.sin(2 * np.pi * times_s), np.cos(times_s), 0 * times_s]).astype(np.float32)


TIMES_S = np.arange(500) / 50


def test_the_default_device_changes_nothing():
    np.testing.assert_allclose(
        copy_stretch(Stretch(0, wave(TIMES_S)), SimulatedDevice()).accel_g, wave(TIMES_S), atol=1e-6
    )


@pytest.mark.parametrize("rate_hz", [12.5, 32, 200])
def test_a_copy_has_the_rate_range_step_and_turn_of_its_device_and_keeps_gaps(rate_hz):
    times_s = np.concatenate([TIMES_S, TIMES_S + 100])
    device = SimulatedDevice(rate_hz, 2, 1 / 64, turn=np.eye(3)[[1, 2, 0]])
    copy = copy_recording(WearableRecording(times_s, wave(times_s)), device)
    assert [stretch.rate_hz for stretch in copy.between_gaps()] == pytest.approx([rate_hz] * 2)
    np.testing.assert_allclose(copy.accel_g, wave(copy.times_s)[:, [1, 2, 0]].clip(-2, 2), atol=0.02)
    assert not (copy.accel_g * 64 % 1).any()
    from_stretch = copy_stretch(Stretch(0, wave(TIMES_S)), device)
    np.testing.assert_allclose(from_stretch.accel_g, stretches_of([copy])[0].accel_g, atol=1e-5)


def test_random_turns_are_rotations_with_no_favourite_direction():
    rng = np.random.default_rng(0)
    turns = np.array([random_turn(rng) for _ in range(2000)])
    np.testing.assert_allclose(np.linalg.det(turns), 1)
    np.testing.assert_allclose(turns.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose((turns**2).mean(axis=0), 1 / 3, atol=0.03)
