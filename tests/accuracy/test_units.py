"""Real recordings in g are accepted, and the same in other units are refused."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import butter, filtfilt

from kinwatch.inputs.units import UnitFault, unit_fault
from kinwatch_training.readers.files import read_recording

SETS = ["hapt", "motionsense", "nurses", "sisfall", "weda", "wisdm_watch"]


@pytest.fixture(scope="module", params=SETS)
def real_path(request, data_dir):
    return min(
        (data_dir / "wearable" / request.param).glob("*.parquet"), key=lambda path: path.stat().st_size
    )


def test_a_real_recording_is_read_unchanged(real_path):
    recording, frame = read_recording(real_path), pl.read_parquet(real_path)
    np.testing.assert_array_equal(recording.times_s, frame["time"].dt.epoch("us").to_numpy() / 1e6)
    np.testing.assert_array_equal(recording.accel_g, frame.select("x", "y", "z").to_numpy())


def test_no_real_trial_is_refused(real_path):
    for trial in read_recording(real_path).between_gaps():
        accel_g, rate_hz = trial.accel_g[:9000], trial.rate_hz
        start = max(0, int(np.linalg.norm(accel_g, axis=1).argmax() - 1.5 * rate_hz))
        every = round(rate_hz / 12.5)
        assert unit_fault(accel_g, rate_hz) is None
        assert unit_fault(accel_g[start : start + int(3 * rate_hz)], rate_hz) is None
        assert unit_fault(accel_g[::every].clip(-2, 2), rate_hz / every) is None


def test_real_motion_in_other_units_is_told_apart(real_path):
    trials = list(read_recording(real_path).between_gaps())
    accel_g, rate_hz = np.concatenate([trial.accel_g for trial in trials])[:200_000], trials[0].rate_hz
    motion_g = filtfilt(*butter(2, 0.3, "highpass", fs=rate_hz), accel_g, axis=0)
    assert unit_fault(accel_g * 9.81, rate_hz) is UnitFault.METRES_PER_S2
    assert unit_fault(accel_g * 1000, rate_hz) is UnitFault.MILLI_G
    assert unit_fault(accel_g * 64, rate_hz) is UnitFault.COUNTS
    assert unit_fault(motion_g, rate_hz) is UnitFault.NO_GRAVITY
    assert unit_fault(motion_g * 9.81, rate_hz) is UnitFault.NO_GRAVITY
