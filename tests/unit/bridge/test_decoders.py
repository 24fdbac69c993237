"""The vectors are from Polar's AccDataTest.kt, or worked out by hand from the makers' descriptions."""

import struct
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kinwatch_bridge.decoders import polar
from kinwatch_bridge.decoders.lines import LineDecoder
from kinwatch_bridge.decoders.polar import PolarDecoder
from kinwatch_bridge.decoders.witmotion import BleDecoder, SerialDecoder
from support.wearable_frames import polar_deltas, witmotion_battery, witmotion_ble, witmotion_serial

hexed = bytes.fromhex
int16s = st.integers(-32768, 32767) | st.sampled_from(
    [0x5155, 0x6155, 0x5500, 0x55]
)  # some look like headers
counts = st.tuples(int16s, int16s, int16s)
cuts = st.lists(st.integers(0, 400), max_size=30)
REST = (0, 0, 2048)


def in_pieces(decoder, data, places=()):
    bounds = sorted({0, len(data), *(place for place in places if place < len(data))})
    return [sample for start, stop in pairwise(bounds) for sample in decoder.decode(data[start:stop])]


def scaled(samples, per_g):
    return [tuple(round(value * per_g) for value in sample.accel_g) for sample in samples]


def worn(seed, how_many):
    return list(map(tuple, np.random.default_rng(seed).normal(REST, 700, (how_many, 3)).astype(int).tolist()))


POLAR_A = "02 00 94 35 77 00 00 00 00 01 F7 FF FF FF E7 03 F8 FF FE FF E5 03"
POLAR_B = "02 65 00 00 00 00 00 00 00 81 F1 FF 14 00 F0 03 06 01 7B 0F 08"
POLAR_C = "02 00 94 35 77 00 00 00 00 80 71 07 F0 6A 9E 8D 0A 04 BE 5C BE BA 2F 96 B3 EE 4B E5 AD FB 42 B9 EB"


@pytest.mark.parametrize(
    ("frame", "end_s", "samples_mg"),
    [
        (POLAR_A, 2.0, [(-9, -1, 999), (-8, -2, 997)]),
        (POLAR_B, 101e-9, [(-15, 20, 1008), (-20, 17, 1008)]),
        ("02 00 94 35 77 00 00 00 00 00 F7 01 7F", 2.0, [(-9, 1, 127)]),
        ("02 00 94 35 77 00 00 00 00 02 F7 FF FF 01 00 00 40 1F 00", 2.0, [(-9, 1, 8000)]),
    ],
)
def test_polars_vectors(frame, end_s, samples_mg):
    samples = PolarDecoder().decode(hexed(frame))
    assert scaled(samples, 1000) == samples_mg
    assert samples[-1].time_s == pytest.approx(end_s)


def test_polars_vector_with_a_factor():
    assert polar.parse_frame(hexed(POLAR_C))[1] == [
        (1905, 27376, -29282),
        (2095, 27271, -29367),
        (2285, 27165, -29451),
        (2475, 27058, -29534),
        (2665, 26950, -29616),
    ]
    first = PolarDecoder(factor=0.000244).decode(hexed(POLAR_C))[0]
    assert [int(1000 * g) for g in first.accel_g] == [464, 6679, -7144]


def test_an_h10_is_started_at_50_hz_and_its_widest_range():
    offered = hexed("00 04 19 00 32 00 64 00 C8 00 01 01 10 00 02 03 02 00 04 00 08 00")
    command = polar.start_command(polar.choose_settings(polar.parse_settings(offered)))
    assert command == hexed("02 02 00 01 32 00 01 01 10 00 02 01 08 00")


def test_polars_factor_is_a_float():
    assert polar.parse_settings(b"\x05\x01" + struct.pack("<f", 0.25)) == {polar.PolarSetting.FACTOR: [0.25]}


