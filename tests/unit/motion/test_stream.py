from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.domain.arrays import Samples
from kinwatch.domain.time import Now
from kinwatch.motion.stream import Silence, Stream, WindowBatch
from kinwatch.motion.windows import HOP, LENGTH, Windows
from kinwatch_training.fitting.stretches import stretches_of
from kinwatch_training.recordings import WearableRecording

ORIGIN_S = 1_772_435_649.12


def wave(elapsed_s):
    """Known at every instant, so any resampling of it can be checked."""
    columns = [np.sin(2 * np.pi * 0.7 * elapsed_s), np.cos(2 * np.pi * 0.3 * elapsed_s), elapsed_s / 100]
    return np.column_stack(columns).astype(np.float32)


def second(index, origin_s=ORIGIN_S):
    elapsed_s = index + np.arange(50) / 50
    return Samples(origin_s + elapsed_s, wave(elapsed_s), 50)


def feed(messages, stream=None, every_s=1):
    stream = stream or Stream()
    arrivals = ((samples, Now(at * every_s, at * every_s)) for at, samples in enumerate(messages))
    return [event for samples, now in arrivals for event in stream.push(samples, now)]


def windows(events):
    return Windows.join([event.windows for event in events if isinstance(event, WindowBatch)])


def ends_s(events):
    return np.concatenate(
        [cut.first_end_s + np.arange(len(cut.windows)) for cut in events if isinstance(cut, WindowBatch)]
    )


def real_samples(events):
    return windows(events).last(HOP)[1].reshape(-1, 3)


def gaps(events):
    return sum(isinstance(event, Silence) for event in events)


@pytest.mark.parametrize("rate_hz", [12.5, 20, 32, 50, 52, 100, 200, 416])
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_any_rate_and_uneven_stamps_give_the_signal_on_the_grid(rate_hz, jitter):
    count = int(10.5 * rate_hz)
    elapsed_s = (np.arange(count) + np.random.default_rng(0).uniform(0, jitter, count)) / rate_hz
    elapsed_s[0] = 0
    got = real_samples(feed([Samples(ORIGIN_S + elapsed_s, wave(elapsed_s), rate_hz)]))
    # Averaging fast data over the last grid step delays it by under half of one.
    np.testing.assert_allclose(got, wave(np.arange(500) / 50), atol=0.045 if rate_hz != 50 else 0.002)


def test_a_vibration_above_the_grid_does_not_alias_into_motion():
    elapsed_s = np.arange(2000) / 200
    hum_g = np.tile(np.sin(2 * np.pi * 48 * elapsed_s)[:, None], 3).astype(np.float32)
    assert np.abs(real_samples(feed([Samples(elapsed_s, hum_g, 200)]))[1:]).max() < 0.06


@given(st.sampled_from([12.5, 32, 50, 104, 200]), st.sets(st.floats(0, 1), max_size=40), st.integers(0, 99))
def test_batching_changes_nothing_and_training_sees_the_same(rate_hz, shares, seed):
    rng, count = np.random.default_rng(seed), int(20 * rate_hz)
    times_s = ORIGIN_S + (np.arange(count) + rng.uniform(0, 0.4, count)) / rate_hz
    gap_at = int(rng.integers(2 * rate_hz, count - 2 * rate_hz))
    times_s[gap_at:] += 900
    accel_g = rng.normal(size=(count, 3)).astype(np.float32)
    cuts = sorted({0, gap_at, count, *(int(share * count) for share in shares)})
    stream = Stream()
    events = feed([Samples(times_s[a:b], accel_g[a:b], rate_hz) for a, b in pairwise(cuts)], stream)
    events += stream.poll(Now(1e4, 1e4))

    stretches = stretches_of([WearableRecording(times_s, accel_g)])
    expected = Windows.join([stretch.windows(overrun=True) for stretch in stretches])
    np.testing.assert_array_equal(windows(events).accel_g, expected.accel_g)
    np.testing.assert_array_equal(windows(events).padded_after, expected.padded_after)
    assert np.diff(ends_s(events)).max() == pytest.approx(900, abs=4)


