import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.errors import PayloadError
from kinwatch.inputs.wearable import parse_wearable

GOOD = {"time": 1772435649.12, "rate_hz": 50, "accel": [[0.01, -0.98, 0.05], [0, -1, 0]]}


def payload(**changes):
    return json.dumps(GOOD | changes).encode()


def test_samples_are_timed_from_the_first_and_other_keys_are_ignored():
    samples, battery = parse_wearable(payload(battery=80, seq=3, firmware={"any": "thing"}))
    np.testing.assert_allclose(samples.times_s - 1772435649.12, [0, 0.02], atol=1e-6)
    np.testing.assert_allclose(samples.accel_g, GOOD["accel"], atol=1e-6)
    assert battery == 80


@pytest.mark.parametrize("battery", ["low", -1, 3700, None, True, [50]])
def test_an_odd_battery_does_not_cost_the_samples(battery):
    samples, level = parse_wearable(payload(battery=battery))
    assert (len(samples.times_s), level) == (2, None)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"hello", "JSON"),
        (b"\xff\xfe", "JSON"),
        (b"[]", "JSON"),
        (b'{"x":' + b"[" * 100_000, "JSON"),
        (payload(accel=[[0, 1]]), "length"),
        (payload(accel=[[0, 1, "2"]]), "float"),
        (payload(accel=[[0, 1, float("nan")]]), "JSON"),
        (payload(accel=[]), "no samples"),
        (payload(accel=[[0, 0, 1000]]), "milli-g"),
        (payload(rate_hz=0), "rate"),
        (payload(rate_hz=5), "rate"),
        (payload(rate_hz=1e9), "rate"),
        (payload(time=1772435649120), "milliseconds"),
        (payload(time=None), "time"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_bad_payload_names_its_cause(bad, cause):
    with pytest.raises(PayloadError, match=cause):
        parse_wearable(bad)


@given(
    st.floats(),
    st.floats(),
    st.lists(st.lists(st.floats(), min_size=3, max_size=3)),
    st.binary(max_size=2),
    st.integers(0, 80),
)
def test_whatever_is_accepted_is_finite_and_in_order(time_s, rate_hz, accel, noise, at):
    text = payload(time=time_s, rate_hz=rate_hz, accel=accel)
    with suppress(PayloadError):
        samples, _ = parse_wearable(text[:at] + noise + text[at:])
        assert np.isfinite(samples.accel_g).all()
        assert (np.diff(samples.times_s) > 0).all()