def test_a_lost_polar_frame_leaves_a_gap_and_does_not_slow_the_motion():
    decoder, frame = PolarDecoder(52), [(0, 0, 1000)] * 51
    frames = [decoder.decode(polar_deltas(end_s * 10**9, frame)) for end_s in (1, 2, 4)]
    assert np.diff([sample.time_s for sample in frames[2]]) == pytest.approx(1 / 51)
    assert frames[2][0].time_s == pytest.approx(3 + 1 / 51)


@given(st.lists(counts, min_size=1, max_size=30), st.integers(1, 12))
def test_a_polar_frame_gives_its_samples_and_a_cut_one_invents_none(samples_mg, block):
    frame = polar_deltas(5, samples_mg, block)
    assert scaled(PolarDecoder().decode(frame), 1000) == samples_mg
    for length in range(len(frame)):
        decoded = scaled(PolarDecoder().decode(frame[:length]), 1000)
        assert decoded == samples_mg[: len(decoded)]


@given(st.sampled_from([POLAR_A, POLAR_B, POLAR_C]), st.integers(0, 20), st.binary(min_size=1, max_size=60))
def test_a_corrupt_polar_frame_or_reply_does_not_cost_the_next(frame, at, junk):
    decoder = PolarDecoder()
    decoder.decode(hexed(frame)[:at] + junk + hexed(frame)[at + len(junk) :])
    polar.parse_settings(junk)
    polar.parse_reply(b"\xf0\x01\x02"[:at] + junk, polar.QUERY)
    assert scaled(decoder.decode(hexed(POLAR_B)), 1000) == [(-15, 20, 1008), (-20, 17, 1008)]


@pytest.mark.parametrize(
    ("decoder", "frame"),
    [
        (SerialDecoder, "55 51 00 00 00 FC 00 08 C4 09 77"),
        (BleDecoder, "55 61 00 00 00 FC 00 08 00 40 00 00 00 00 00 00 00 00 00 00"),
    ],
)
def test_witmotions_vectors(decoder, frame):
    assert [sample.accel_g for sample in decoder().decode(hexed(frame))] == [(0, -0.5, 1)]


def spells_a_header(sample):
    """In a stream with no sum, such a frame is byte for byte two cut ones. It takes over 10 g."""
    spells = any(header in struct.pack("<3h", *sample) for header in (b"\x55\x61", b"\x55\x71"))
    assert not spells or max(sample) > 10 * 2048
    return spells


FRAMINGS = pytest.mark.parametrize(
    ("decoder", "encode"), [(SerialDecoder, witmotion_serial), (BleDecoder, witmotion_ble)]
)


@FRAMINGS
@given(samples=st.lists(counts, max_size=20), places=cuts)
@example(samples=[(-1, -23, 0x5155), (-1, -23, 0)], places=[])  # a serial frame within them adds up
@example(samples=[(0x6155, 0, 0)] * 2, places=[1])
def test_witmotion_loses_no_sound_frame_wherever_the_reads_end(decoder, encode, samples, places):
    data = b"".join(map(encode, [*samples, REST, REST]))
    decoded = scaled(in_pieces(decoder(), data, places), 2048)
    doubtful = set(filter(spells_a_header, samples)) if decoder is BleDecoder else set()
    assert [each for each in decoded if each not in doubtful] == [
        each for each in [*samples, REST, REST] if each not in doubtful
    ]


@given(st.lists(st.tuples(counts, st.tuples(*6 * [int16s])), max_size=20), st.integers(1, 8))
def test_notifications_of_whole_frames_lose_nothing(frames, at_a_time):
    data = b"".join(witmotion_ble(*frame) for frame in frames)
    decoded = in_pieces(BleDecoder(), data, range(0, len(data), 20 * at_a_time))
    assert scaled(decoded, 2048) == [sample for sample, _ in frames]