def test_every_sample_passes_through_the_second_in_which_impacts_are_judged():
    stream, accel_g = Stream(), np.repeat(np.arange(173, dtype=np.float32)[:, None], 3, axis=1)
    events = feed([Samples(np.arange(173) / 50, accel_g, 50)], stream) + stream.poll(Now(9, 9))
    assert set(windows(events).accel_g[:, 150:200, 0].round().ravel()) == set(range(173))
    assert windows(events).accel_g.shape[1] == LENGTH


@pytest.mark.parametrize(
    "order",
    [
        pytest.param([0, 1, 2, 2, 3, 4, 5, 6, 7], id="one repeat"),
        pytest.param([0, 1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7], id="a run delivered again"),
        pytest.param([0, 1, 3, 2, 4, 5, 6, 7], id="two swapped"),
    ],
)
def test_repeats_and_swaps_change_nothing(order):
    events = feed([second(index) for index in order])
    np.testing.assert_allclose(real_samples(events), wave(np.arange(400) / 50), atol=1e-5)
    assert gaps(events) == 0


def test_a_message_that_overlaps_the_last_adds_only_what_is_new():
    elapsed_s = np.arange(40, 100) / 50
    events = feed([second(0), Samples(ORIGIN_S + elapsed_s, wave(elapsed_s), 50), second(2)])
    np.testing.assert_allclose(real_samples(events), wave(np.arange(150) / 50), atol=1e-5)


def test_an_impact_in_a_message_stamped_too_early_is_kept():
    early = second(1, ORIGIN_S - 0.15)
    early.accel_g[2:5] = 5
    assert real_samples(feed([second(0), early, second(2), second(3)])).max() == 5


@pytest.mark.parametrize("off_s", [3600, 1e9, -1e9])
def test_one_wild_stamp_mutes_nothing(off_s):
    events = feed([second(0), second(1), second(2, ORIGIN_S + off_s), *map(second, range(2, 6))])
    np.testing.assert_allclose(real_samples(events), wave(np.arange(300) / 50), atol=1e-5)
    assert gaps(events) == 0


def test_a_wild_first_stamp_mutes_nothing():
    events = feed([second(0, 5e9), *map(second, range(1, 6))])
    np.testing.assert_allclose(real_samples(events), wave(np.arange(300) / 50), atol=1e-3)


@pytest.mark.parametrize("new_origin_s", [0, ORIGIN_S - 30, ORIGIN_S + 1e9])
def test_a_new_clock_loses_no_sample_and_time_runs_on(new_origin_s):
    events = feed([*map(second, range(5)), *(second(index, new_origin_s) for index in range(5, 10))])
    np.testing.assert_allclose(real_samples(events), wave(np.arange(500) / 50), atol=1e-4)
    steps_s = np.diff(ends_s(events)[windows(events).padded_after == 0])
    assert gaps(events) == 1
    assert 0 < steps_s.min() <= steps_s.max() < 3700


def test_a_link_that_loses_every_other_message_still_delivers():
    assert len(real_samples(feed([second(index) for index in range(0, 20, 2)], every_s=2))) == 9 * 50


def test_a_stall_is_judged_once_and_the_stretch_goes_on_after_it():
    stream = Stream()
    feed(map(second, range(5)), stream)
    assert stream.poll(Now(5.5, 0)) == []
    cut, silence = stream.poll(Now(8, 0))
    assert cut.windows.padded_after.tolist() == [50, 100]
    assert (silence.unheard_s, silence.time_s) == (4, pytest.approx(8.98))
    assert [type(event) for event in stream.poll(Now(9, 0))] == [Silence]
    (late,) = stream.push(second(5), Now(10, 0))
    assert (late.first_end_s, late.windows.padded_before.tolist()) == (pytest.approx(5.98), [0])


def test_a_device_that_sends_in_bursts_has_not_stalled_between_them():
    stream = Stream()
    for index in range(30):
        stream.push(second(index), Now(index // 10 * 10, 0))
    assert stream.poll(Now(29, 0)) == []


def test_a_saved_stream_goes_on_as_if_nothing_had_happened():
    first, second_half = Stream(), Stream()
    feed(map(second, range(7)), first)
    second_half.restore(first.save())
    rest = list(map(second, range(7, 10)))
    np.testing.assert_array_equal(
        windows(feed(rest, second_half)).accel_g, windows(feed(rest, first)).accel_g
    )
