"""Sample times, batches and units, against the times at which the samples were really taken."""

import numpy as np
import pytest

from kinwatch.inputs.wearable import parse_wearable
from kinwatch_bridge.decoders.decoder import Sample
from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.feed import Feed
from kinwatch_bridge.units import UnitsGate

START_S = 1_772_435_600.0


def taken(duration_s, rate_hz=50.0):
    return np.arange(0, duration_s, 1 / rate_hz)


def arrivals(taken_s, burst_s=0.05, jitter_s=0.03):
    bursts = (taken_s // burst_s).astype(int)
    delays_s = np.random.default_rng(0).exponential(jitter_s, bursts.max() + 1)
    return np.maximum.accumulate((bursts + 1) * burst_s + delays_s[bursts])


def fed(arrived_s, stamps_s=None, accel_g=None, gate=None):
    """The messages, as the daemon reads them."""
    feed, batches = Feed(gate or UnitsGate(has_unit_key=True), "speed it up"), []
    accel_g = [(0.0, 0.0, 1.0)] * len(arrived_s) if accel_g is None else map(tuple, accel_g.tolist())
    stamps_s = [None] * len(arrived_s) if stamps_s is None else stamps_s.tolist()
    samples = list(map(Sample, accel_g, stamps_s))
    polls_s = np.arange(0, arrived_s[-1] + 0.1, 0.05)
    for now_s, due in zip(
        polls_s.tolist(), np.split(np.arange(len(samples)), arrived_s.searchsorted(polls_s)), strict=False
    ):
        feed.push([samples[at] for at in due], START_S + now_s)
        batches += feed.take(START_S + now_s)
    return [parse_wearable(batch.payload)[0] for batch in batches + feed.finish()]


def errors_s(messages, taken_s):
    times_s = np.concatenate([message.times_s for message in messages]) - START_S
    assert len(times_s) == len(taken_s)
    assert np.diff(times_s).min() > 0
    return times_s - taken_s


@pytest.mark.parametrize("rate_hz", [20, 48.5, 50, 51.5, 100, 200])
@pytest.mark.parametrize("burst_s", [0.05, 0.4])
def test_counted_samples_follow_the_devices_real_clock(rate_hz, burst_s):
    taken_s = taken(90, rate_hz)
    messages = fed(arrivals(taken_s, burst_s))
    assert np.abs(errors_s(messages, taken_s)).max() < 0.4
    assert [message.rate_hz for message in messages] == pytest.approx([rate_hz] * len(messages), rel=0.1)
    assert max(np.ptp(message.times_s) for message in messages) <= 2


def test_a_stall_that_is_made_up_for_leaves_no_gap():
    taken_s = taken(40)
    arrived_s = arrivals(taken_s)
    arrived_s[(arrived_s > 20) & (arrived_s < 24)] = 24
    assert np.ptp(errors_s(fed(arrived_s), taken_s)) < 0.1


@pytest.mark.parametrize("is_stamped", [False, True])
@pytest.mark.parametrize("lost_s", [1, 8])
def test_what_is_lost_stays_a_gap(is_stamped, lost_s):
    taken_s = taken(40)
    taken_s = taken_s[(taken_s < 20) | (taken_s > 20 + lost_s)]
    assert np.ptp(errors_s(fed(arrivals(taken_s), taken_s if is_stamped else None), taken_s)) < 0.1


@pytest.mark.parametrize("leap_s", [0, -1e6, -10, 3600, 2**32 / 1000])
@pytest.mark.parametrize("which", [slice(1000, None), slice(1000, 1001)], ids=["set", "corrupt"])
def test_a_devices_clock_may_leap(leap_s, which):
    taken_s = taken(40)
    stamps_s = taken_s + 599_616_000
    stamps_s[which] += leap_s
    assert np.abs(errors_s(fed(arrivals(taken_s), stamps_s), taken_s)).max() < 0.2


def test_a_slow_device_is_refused_with_the_remedy():
    for rate_hz in (1, 10):
        with pytest.raises(DeviceError, match=r"a fall needs 12\.5 or more; speed it up"):
            fed(arrivals(taken(40, rate_hz)))


@pytest.mark.parametrize("per_ms", [1000, 0.001], ids=["microseconds", "seconds"])
def test_times_in_another_unit_are_refused_with_the_remedy(per_ms):
    with pytest.raises(DeviceError, match="time in milliseconds"):
        fed(arrivals(taken(10)), taken(10) * per_ms)


def resting(duration_s, pull):
    return np.random.default_rng(0).normal((0, 0, pull), 0.005 * max(pull, 1), (50 * duration_s, 3))


@pytest.mark.parametrize(
    ("pull", "remedy"),
    [(9.81, '"m/s2"'), (1000, '"mg"'), (4096, "reads at rest"), (0.5, "reads at rest"), (0, "raw or total")],
)
def test_wrong_units_are_refused_with_the_remedy(pull, remedy):
    with pytest.raises(DeviceError, match=f"withheld; .*{remedy}"):
        fed(arrivals(taken(5)), accel_g=resting(5, pull))


def test_a_sensor_that_dies_later_is_noticed():
    with pytest.raises(DeviceError, match="withheld"):
        fed(arrivals(taken(40)), accel_g=np.concatenate([resting(10, 1), np.zeros((1500, 3))]))


def test_wild_motion_does_not_end_the_stream():
    whirling_g = 2.2 * np.sin(12 * taken(30)[:, None] + [0, 2, 4])
    messages = fed(arrivals(taken(40)), accel_g=np.concatenate([resting(10, 1), whirling_g]))
    assert sum(len(message.times_s) for message in messages) == 2000


def test_a_connection_too_short_to_judge_goes_by_the_one_before():
    gate = UnitsGate(has_unit_key=True)
    assert fed(arrivals(taken(1)), gate=gate) == []
    fed(arrivals(taken(5)), gate=gate)
    assert np.ptp(errors_s(fed(arrivals(taken(1)), gate=gate), taken(1))) < 0.01


def test_an_impossible_value_costs_only_its_sample():
    accel_g = resting(10, 1)
    accel_g[300, 0] = 1e9
    assert sum(len(message.times_s) for message in fed(arrivals(taken(10)), accel_g=accel_g)) == 499