@FRAMINGS
def test_cut_witmotion_frames_invent_no_blow(decoder, encode):
    rng, samples = np.random.default_rng(0), worn(0, 20_000)
    frames = [encode(sample) for sample in samples]
    for at in range(5, len(frames) - 5, 5):
        frames[at] = frames[at][: rng.integers(1, len(frames[at]))]
    data = b"".join(frames)
    decoded = scaled(in_pieces(decoder(), data, np.cumsum([len(frame) for frame in frames])), 2048)
    assert set(decoded) <= set(samples)
    assert len(decoded) > 0.79 * len(samples)


@given(st.integers(0, 1000), st.integers(0, 10), st.integers(1, 255))
def test_a_corrupt_serial_byte_costs_only_its_frame(seed, at, flipped):
    samples = worn(seed, 6)
    data = bytearray(b"".join(map(witmotion_serial, samples)))
    data[22 + at] ^= flipped
    assert scaled(SerialDecoder().decode(bytes(data)), 2048)[:4] == [*samples[:2], *samples[3:5]]


@FRAMINGS
@given(
    junk=st.lists(st.binary(max_size=30) | st.sampled_from([b"\x55", b"\x55\x51", b"\x55\x61"])), places=cuts
)
def test_witmotion_finds_its_step_again_after_anything(decoder, encode, junk, places):
    samples = worn(1, 6)
    decoded = in_pieces(decoder(), b"".join([*junk, *map(encode, samples)]), places)
    assert scaled(decoded, 2048)[-5:] == samples[1:]


def test_witmotions_other_frames_are_no_samples():
    others = b"".join(witmotion_serial(REST, kind) for kind in (0x50, 0x52, 0x53, 0x54, 0x59))
    assert SerialDecoder().decode(others) == []


@pytest.mark.parametrize(("centivolts", "percent"), [(415, 100), (385, 60), (330, 0), (0, None)])
def test_witmotions_battery(centivolts, percent):
    decoder = BleDecoder()
    assert decoder.decode(witmotion_battery(centivolts)) == []
    assert decoder.battery_percent == percent


@pytest.mark.parametrize(
    "line",
    [
        b"1200,0.5,-1,.25\n",
        b"1200, 0.5, -1.0, +0.25,\r\n",
        b"1200;5e-1;-1;0.25\r",
        b"1200\t0.5\t-1\t0.25\n",
        b"\r\x1b[J>1200 0.5 -1 0.25\r\n",
    ],
)
def test_lines_as_devices_really_print_them(line):
    assert LineDecoder().decode(b"ms,x,y,z\n" + 2 * line) == 2 * [((0.5, -1, 0.25), 1.2)]


@pytest.mark.parametrize(
    "line",
    [
        b"40,0,1",
        b"40,nan,0,1",
        b"40,0,0,1e999",
        b"40,0,0,1,7",
        b"40,0,,1",
        b"Uncaught Error",
        b"\xff\x00",
        b"9" * 9999,
    ],
    ids=lambda line: str(line[:20]),
)
def test_a_line_that_is_no_sample_costs_only_itself(line):
    samples = LineDecoder().decode(b"\n0,0,0,1\n20,0,0,1\n" + line + b"\n60,0,0,1\n")
    assert [sample.time_s for sample in samples] == [0, 0.02, 0.06]


def test_the_first_line_may_lack_its_start():
    assert LineDecoder().decode(b"98,0,0\n-0.98,0,0\n-0.98,0,0\n") == 2 * [((-0.98, 0, 0), None)]


@given(st.binary(max_size=300), st.lists(counts, min_size=2, max_size=20), cuts)
def test_lines_are_the_same_wherever_the_reads_end(junk, samples, places):
    decoder = LineDecoder(1 / 2048)
    text = "".join(f"\r\n{x},{y},{z}\r\nbattery,87\r\nbattery,4100\r\n" for x, y, z in samples)
    assert scaled(in_pieces(decoder, junk + text.encode(), places), 2048)[-len(samples) :] == samples
    assert decoder.battery_percent == 87
