import numpy as np
import pytest

from support.recording_files import START_S, assert_holds, csv_text, read_text, refusal, walk

TIMES_S, ACCEL_G = walk(20)
ROWS = np.arange(len(TIMES_S))
DISORDERS = {
    "newest first": ROWS[::-1],
    "shuffled": np.random.default_rng(0).permutation(ROWS),
    "halves swapped": np.roll(ROWS, 500),
    "packets swapped": ROWS.reshape(-1, 2, 25)[:, ::-1].ravel(),
    "sorted by label": np.argsort(ROWS // 100 % 2, kind="stable"),
    "every row twice": np.repeat(ROWS, 2),
    "the file twice": np.tile(ROWS, 2),
    "a part sent again": np.r_[ROWS[:600], ROWS[300:]],
}


@pytest.mark.parametrize("disorder", DISORDERS)
def test_order_and_repeats_change_nothing(tmp_path, disorder):
    rows = DISORDERS[disorder]
    assert_holds(read_text(tmp_path, csv_text(TIMES_S[rows], ACCEL_G[rows])), TIMES_S, ACCEL_G)


@pytest.mark.parametrize("whole_seconds", [False, True])
@pytest.mark.parametrize(("first_s", "second_s"), [(0, 0), (0, 0.007), (5, 0), (START_S, START_S + 16)])
def test_a_restart_begins_a_new_stretch(tmp_path, first_s, second_s, whole_seconds):
    (before_s, before_g), (after_s, after_g) = walk(20, start_s=first_s), walk(20, start_s=second_s, seed=1)
    stamps_s = np.r_[before_s, after_s]
    recording = read_text(
        tmp_path, csv_text(stamps_s // 1 if whole_seconds else stamps_s, np.r_[before_g, after_g])
    )
    before, after = recording.between_gaps()
    assert_holds(before, before_s, before_g)
    assert_holds(after, after_s - second_s + after.times_s[0], after_g)


@pytest.mark.parametrize("still", [False, True])
def test_whole_seconds_are_spread_and_gaps_kept(tmp_path, still):
    rows = np.r_[ROWS[35:420], ROWS[615:990]]
    accel_g = np.tile([0, 0, 1.0], (len(rows), 1)) if still else ACCEL_G[rows]
    assert_holds(read_text(tmp_path, csv_text(TIMES_S[rows] // 1, accel_g)), TIMES_S[rows], accel_g)


@pytest.mark.parametrize("rate_hz", [12.5, 31.7])
def test_whole_seconds_at_a_rate_that_is_not_whole(tmp_path, rate_hz):
    times_s, accel_g = walk(30, rate_hz)
    assert_holds(read_text(tmp_path, csv_text(times_s // 1, accel_g)), times_s, accel_g, 1 / rate_hz)


@pytest.mark.parametrize("unpacking_s", [0, 1e-4])
@pytest.mark.parametrize("burst", [2, 10, 100])
def test_bursts_that_arrive_unevenly(tmp_path, burst, unpacking_s):
    late_s = np.random.default_rng(0).uniform(0, 0.03, len(ROWS))
    stamps_s = (TIMES_S + late_s)[ROWS // burst * burst] + ROWS % burst * unpacking_s
    recording = read_text(tmp_path, csv_text(stamps_s, ACCEL_G))
    assert_holds(recording, TIMES_S, ACCEL_G, 0.04)
    assert np.median(np.diff(recording.times_s)) == pytest.approx(0.02, rel=0.02)


def test_two_samples_with_one_stamp_are_both_kept(tmp_path):
    stamps_s = TIMES_S.copy()
    stamps_s[101] = stamps_s[100]
    assert_holds(read_text(tmp_path, csv_text(stamps_s, ACCEL_G)), TIMES_S, ACCEL_G)


MINUTES_S, MINUTES_G = walk(200)
UNCLEAR = {
    "1000 rows share this time": (TIMES_S * 0 + START_S, ACCEL_G),
    "3000 rows share this time": (MINUTES_S // 60 * 60, MINUTES_G),
    "out of order": (TIMES_S[DISORDERS["shuffled"]] // 1, ACCEL_G),
    "line 252: too many rows": (TIMES_S // 1 - (ROWS >= 300), ACCEL_G),
    "line 102: too many rows": (
        np.where(ROWS // 100 == 1, START_S + 2, TIMES_S - 1.98 * (ROWS >= 200)),
        ACCEL_G,
    ),
    "no steady rate": (np.r_[TIMES_S[:900], START_S + 18 + np.arange(100) / 20] // 1, ACCEL_G),
    "several sensors": (np.repeat(TIMES_S, 2), np.stack([ACCEL_G, -ACCEL_G], axis=1).reshape(-1, 3)),
}


@pytest.mark.parametrize("cause", UNCLEAR)
def test_shared_stamps_that_cannot_be_spread(tmp_path, cause):
    assert cause in refusal(read_text, tmp_path, csv_text(*UNCLEAR[cause]))


@pytest.mark.parametrize("rate_hz", [12, 12.5, 800, 2000])
def test_a_slow_clock_with_jitter_is_fast_enough(tmp_path, rate_hz):
    times_s, accel_g = walk(5, rate_hz)
    times_s += np.random.default_rng(0).uniform(-0.3, 0.3, len(times_s)) / rate_hz
    assert_holds(read_text(tmp_path, csv_text(times_s, accel_g)), times_s, accel_g)


@pytest.mark.parametrize("rate_hz", [0.1, 1, 10])
def test_a_low_rate_is_named(tmp_path, rate_hz):
    assert f"the rate is {rate_hz} Hz" in refusal(read_text, tmp_path, csv_text(*walk(200, rate_hz)))


def test_a_low_rate_in_one_part_is_named(tmp_path):
    slow_s, slow_g = walk(100, 5, START_S + 20)
    text = csv_text(np.r_[TIMES_S, slow_s], np.r_[ACCEL_G, slow_g])
    assert ": the rate is 5 Hz" in refusal(read_text, tmp_path, text)
