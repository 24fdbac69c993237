import numpy as np
import pytest

from kinwatch.inputs.units import UnitFault, unit_fault
from support.recording_files import csv_text, read_text, refusal, walk

TIMES_S, ACCEL_G = walk(60)
MOTION_G = ACCEL_G - ACCEL_G.mean(axis=0)
WRONG = {
    "is in m/s², not g": ACCEL_G * 9.81,
    "is in milli-g": ACCEL_G * 1000,
    "is in raw counts": ACCEL_G * 16384,
    "raw counts or another unit": ACCEL_G * 256 + 512 * np.array([2, 2, 2]),
    "has gravity removed": MOTION_G,
    "gravity removed; use the raw": MOTION_G * 3,  # as large as gravity, so size alone cannot tell
    "in another unit here": np.r_[ACCEL_G[:2000], ACCEL_G[2000:] * 9.81],
}


@pytest.mark.parametrize("cause", WRONG)
def test_other_units_are_named(tmp_path, cause):
    assert cause in refusal(read_text, tmp_path, csv_text(TIMES_S, WRONG[cause]))


def test_a_swung_arm_that_pulls_well_over_1_g_is_in_g():
    assert unit_fault(ACCEL_G * 1.65, 50) is None


def test_zeros_from_a_sleeping_device_are_no_evidence():
    assert unit_fault(np.r_[ACCEL_G, np.zeros((9000, 3))], 50) is None
    assert unit_fault(np.zeros((500, 3)), 50) is UnitFault.NO_GRAVITY
