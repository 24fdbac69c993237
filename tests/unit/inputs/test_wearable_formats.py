"""Sensor Logger and the generic mapping give motion in g, with gravity, on strictly rising times."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config import Config
from kinwatch.inputs.router import Message, Router
from support.hubs import as_bytes

G = 9.80665
TIMES_S = 1772435649 + np.arange(50) / 50
GRAVITY_G = np.tile([0.0, 0.6, 0.8], (50, 1))
MOTION_G = 0.3 * np.random.default_rng(0).standard_normal((50, 3))
TOTAL_G = GRAVITY_G + MOTION_G


class Listener:
    def __init__(self, *wearables, format="sensor_logger"):
        residents = [
            {"id": f"r{at}", "wearables": [{"name": "w", "topic": "t", "format": format, **keys}]}
            for at, keys in enumerate(wearables or [{}])
        ]
        self._router = Router(msgspec.convert({"residents": residents}, Config))
        self.errors = []

    def hear(self, payload):
        return self._router.read(
            Message("t", as_bytes(payload)), lambda *drop: self.errors.append(str(drop[2]))
        )


def rows(name, values, keys="xyz", times_s=TIMES_S):
    return [
        {"name": name, "time": round(1e9 * time_s), "values": dict(zip(keys, row, strict=True))}
        for time_s, row in zip(times_s.tolist(), values.tolist(), strict=True)
    ]


def batch(payload, device="phone"):
    return {"messageId": 1, "sessionId": "s", "deviceId": device, "payload": payload}


def wrist(one_g):
    keys = [name + axis for name in ("acceleration", "gravity") for axis in "XYZ"]
    return rows("wrist motion", np.hstack([MOTION_G, GRAVITY_G]) * one_g, keys)


IPHONE = rows("accelerometer", MOTION_G * G) + rows("gravity", GRAVITY_G * G) + rows("gyroscope", MOTION_G)
STREAMS = {
    "iphone": IPHONE,
    "iphone, shuffled and doubled": [IPHONE[at % 150] for at in np.random.default_rng(1).permutation(300)],
    "slow gravity": IPHONE[:50] + IPHONE[50:100:10],
    "android": rows("accelerometer", MOTION_G * G) + rows("totalacceleration", TOTAL_G * G),
    "uncalibrated in g": rows("accelerometer", MOTION_G * G) + rows("accelerometeruncalibrated", TOTAL_G),
    "uncalibrated in m/s2": rows("accelerometeruncalibrated", TOTAL_G * G),
    "watch in g": wrist(1),
    "watch in m/s2": wrist(G),
}


def assert_is_the_motion(motions):
    (motion,) = motions
    np.testing.assert_allclose(motion.samples.accel_g, TOTAL_G, atol=1e-3)
    np.testing.assert_allclose(motion.samples.times_s, TIMES_S, rtol=0, atol=1e-5)
    assert motion.samples.rate_hz == pytest.approx(50, rel=1e-3)


@pytest.mark.parametrize("stream", STREAMS)
def test_every_stream_gives_the_same_motion(stream):
    assert_is_the_motion(Listener().hear(batch(STREAMS[stream])))


def test_acceleration_without_gravity_is_refused_with_the_remedy():
    listener = Listener()
    assert not listener.hear(batch(IPHONE[:50]))
    assert "turn on Gravity" in listener.errors[0]


def test_a_free_fall_does_not_change_the_unit():
    listener = Listener()
    listener.hear(batch(STREAMS["uncalibrated in m/s2"]))
    (motion,) = listener.hear(batch(rows("accelerometeruncalibrated", GRAVITY_G, times_s=TIMES_S + 1)))
    np.testing.assert_allclose(motion.samples.accel_g, GRAVITY_G / G, atol=1e-6)


def test_a_gap_in_a_batch_parts_it_and_the_battery_is_passed_on():
    battery = [{"name": "battery", "time": 1, "values": {"batteryLevel": 0.42, "batteryState": "unplugged"}}]
    times_s = TIMES_S + 3 * (np.arange(50) >= 30)
    motions = Listener().hear(batch(rows("totalacceleration", TOTAL_G * G, times_s=times_s) + battery))
    assert [(len(each.samples.times_s), each.battery_percent) for each in motions] == [(30, 42), (20, 42)]


def test_a_wrist_keeps_to_the_watch_though_the_phone_sends_too():
    listener, on_the_table = Listener({"position": "wrist"}), rows("totalacceleration", GRAVITY_G * G)
    assert_is_the_motion(listener.hear(batch(on_the_table + wrist(1))))
    assert not listener.hear(batch(on_the_table))


def test_devices_on_one_topic_go_to_their_own_residents():
    listener = Listener({"device_id": "a"}, {"device_id": "b"})
    assert [each.resident for device in "bac" for each in listener.hear(batch(IPHONE, device))] == [
        "r1",
        "r0",
    ]
    assert not listener.errors


def test_a_second_device_is_named_and_never_mixed_in():
    listener = Listener()
    assert [len(listener.hear(batch(IPHONE, device))) for device in ("mine", "other", "mine")] == [1, 0, 1]
    assert "'other'" in listener.errors[0]


@pytest.mark.parametrize("keys", [({}, {}), ({}, {"device_id": "a"}), ({"stream": "watch"}, {})])
def test_two_wearables_that_could_take_the_same_samples_are_refused(keys):
    with pytest.raises(msgspec.ValidationError, match="2 wearables have the topic"):
        Listener(*keys)


MAPPED = [
    ({"samples": "a.b", "rate_hz": 50}, {"time": TIMES_S[0], "a": {"b": TOTAL_G.tolist()}}),
    (
        {"axes": ["ax", "ay", "az"], "time": "t", "time_unit": "ms", "unit": "mg"},
        {
            "t": (TIMES_S * 1e3).tolist(),
            **dict(zip(["ax", "ay", "az"], (TOTAL_G.T * 1e3).tolist(), strict=True)),
        },
    ),
    (
        {"axes": ["values.x", "values.y", "values.z"], "time_unit": "ns", "unit": 4096},
        rows("", TOTAL_G * 4096)[::-1],
    ),
]


@pytest.mark.parametrize(("mapping", "payload"), MAPPED)
def test_every_mapping_gives_the_same_motion(mapping, payload):
    assert_is_the_motion(Listener({"mapping": mapping}, format="json").hear(payload))


def test_one_sample_a_message_needs_the_rate():
    sample = {"time": 5, "x": 0, "y": 0, "z": G, "battery": 50}
    (motion,) = Listener({"mapping": {"unit": "m/s2", "rate_hz": 25}}, format="json").hear(sample)
    assert (motion.samples.accel_g.tolist(), motion.battery_percent) == ([[0, 0, 1]], 50)
    listener = Listener(format="json")
    assert not listener.hear(sample)
    assert "rate_hz" in listener.errors[0]


CELLS = st.sampled_from([None, True, "1", [], [1, 2], {}, 10**400, 1e300, 1e29, 1e-320, 0]) | st.floats(
    -20, 20
)
SAMPLES = st.fixed_dictionaries(
    dict.fromkeys(["x", "y", "z", "time", "batteryLevel"], st.floats(-2, 2) | CELLS)
)
NAMES = st.sampled_from(["accelerometer", "gravity", "totalacceleration", "wrist motion", "battery", ""])
ROWS = st.fixed_dictionaries(
    {"name": NAMES, "time": st.integers(0, 10**9) | CELLS, "values": SAMPLES | CELLS}
)


@given(st.lists(st.lists(ROWS, max_size=5).map(batch) | SAMPLES | st.lists(SAMPLES, max_size=4), max_size=4))
def test_any_payload_is_refused_or_gives_finite_samples_on_rising_times(payloads):
    for listener in (
        Listener(),
        Listener(format="json"),
        Listener({"mapping": {"rate_hz": 50}}, format="json"),
    ):
        for motion in (motion for payload in payloads for motion in listener.hear(payload)):
            assert (np.diff(motion.samples.times_s) > 0).all()
            assert np.isfinite(motion.samples.accel_g).all()
            assert motion.samples.accel_g.shape == (len(motion.samples.times_s), 3)
